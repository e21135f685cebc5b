"""Search trees and controller graphs for other tools: Mermaid, DOT and networkx."""

import re
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, NamedTuple

from backtrail.records import Node, Trace
from backtrail.reports.traces.trajectories import chosen_path
from backtrail.support.safe import for_terminal

if TYPE_CHECKING:
    import networkx

_COLOURS = {
    "plain": ("#f4f5f7", "#8b93a1"),
    "sound": ("#e6f4ec", "#1f8a54"),
    "broken": ("#fcebe9", "#cf4436"),
    "chosen": ("#e5ecfd", "#2f5fd8"),
}
"""Fill and border."""
_WIDTH, _LINES = 40, 6
_PUNCTUATION = re.compile(r"(?!(?<=\d)\.\d)[^\w ,]|_")
"""All but commas and decimal points."""


class Box(NamedTuple):
    lines: Sequence[str]
    look: str = "plain"


class Arrow(NamedTuple):
    source: int
    target: int
    style: str = "solid"
    """solid, dashed or bold."""


class Diagram(NamedTuple):
    boxes: Sequence[Box]
    arrows: Sequence[Arrow]


def tree_diagram(trace: Trace) -> Diagram:
    path = chosen_path(trace)
    arrows = [
        Arrow(node.parent, node.id, "bold" if node.id in path else _style(dashed=node.pruned))
        for node in trace.nodes
        if node.parent is not None
    ]
    return Diagram([_box(node, node.id == trace.chosen) for node in trace.nodes], arrows)


def controller_diagram(edges: Sequence[tuple[str, str, bool]]) -> Diagram:
    names = dict.fromkeys(name for edge in edges for name in edge[:2])
    places = {name: place for place, name in enumerate(names)}
    arrows = [Arrow(places[a], places[b], _style(conditional)) for a, b, conditional in edges]
    ends = {"__start__": Box(["start"]), "__end__": Box(["end"])}
    return Diagram([ends.get(name) or Box([name], "chosen") for name in places], arrows)


def _style(dashed: bool) -> str:
    return "dashed" if dashed else "solid"


def _box(node: Node, chosen: bool) -> Box:
    lines = [line for move in node.moves for line in textwrap.wrap(move, _WIDTH)]
    lines = [*lines[: _LINES - 1], "…"] if len(lines) > _LINES else lines
    if node.observation is not None:
        lines += textwrap.wrap(f"→ {node.observation}", _WIDTH, max_lines=2, placeholder="…")
    score = "" if node.score is None else f"{node.score:.2f}"
    notes = [node.fault, node.verdict, score, "pruned" * node.pruned, "chosen" * chosen]
    lines = [*(lines or ["start"] * (node.parent is None)), " ".join(filter(None, notes))]
    look = "chosen" if chosen else "broken" if node.fault else node.verdict
    return Box(
        [line for line in lines if line] or ["no move"], look if look in _COLOURS else "plain"
    )


def as_mermaid(diagram: Diagram) -> str:
    links = {"solid": "-->", "dashed": "-.->", "bold": "==>"}
    lines = ["flowchart LR"]
    for number, box in enumerate(diagram.boxes):
        label = "<br>".join(map(_for_mermaid, box.lines))
        lines.append(f'  n{number}("{label}"):::{box.look}')
    lines += [f"  n{a.source} {links[a.style]} n{a.target}" for a in diagram.arrows]
    for look in dict.fromkeys(box.look for box in diagram.boxes):
        fill, border = _COLOURS[look]
        lines.append(f"  classDef {look} fill:{fill},stroke:{border},color:#1b1f27")
    return "\n".join(lines)


def _for_mermaid(text: str) -> str:
    """Mermaid reads HTML, Markdown and directives inside a label, so punctuation goes by number."""
    return _PUNCTUATION.sub(lambda found: f"#{ord(found[0])};", for_terminal(text))


def as_dot(diagram: Diagram) -> str:
    lines = [
        "digraph {",
        "  rankdir=LR",
        '  node [shape=box, style="rounded,filled", fontname=Helvetica, fontsize=11]',
    ]
    for number, box in enumerate(diagram.boxes):
        label, (fill, border) = "\\n".join(map(_for_dot, box.lines)), _COLOURS[box.look]
        lines.append(f'  n{number} [label="{label}", fillcolor="{fill}", color="{border}"]')
    lines += [f"  n{a.source} -> n{a.target} [style={a.style}]" for a in diagram.arrows]
    return "\n".join([*lines, "}"])


def _for_dot(text: str) -> str:
    return for_terminal(text).replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;")


WRITERS: dict[str, Callable[[Diagram], str]] = {"mermaid": as_mermaid, "dot": as_dot}


def as_networkx(trace: Trace) -> "networkx.DiGraph[int]":
    """Nodes have their fields as attributes, and the graph has `task` and `chosen`."""
    import networkx

    tree: networkx.DiGraph[int] = networkx.DiGraph(task=trace.task, chosen=trace.chosen)
    tree.add_nodes_from((node.id, asdict(node)) for node in trace.nodes)
    tree.add_edges_from((node.parent, node.id) for node in trace.nodes if node.parent is not None)
    return tree
