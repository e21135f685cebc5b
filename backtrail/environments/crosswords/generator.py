"""The paper's pipeline, from a knowledge graph to distinct crosswords with one solution each."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import count, islice

from backtrail.environments.crosswords.distractors import draw_options
from backtrail.environments.crosswords.network import Network
from backtrail.environments.crosswords.passages import Passage
from backtrail.environments.crosswords.puzzle import (
    BLANK,
    MAX_CONSTRAINTS,
    Difficulty,
    Fact,
    Puzzle,
)
from backtrail.environments.crosswords.questions import Shape, draw_question
from backtrail.environments.crosswords.reading import bare
from backtrail.support.errors import InputError
from backtrail.support.seeds import seeded

PATIENCE = 10_000
"""Draws in a row that may fail before a graph counts as exhausted."""


@dataclass(frozen=True)
class Recipe:
    difficulty: Difficulty
    options: int
    balanced: bool
    shape: Shape


class Generator:
    """Each draw has its own seed, so the first problems are the same however many are asked for."""

    def __init__(self, network: Network, recipe: Recipe, seed: int) -> None:
        self.network, self._recipe, self._seed = network, recipe, seed
        self._draws: dict[int, Puzzle | str] = {}

    def take(self, wanted: int) -> Iterator[Puzzle]:
        """What the graph can yield of `wanted`, and then an error if that is not all."""
        made, rejected = 0, Counter[str]()
        for puzzle in islice(self.puzzles(rejected), wanted):
            made += 1
            yield puzzle
        if made < wanted:
            reasons = ", ".join(f"{times} {reason}" for reason, times in rejected.most_common())
            raise InputError(
                f"The graph yields only {made} of {wanted} {self._recipe.difficulty} crosswords. "
                f"Of the last {PATIENCE} draws, {reasons}. Try an easier difficulty, fewer blanks "
                "or options, a wider layer, a lower centre_degree, or mentions=paper."
            )

    def puzzles(self, rejected: Counter[str] | None = None) -> Iterator[Puzzle]:
        """Until the graph is exhausted. `rejected` counts why the latest draws failed."""
        rejected = Counter() if rejected is None else rejected
        seen: set[object] = set()
        for number in count():
            if number not in self._draws:
                self._draws[number] = self._draw(number)
            drawn = self._draws[number]
            if isinstance(drawn, str):
                rejected[drawn] += 1
            elif (identity := (*sorted(drawn.gold_facts), *sorted(drawn.gold.values()))) in seen:
                rejected["repeated an earlier problem"] += 1
            else:
                yield replace(drawn, id=f"{drawn.difficulty}-{self._seed}-{len(seen)}")
                seen.add(identity)
                rejected.clear()
            if rejected.total() >= PATIENCE:
                return

    def _draw(self, number: int) -> Puzzle | str:
        """A puzzle, or why this draw gave none."""
        network, recipe = self.network, self._recipe
        rng = seeded("crossword", self._seed, number, recipe.difficulty)
        rivals = recipe.options - 1 if recipe.difficulty == "hard" else 0
        question = draw_question(network, recipe.shape, rivals, rng)
        if question is None:
            return "found too few connected entities"
        if len(question.constraints) > MAX_CONSTRAINTS:
            return "had too many constraints"
        if recipe.difficulty == "hard" and not all(map(question.clues, question.gold)):
            return "had a blank with no definite constraint"
        if not question.unique_in(network):
            return "had several solutions"
        options = draw_options(network, question, recipe.difficulty, recipe.options, rng)
        if options is None:
            return "had too few distractors"
        passage = Passage(network, question, rng)
        if (recipe.balanced and not passage.balance(options)) or not passage.pad():
            return "had too few facts for a passage"
        groups = [rng.sample(group, len(group)) for group in passage.groups.values()]
        puzzle = Puzzle(
            "",
            question.constraints,
            options,
            question.gold,
            groups,
            recipe.difficulty,
            question.layers,
        )
        return _labelled(puzzle, network) or "had names that cannot be told apart"


def _labelled(puzzle: Puzzle, network: Network) -> Puzzle | None:
    """With labels in place of ids, unless two would read alike or one would read as a blank."""
    facts, label = puzzle.passage_facts, network.store.label
    entities = {end for fact in facts for end in fact.ends}.union(*puzzle.options.values())
    relations = {fact.relation for fact in facts}
    for ids in (entities, relations):
        forms = {bare(label(one)) for one in ids}
        if len(forms) < len(ids) or not all(forms) or any(map(BLANK.fullmatch, forms | ids)):
            return None

    def worded(fact: Fact) -> Fact:
        return Fact(*(part if part in puzzle.gold else label(part) for part in fact))

    return replace(
        puzzle,
        constraints=list(map(worded, puzzle.constraints)),
        options={blank: list(map(label, listed)) for blank, listed in puzzle.options.items()},
        gold={blank: label(entity) for blank, entity in puzzle.gold.items()},
        passage=[list(map(worded, group)) for group in puzzle.passage],
        neighbourhood=[list(map(label, layer)) for layer in puzzle.neighbourhood],
    )
