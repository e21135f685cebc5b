"""The Game of 24, as in Tree of Thoughts (Yao et al. 2023, arXiv 2305.10601)."""

import re
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from itertools import combinations_with_replacement, islice
from pathlib import Path
from typing import Any, ClassVar, Literal, NamedTuple

from backtrail.environments.base import Environment
from backtrail.environments.deferred import Deferred
from backtrail.environments.downloads import Published
from backtrail.environments.game24.arithmetic import solvable
from backtrail.environments.game24.rules import Game, GameKey
from backtrail.problem import Example, Problem
from backtrail.support.errors import InputError
from backtrail.support.seeds import seeded
from backtrail.support.sharing import shared_list
from backtrail.support.tables import read_rows

_FILE = Published(
    "princeton-nlp/tree-of-thought-llm/ab400345c5ea39d28ea6d7d3be0e417b11113c87/"
    "src/tot/data/24/24.csv",
    "b9f12b3e36d987a3c714c4cef17d89a137d7c59da26532fcfb93b4821d8111b5",
)
_TEST_RANKS = {str(rank) for rank in range(901, 1001)}
_PUZZLE = re.compile(r"[\[(]?[0-9]{1,4}(?:[\s,;]{1,9}[0-9]{1,4}){3}[\])]?")
_CARDS = range(1, 14)


class Game24(Environment):
    """Make 24 from four numbers with + - * /."""

    split: Literal["all", "test"] = "all"
    """Of a file. test: ranks 901 to 1000, on which the Tree of Thoughts paper reports."""

    published: ClassVar[Mapping[str, Published]] = {"all": _FILE}

    def load(self, path: Path) -> Deferred:
        hands = [h for h in shared_list(_read, path) if self.split == "all" or h.id in _TEST_RANKS]
        return Deferred.of(hands, lambda hand: _example(*hand))

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        if self.split == "test":
            raise InputError("split=test needs the published ranks. Add --data published:all.")
        return (_example(_name(hand), hand) for hand in islice(_hands(seed), count))

    def specimen(self) -> Problem:
        return Game([1, 2, 3, 4])

    def records(self, source: Path | None, seed: int, count: int) -> Iterator[Mapping[str, Any]]:
        if source:
            raise InputError("Game of 24 puzzles are generated from nothing. Leave out --data.")
        hands = list(islice(_hands(seed), count))
        yield from ({"id": _name(hand), "puzzle": " ".join(map(str, hand))} for hand in hands)
        if len(hands) < count:
            raise InputError(f"Only {len(hands)} sets of four numbers from 1 to 13 make 24.")


class _Hand(NamedTuple):
    id: str
    numbers: list[int]


def _read(path: Path) -> Iterator[_Hand]:
    for row in read_rows(path, ["puzzles"]):
        written = str(row.get("puzzle") or row["puzzles"]).strip()
        if not _PUZZLE.fullmatch(written):
            raise row.error(f"a puzzle is four whole numbers below 10,000, not {written!r:.60}")
        numbers = sorted(map(int, re.findall("[0-9]+", written)))
        yield _Hand(str(row.get("rank", row.get("id", _name(numbers)))), numbers)


def _hands(seed: int) -> Iterator[Sequence[int]]:
    hands = list(combinations_with_replacement(_CARDS, 4))
    seeded("game24", seed).shuffle(hands)
    return (hand for hand in hands if solvable(tuple(map(Fraction, hand))))


def _name(numbers: Sequence[int]) -> str:
    return "-".join(map(str, numbers))


def _example(name: str, numbers: Sequence[int]) -> Example:
    game = Game(numbers)
    return Example(name, game, GameKey(game))
