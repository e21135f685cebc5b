"""Knowledge Crosswords (Ding et al. 2024, arXiv 2310.01290)."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import cycle, islice, takewhile, tee
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, model_validator

from backtrail.environments.base import Environment
from backtrail.environments.crosswords import variations
from backtrail.environments.crosswords import wording as words
from backtrail.environments.crosswords.controls import lookup, most_mentioned
from backtrail.environments.crosswords.forms import DoubtfulCrossword, DoubtfulKey, OpenCrossword
from backtrail.environments.crosswords.generator import Generator, Recipe
from backtrail.environments.crosswords.network import Network
from backtrail.environments.crosswords.puzzle import Difficulty, Puzzle, read_puzzles
from backtrail.environments.crosswords.questions import Shape
from backtrail.environments.crosswords.recasting import FactsAtHand
from backtrail.environments.crosswords.rules import Crossword, CrosswordKey
from backtrail.environments.crosswords.stages import dead_ends_first, staged
from backtrail.environments.crosswords.world import invent_world
from backtrail.environments.deferred import Deferred
from backtrail.environments.downloads import Published
from backtrail.environments.kg.tools import GraphTools
from backtrail.problem import Check, Example, Problem, Stage, State
from backtrail.support.errors import InputError
from backtrail.support.seeds import seeded
from backtrail.support.sharing import shared_list

_FOLDER = (
    "Wenwen-D/KnowledgeCrosswords/be2f751299cdb077c49fb1d7c2389212fc751e4f/"
    "KnowledgeCrosswords_dataset/MC"
)
_FILES = {
    "easy": ("MC_easy.jsonl", "681f2e223fe4830153f1872e888cdbdcfe88ae5e956b2dff7da5f7cbe28cd807"),
    "medium": ("MC_medi.jsonl", "c35f8c06b401cb3e167370892b3441e020c852ce8a9dbc8584280f7f2ecc66ad"),
    "hard": ("MC_hard.jsonl", "4913864855ac5783b3b0543550fe95b9baf517b8c927afed83479a248b842703"),
}
_MIXED: tuple[Difficulty, ...] = ("easy", "medium", "hard")
"""In turn, which for five examples gives the paper's two, two and one."""
_EXEMPLAR_SEED, _SPARE_EXEMPLARS = -1, 20
_OF_GENERATING = (
    "mentions",
    "nodes",
    "linked",
    "centre_degree",
    "hops",
    "layer",
    "relations",
)
_OF_RUNNING = (
    "knowledge",
    "tools",
    "graph",
    "order",
    "prefilled",
    "nota",
    "open",
    "exemplars",
    "exemplar_difficulty",
    "stages",
)


