"""A state drawn as data, so that a viewer can show it without knowing the environment."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

Mark = Literal["", "open", "filled", "good", "bad"]
"""Given (no mark), still to be decided, decided by a move, known to hold, known to be broken."""


@dataclass(frozen=True)
class Vertex:
    """A point of a `Graph`. Edges name it by `id`; the viewer shows `label`, styled by `mark`."""

    id: str
    label: str
    mark: Mark = ""
    group: int | None = None
    """Vertices of one group share a colour."""
    note: str = ""
    """A word that sets it apart from the others, such as start or goal."""


@dataclass(frozen=True)
class Edge:
    """A line between the vertices with the ids `source` and `target`, with a `label` and `mark`."""

    source: str
    target: str
    label: str = ""
    mark: Mark = ""
    claim: str = ""
    """The text of the claim that it stands for, so that the judge's verdict can be shown on it."""
    directed: bool = False
    """It has an arrow, even where the graph's other edges have none."""


@dataclass(frozen=True)
class Cell:
    """One `text` in a `Table`, styled by `mark`."""

    text: str
    mark: Mark = ""


@dataclass(frozen=True)
class Graph:
    """A state drawn as `vertices` and `edges`, which have arrows if it is `directed`."""

    vertices: Sequence[Vertex]
    edges: Sequence[Edge]
    directed: bool = False


@dataclass(frozen=True)
class Table:
    """A state drawn as `rows` of cells, under the column titles in `header`."""

    rows: Sequence[Sequence[Cell]]
    header: Sequence[str] = ()


Drawing = Graph | Table
Pieces = dict[str, Any]


def pieces(drawing: Drawing | None) -> Pieces:
    """The drawing as JSON under flat keys, so that a child stores only what its move changed."""
    if drawing is None:
        return {}
    if isinstance(drawing, Table):
        rows = {f"r{i}": [vars(cell) for cell in row] for i, row in enumerate(drawing.rows)}
        return {"table": {"header": list(drawing.header)}, **rows}
    return {
        "graph": {"directed": drawing.directed},
        **{f"v{i}": vars(vertex) for i, vertex in enumerate(drawing.vertices)},
        **{f"e{i}": vars(edge) for i, edge in enumerate(drawing.edges)},
    }


def changes(before: Pieces, after: Pieces) -> Pieces:
    """What turns `before` into `after`. None removes a piece."""
    removed = dict.fromkeys(key for key in before if key not in after)
    return removed | {key: piece for key, piece in after.items() if before.get(key) != piece}
