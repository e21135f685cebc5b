"""The pieces of a document that every format can write."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, Self


class Heading(NamedTuple):
    text: str
    level: int = 2


class Paragraph(NamedTuple):
    text: str
    tone: Literal["plain", "quiet", "warning"] = "plain"


class Link(str):
    """A cell that the viewer links to the episodes which pass `filters`. Elsewhere it is text."""

    filters: dict[str, str]

    def __new__(cls, text: str, **filters: str) -> Self:
        link = super().__new__(cls, text)
        link.filters = filters
        return link


class Bar(NamedTuple):
    """A mean and its interval, as positions from 0 to 1 across the column."""

    low: float
    mean: float
    high: float


class Column(NamedTuple):
    title: str
    kind: Literal["text", "number", "score", "quiet", "bar"] = "number"
    spare: int = 0
    """Above 0, a narrow terminal may drop the column. The highest value is dropped first."""

    @property
    def left(self) -> bool:
        return self.kind in {"text", "bar"}


class Row(NamedTuple):
    cells: Sequence[str | Bar]
    group: str = ""
    """A caption above the rows that share it."""
    number: str = ""


@dataclass
class Table:
    columns: Sequence[Column]
    rows: Sequence[Row]

    def select(self, places: Sequence[int]) -> "Table":
        rows = [row._replace(cells=[row.cells[place] for place in places]) for row in self.rows]
        return Table([self.columns[place] for place in places], rows)

    def filled(self) -> "Table":
        """The table without its empty columns."""
        places = range(len(self.columns))
        return self.select([p for p in places if any(row.cells[p] for row in self.rows)])

    def numbered(self) -> "Table":
        """The table with each row's number, if it has one, at the start of its first cell."""
        rows = [
            Row([f"{r.number} {r.cells[0]}".lstrip(), *r.cells[1:]], r.group) for r in self.rows
        ]
        return Table(self.columns, rows)

    def without_bars(self) -> "Table":
        return self.select([p for p, column in enumerate(self.columns) if column.kind != "bar"])


class Picture(NamedTuple):
    svg: str
    caption: str


Block = Heading | Paragraph | Table | Picture