class Crosswords(Environment):
    """Fill the blanks of a fact network so that every constraint holds."""

    knowledge: Literal["passage", "none", "oracle"] = "passage"
    """A noisy passage, nothing, or exactly the gold facts (the paper's Upperbound)."""
    tools: Literal["none", "graph"] = "none"
    """graph: no passage, but tools to find an entity, list its relations and follow one."""
    graph: Path | None = None
    """For tools on a file's problems. By default all the facts of the file's passages together."""
    options: int | None = Field(default=None, ge=2, le=26)
    """For each blank. Generated problems have 3; a file's can be cut to fewer."""
    order: Literal["given", "shuffled", "gold-first", "gold-middle", "gold-last"] = "given"
    """Of the options."""
    prefilled: int = Field(default=0, ge=0)
    """Blanks that are given away. One always stays open."""
    nota: Literal["off", "wrong", "right"] = "off"
    """Offer "none of the above", beside the gold options (wrong) or in their place (right)."""
    open: bool = False
    """Show no options: the model names its own candidates."""
    exemplar_difficulty: Literal["mixed", "easy", "medium", "hard"] = "mixed"
    """Of worked examples. Five mixed ones are 2 easy, 2 medium and 1 hard."""
    stages: Literal["full", "simple"] = Field(default="full", repr=False)
    """Edition 1: examples are not chosen for a dead end, and list no remaining constraints."""

    difficulty: Difficulty = "hard"
    """Of generated distractors."""
    mentions: Literal["balanced", "paper"] = "balanced"
    """Generated passages name a blank's options equally often, or are sampled as in the paper."""
    blanks: int | None = Field(default=None, ge=1, le=10)
    """To generate, by default a quarter to half of `nodes`. From a file, selects problems."""
    nodes: int | None = Field(default=None, ge=2, le=40)
    """The most that a generated question graph has. By default 6 to 11, or to suit `blanks`."""
    linked: bool | None = None
    """Connect the blanks and give each one clue. By default only in the invented world."""
    centre_degree: int | None = Field(default=None, ge=1)
    """The least for a neighbourhood's centre. By default 5, 7 or 9; 3 in the invented world."""
    hops: int = Field(default=5, ge=1, le=10)
    """The depth of a neighbourhood."""
    layer: int | None = Field(default=None, ge=1, le=100)
    """The most entities that one hop adds. By default 8, and more in the invented world."""
    relations: str = ""
    """Those to use, with commas between. By default all but the 19 that the paper removes."""

    metrics = ("full_credit", "partial_credit")
    controls: ClassVar[Mapping[str, Any]] = {"most-mentioned": most_mentioned, "lookup": lookup}
    published: ClassVar[Mapping[str, Published]] = {
        name: Published(f"{_FOLDER}/{file}", sha256) for name, (file, sha256) in _FILES.items()
    }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.open and (self.nota != "off" or self.order != "given"):
            raise ValueError("open=true shows no options, so nota and order cannot be set")
        if self.tools == "graph" and self.knowledge == "oracle":
            raise ValueError("tools=graph takes the place of the knowledge, so it cannot be oracle")
        if self.nodes and self.blanks and self.nodes <= self.blanks:
            raise ValueError("nodes must be more than blanks")
        return self

    @property
    def oracle(self) -> bool:
        return self.knowledge == "oracle"

    def load(self, path: Path) -> Deferred:
        puzzles = shared_list(read_puzzles, path)
        self._refuse(_OF_GENERATING, f"shapes generated problems, and cannot change {path}")
        if any(puzzle.difficulty != self.difficulty for puzzle in puzzles):
            self._refuse(["difficulty"], f"shapes generated problems, and cannot change {path}")
        most = max((len(listed) for p in puzzles for listed in p.options.values()), default=26)
        if self.options and self.options > most:
            raise InputError(
                f"{path} has at most {most} options for a blank. To get more, use "
                f"`backtrail generate crosswords --data GRAPH --set options={self.options}`."
            )
        at_hand = FactsAtHand(puzzles)
        graph = self._graph_of(puzzles, path) if self.tools == "graph" else None
        for puzzle in puzzles:
            if self.knowledge == "passage" and not (graph or puzzle.passage_facts):
                raise InputError(f"{path}: problem {puzzle.id} has no K. Use --set knowledge=none.")
        return Deferred.of(
            (puzzle for puzzle in puzzles if self.blanks in (None, len(puzzle.options))),
            lambda p: _FromFile(**vars(self._example(p, graph)), puzzle=p, at_hand=at_hand),
        )

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        self._refuse(["graph"], "is for the problems of a file. Generated ones have their own")
        generator = self._invented(seed, self.difficulty)
        graph = _graph_tools(generator.network) if self.tools == "graph" else None
        return (self._example(puzzle, graph) for puzzle in generator.take(count))

    def records(self, source: Path | None, seed: int, count: int) -> Iterator[Mapping[str, Any]]:
        self._refuse(_OF_RUNNING, "is not stored in the file. Set it when you run")
        if source is None:
            return map(Puzzle.record, self._invented(seed, self.difficulty).take(count))
        network = Network.open(source).filtered(self._relations())
        return map(Puzzle.record, Generator(network, self._recipe(), seed).take(count))

    def shown(self, tested: Problem, pool: Iterable[Example], count: int) -> list[Example]:
        mixed = self.exemplar_difficulty == "mixed"
        wanted = cycle([d for d in _MIXED if mixed or d == self.exemplar_difficulty])
        filed = takewhile(lambda example: isinstance(example, _FromFile), pool)
        chosen: dict[str, Example] = {}
        for place, difficulty, examples in zip(
            range(count), wanted, tee(filed, count), strict=False
        ):
            for puzzle in self._to_work(examples, difficulty, count):
                if puzzle.id not in chosen and not _gives_away(puzzle, tested):
                    chosen[puzzle.id] = _exemplar(self, puzzle, unsolvable=place % 2 == 1)
                    break
        return list(chosen.values())

    def asks(self, tested: Problem) -> str:
        return tested.fields()["constraints"]

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        assert isinstance(shown.key, CrosswordKey)
        return _gives_away(shown.key.puzzle, tested)

    def referee(self, shown: Example) -> Callable[[State], Check]:
        return _with_all_facts(shown).verify

    def staged(self, shown: Example, solution: State, *, errs: bool) -> Sequence[Stage]:
        if self.stages == "simple":
            return ()
        crossword = _with_all_facts(shown)
        return staged(crossword, crossword.filling(solution), errs=errs)

    def _to_work(
        self, examples: Iterable[Example], difficulty: Difficulty, count: int
    ) -> Iterator[Puzzle]:
        """The file at the difficulty wanted, then at its own, and only then invented facts."""
        first, second = tee(example for example in examples if isinstance(example, _FromFile))
        # Only a hard distractor satisfies a constraint, so only it can lead into a dead end.
        ordered = dead_ends_first if (self.stages, difficulty) == ("full", "hard") else iter
        yield from ordered(filter(None, (e.at_hand.recast(e.puzzle, difficulty) for e in first)))
        yield from (example.puzzle for example in second)
        invented = self._invented(_EXEMPLAR_SEED, difficulty).puzzles()
        yield from ordered(islice(invented, count + _SPARE_EXEMPLARS))

    def _graph_of(self, puzzles: Sequence[Puzzle], path: Path) -> GraphTools:
        if not (self.graph or all(puzzle.passage_facts for puzzle in puzzles)):
            raise InputError(f"{path} has problems with no K. Give a graph with --set graph=PATH.")
        facts = (fact for puzzle in puzzles for fact in puzzle.passage_facts)
        network = Network.open(self.graph) if self.graph else Network.of(facts)
        graph = _graph_tools(network)
        for puzzle in puzzles if self.graph else ():
            if not all(graph.holds(s, words.phrase(r), o) for s, r, o in puzzle.gold_facts):
                raise InputError(f"{path}: problem {puzzle.id} is not from {self.graph}.")
        return graph

    def _example(self, puzzle: Puzzle, graph: GraphTools | None = None) -> Example:
        if self.prefilled:
            puzzle = variations.with_filled(puzzle, self.prefilled)
        if self.options:
            puzzle = variations.with_fewer_options(puzzle, self.options)
        if self.order != "given":
            puzzle = variations.in_order(puzzle, self.order)
        if self.nota == "right":
            puzzle = variations.without_gold(puzzle)
        given = {"passage": puzzle.passage_facts, "none": [], "oracle": puzzle.gold_facts}
        passage = sorted(given[self.knowledge]) if self.tools == "none" else []
        seeded("passage", puzzle.id).shuffle(passage)
        form, key, options = Crossword, CrosswordKey, puzzle.options
        if self.open:
            form, options = OpenCrossword, dict.fromkeys(options, ())
        elif self.nota != "off":
            form, key = DoubtfulCrossword, DoubtfulKey
        crossword = form(puzzle.constraints, options, passage)
        if graph:
            crossword.equip(graph)
        tags = {
            "blanks": str(len(options)),
            "pattern": variations.pattern(puzzle),
            "difficulty": puzzle.difficulty or "unknown",
        }
        return Example(puzzle.id, crossword, key(crossword, puzzle), tags)

    def _recipe(self) -> Recipe:
        shape = Shape(
            self.nodes,
            self.blanks,
            self.centre_degree,
            self.hops,
            self.layer or 8,
            bool(self.linked),
        )
        return Recipe(self.difficulty, self.options or 3, self.mentions == "balanced", shape)

    def _invented(self, seed: int, difficulty: Difficulty) -> Generator:
        recipe = self._recipe()
        scale = math.ceil((self.blanks or (self.nodes or 1) / 2) / 4)
        shape = replace(
            recipe.shape,
            linked=self.blanks != 1 if self.linked is None else self.linked,
            centre_degree=self.centre_degree or 3,
            layer=self.layer or 5 * max(3, recipe.options) * scale,
        )
        recipe = replace(recipe, difficulty=difficulty, shape=shape)
        return _invented_generator(seed, recipe, scale, self._relations())

    def _relations(self) -> tuple[str, ...]:
        return tuple(name.strip() for name in self.relations.split(",") if name.strip())

    def _refuse(self, settings: Sequence[str], why: str) -> None:
        for name in settings:
            if getattr(self, name) != type(self).model_fields[name].default:
                raise InputError(f"The setting {name} {why}.")


