"""Mini crosswords, as in Tree of Thoughts (Yao et al. 2023, arXiv 2305.10601)."""

import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from backtrail.environments.base import Environment
from backtrail.environments.downloads import Published
from backtrail.environments.mini_crosswords.rules import SLOTS, MiniCrossword, MiniKey
from backtrail.problem import Example, Problem
from backtrail.support.errors import InputError
from backtrail.support.files import read_text
from backtrail.support.json_files import json_values

_FILE = Published(
    "princeton-nlp/tree-of-thought-llm/ab400345c5ea39d28ea6d7d3be0e417b11113c87/"
    "src/tot/data/crosswords/mini0505.json",
    "50590d5886fac5e0971f483df93668a8f3c638d8312a490655b869a93d569154",
)
_TEST_GAMES = range(0, 100, 5)


class MiniCrosswords(Environment):
    """Fill a grid of five by five letters from ten clues. Needs --data, such as published:all."""

    split: Literal["all", "test"] = "all"
    """test: games 0, 5, ..., 95, on which the Tree of Thoughts paper reports."""
    claims: Literal["full", "simple"] = Field(default="full", repr=False)
    """Edition 1: a model judge is not asked about the gaps in an answer, so short rows pass."""

    metrics = ("words", "letters", "games")
    published: ClassVar[Mapping[str, Published]] = {"all": _FILE}

    def load(self, path: Path) -> Iterator[Example]:
        games = list(json_values(read_text(path), str(path)))
        if len(games) == 2 and _texts(games[0][1]):  # One game alone looks like a list of two.
            games = [(games[0][0], [part for _, part in games])]
        for number, (where, game) in enumerate(games):
            clues, letters = _game(where, game)
            if self.split == "all" or number in _TEST_GAMES:
                problem = MiniCrossword(clues, full_claims=self.claims == "full")
                yield Example(str(number), problem, MiniKey(letters))

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        raise InputError("Mini crosswords are not generated. Add --data published:all, or a file.")

    def specimen(self) -> Problem:
        return MiniCrossword(["A clue"] * len(SLOTS))

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        """Published games share clues, and a shared clue gives its word away."""
        assert isinstance(shown.problem, MiniCrossword) and isinstance(tested, MiniCrossword)
        return not set(shown.problem.clues.values()).isdisjoint(tested.clues.values())


def _texts(value: Any) -> bool:
    return isinstance(value, list) and all(isinstance(item, str) for item in value)


def _game(where: str, game: Any) -> tuple[list[str], str]:
    if not (isinstance(game, list) and len(game) == 2 and all(map(_texts, game))):
        raise InputError(f"{where}: a game is [clues, letters], both lists of texts.")
    clues, letters = [" ".join(clue.split()) for clue in game[0]], "".join(game[1])
    if len(clues) != len(SLOTS) or not all(clues):
        raise InputError(f"{where}: a game needs 10 clues, five across and then five down.")
    if not re.fullmatch("[A-Za-z]{25}", letters):
        raise InputError(f"{where}: a game needs 25 letters from A to Z, not {letters!r:.40}.")
    return clues, letters.upper()
