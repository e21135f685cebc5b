"""Linguistic puzzles, in the formats of PuzzLing Machines (Şahin et al. 2020) and Linguini."""

from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, ClassVar, Literal

from pydantic import Field

from backtrail.environments.base import Environment
from backtrail.environments.downloads import Published
from backtrail.environments.linguistics.controls import copy_question, nearest_pair
from backtrail.environments.linguistics.invented import invent
from backtrail.environments.linguistics.linguini.questions import is_linguini, read_record
from backtrail.environments.linguistics.linguini.rules import Linguini, example_of
from backtrail.environments.linguistics.puzzle import Puzzle, Sheet, puzzle_of, read_records
from backtrail.environments.linguistics.rules import METRICS, Translation, TranslationKey
from backtrail.environments.linguistics.wording import name
from backtrail.evaluators.translation_notation import canonical
from backtrail.problem import Example, Problem
from backtrail.support.errors import InputError

_FOLDER = "UKPLab/PuzzLing-Machines/932bdd0c1a0578b3759f0563195278fd26e53692/data"
_TELLING_LENGTH = 5
"""Unrelated languages share shorter words by chance."""


class Linguistics(Environment):
    """Work out a language from a few translated pairs, and translate more."""

    difficulty: Literal["easy", "medium", "hard"] = "medium"
    """Of generated problems."""
    exemplars: int = Field(default=2, ge=0, le=100)
    """Worked examples, for the strategies that use them. Each is a whole puzzle."""

    metrics = METRICS
    plain_mean = False
    controls: ClassVar[Mapping[str, Any]] = {
        "copy-question": copy_question,
        "nearest-pair": nearest_pair,
    }
    published: ClassVar[Mapping[str, Published]] = {
        "dev": Published(
            f"{_FOLDER}/public_reference_data_dev.zip",
            "91faca0c28b358532292b14cc2eec01ae51bf364639f05da481e05322722521b",
        ),
        "test": Published(
            f"{_FOLDER}/public_data_test.zip",
            "d220f433d810a0d1ec3f9a8108db237bb878c4f95450276c5e3d9c183845000f",
        ),
        "linguini": Published(
            "facebookresearch/linguini/b5e2736beba6d134855daa3d354854a978f43570/dataset.zip",
            "99c03d64ab248d8c4b645b602793ca8b72053ce02f6a6c1a59eb4c37fa237c37",
        ),
    }

    def load(self, path: Path) -> Iterator[Example]:
        formats = set()
        for row, stem in read_records(path):
            formats.add(linguini := is_linguini(row))
            if len(formats) > 1:
                raise row.error("Linguini and PuzzLing are scored differently. Run them apart")
            yield example_of(read_record(row)) if linguini else _example(puzzle_of(row, stem))

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        return (_example(invent(seed, number, self.difficulty)) for number in range(count))

    def records(self, source: Path | None, seed: int, count: int) -> Iterator[Mapping[str, Any]]:
        if source:
            raise InputError("Languages are invented from the seed alone. Leave out --data.")
        puzzles = (invent(seed, number, self.difficulty) for number in range(count))
        return ({"id": p.id, **p.sheet.record(p.references), "tags": p.tags} for p in puzzles)

    def shown(self, tested: Problem, pool: Iterable[Example], count: int) -> list[Example]:
        alike = (example for example in pool if _kind(example.problem) == _kind(tested))
        return super().shown(tested, alike, count)

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        """Whether they may be in one language, which can have two names (Basque, Euskara)."""
        if isinstance(shown.problem, Linguini) and isinstance(tested, Linguini):
            return not shown.problem.languages.isdisjoint(tested.languages)
        assert isinstance(shown.problem, Translation) and isinstance(tested, Translation)
        one, other = shown.problem.sheet, tested.sheet
        same_name = canonical(one.language) == canonical(other.language)
        return same_name or not _vocabulary(one).isdisjoint(_vocabulary(other))


def _kind(problem: Problem) -> str:
    return problem.kind if isinstance(problem, Linguini) else ""


def _vocabulary(sheet: Sheet) -> set[str]:
    texts = [*(pair[0] for pair in sheet.pairs), *(i.given for i in sheet.items if i.to_english)]
    return {word for word in canonical(" ".join(texts)).split() if len(word) >= _TELLING_LENGTH}


def _example(puzzle: Puzzle) -> Example:
    key = TranslationKey(puzzle.sheet.items, puzzle.references) if puzzle.references else None
    tags = {"language": name(puzzle.sheet.language), **puzzle.tags}
    return Example(puzzle.id, Translation(puzzle.sheet), key, tags)