@dataclass(frozen=True, kw_only=True)
class _FromFile(Example):
    """It keeps what is needed to show it as a worked example of any difficulty."""

    puzzle: Puzzle
    at_hand: FactsAtHand


def _graph_tools(network: Network) -> GraphTools:
    """Relations are named as the constraints name them."""
    return GraphTools(network.store, lambda relation: words.phrase(network.store.label(relation)))


def _with_all_facts(shown: Example) -> Crossword:
    assert isinstance(shown.key, CrosswordKey) and isinstance(shown.problem, Crossword)
    puzzle, problem = shown.key.puzzle, shown.problem
    facts = [*puzzle.gold_facts, *puzzle.passage_facts]
    return type(problem)(problem.constraints, problem.options, facts)


def _gives_away(puzzle: Puzzle, tested: Problem) -> bool:
    assert isinstance(tested, Crossword)
    return any(map(tested.could_need, puzzle.gold_facts))


@lru_cache(maxsize=1024)
def _exemplar(settings: Crosswords, puzzle: Puzzle, *, unsolvable: bool) -> Example:
    """Neither the place of the gold nor "none of the above" may be learnt from the examples."""
    changes: dict[str, object] = {"order": "given"}
    if settings.nota != "off":
        # Each loses one option, the gold or another, so that their number says nothing.
        fewer = (settings.options or max(map(len, puzzle.options.values()))) - 1
        changes |= {"nota": "right"} if unsolvable else {"nota": "wrong", "options": fewer}
    return settings.model_copy(update=changes)._example(puzzle)


@lru_cache(maxsize=32)
def _invented_generator(
    seed: int, recipe: Recipe, scale: int, relations: tuple[str, ...]
) -> Generator:
    world = _world(seed, max(3, recipe.options), scale)
    return Generator(world.filtered(relations), recipe, seed)


@lru_cache(maxsize=8)
def _world(seed: int, group: int, scale: int) -> Network:
    return Network.of(invent_world(seed, group, scale))
