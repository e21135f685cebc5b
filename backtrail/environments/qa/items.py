"""The questions of a file, kept column by column, so that a large file is quick to read."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from functools import cached_property

from backtrail.environments.qa.solutions import steps_of
from backtrail.support.seeds import digests
from backtrail.support.tables import Row

Texts = tuple[str, ...]


@dataclass(frozen=True)
class Item:
    """One question, gold included."""

    row: Row
    question: str
    """With its passage before it."""
    choices: Texts
    golds: Texts
    """Every accepted answer. For a question with choices, their letters."""
    reasoning: Texts | None
    """The steps before `#### 42`, where the answer is written in that way."""
    tags: Mapping[str, str]
    inline: bool
    """Whether the question's own text lists the choices."""


@dataclass(eq=False)
class Items:
    """Each list has one entry for each question."""

    rows: list[Row] = field(default_factory=list)
    names: list[str | None] = field(default_factory=list)
    """From the file's column of ids."""
    questions: list[str] = field(default_factory=list)
    choices: list[Texts] = field(default_factory=list)
    golds: list[Texts] = field(default_factory=list)
    working: list[str | None] = field(default_factory=list)
    tags: list[Callable[[Row], Mapping[str, str]]] = field(default_factory=list)
    inline: list[bool] = field(default_factory=list)

    def __getitem__(self, at: int) -> Item:
        row, working = self.rows[at], self.working[at]
        reasoning = None if working is None else steps_of(working)
        texts = self.questions[at], self.choices[at], self.golds[at]
        return Item(row, *texts, reasoning, self.tags[at](row), self.inline[at])

    def extend(self, other: "Items") -> None:
        for column in fields(self):
            getattr(self, column.name).extend(getattr(other, column.name))

    def only(self, places: Sequence[int]) -> "Items":
        return Items(*([getattr(self, c.name)[at] for at in places] for c in fields(self)))

    @cached_property
    def ids(self) -> list[str]:
        """A question without one in the file is known by a hash."""
        if all(self.names):
            return list(map(str, self.names))
        menus = [() if own else menu for menu, own in zip(self.choices, self.inline, strict=True)]
        ids, seen = [], dict[str, int]()
        for name, hashed in zip(self.names, digests(self.questions, menus), strict=True):
            short = hashed[:12]
            times = seen[short] = seen.get(short, 0) + 1  # Published sets repeat a few questions.
            ids.append(name or (short if times == 1 else f"{short}-{times}"))
        return ids
