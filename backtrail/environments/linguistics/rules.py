"""The rules of a translation puzzle, and its key. A move answers one row: `row 2: the dog`."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

from backtrail.drawing import Cell, Table
from backtrail.environments.linguistics import wording as words
from backtrail.environments.linguistics.puzzle import Item, Sheet
from backtrail.environments.linguistics.reading import Reader
from backtrail.environments.templated import Templated
from backtrail.evaluators.translation import Scores, score, strict_match
from backtrail.evaluators.translation_notation import canonical
from backtrail.problem import Answer, Grade, GuidingKey, Move, State

_POOLS = {"": {True, False}, "_to_english": {True}, "_from_english": {False}}
METRICS = tuple(metric + suffix for suffix in _POOLS for metric in Scores._fields)


def move(number: int, translation: str) -> Move:
    return f"row {number}: {translation}"


def board(state: State) -> dict[int, str]:
    """The translation of each answered row, as it was written."""
    parts = (step.removeprefix("row ").partition(": ") for step in state)
    return {int(number): translation for number, _, translation in parts}


class NumberedRows(Templated):
    """A problem whose moves each answer one numbered row."""

    def write_answer(self, state: State) -> str:
        return "\n".join(["Answer:", *(f"{n}. {text}" for n, text in sorted(board(state).items()))])

    def explain(self, solution: State) -> str:
        """Nothing: a list of answers would teach a model to skip its reasoning."""
        return ""


class Translation(NumberedRows):
    wording = words.TEMPLATES
    move_format = words.MOVE_FORMAT
    vote = "parts"

    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.max_depth = len(sheet.items)
        self.answer_format = words.answer_format(len(sheet.items))
        practice = map(self._practice, range(len(sheet.pairs)))
        self.training = [
            (words.question(sheet, item), self._canonical(answer, item))
            for item, answer in practice
        ]

    def _practice(self, pair: int) -> tuple[Item, str]:
        """A training pair as a row and its answer. Pairs take the test's directions in turn."""
        foreign, english = self.sheet.pairs[pair]
        to_english = self._directions[pair % len(self._directions)]
        # An answer with alternatives could not be checked by comparing texts, so it is given.
        if {"/", "["} & set(english if to_english else foreign):
            to_english = not to_english
        return (Item(foreign, True), english) if to_english else (Item(english, False), foreign)

    @cached_property
    def _directions(self) -> list[bool]:
        return sorted({item.to_english for item in self.sheet.items})

    def hold_out(self, pairs: Sequence[int]) -> "Translation":
        kept = [pair for place, pair in enumerate(self.sheet.pairs) if place not in pairs]
        items = [self._practice(pair)[0] for pair in pairs]
        return Translation(replace(self.sheet, pairs=kept, items=items))

    def state_key(self, state: State) -> Hashable:
        return frozenset((number, canonical(text)) for number, text in board(state).items())

    def answer(self, state: State) -> Answer | None:
        answers, items = board(state), self.sheet.items
        if len(answers) < len(items):
            return None
        return {f"row {n}": self._canonical(answers[n], item) for n, item in enumerate(items, 1)}

    def _canonical(self, translation: str, item: Item) -> str:
        # A voted answer is graded in this form, and the official metrics tell apostrophes apart.
        return canonical(translation).replace("'", self._apostrophes[item.to_english])

    @cached_property
    def _apostrophes(self) -> list[str]:
        """The one that the known pairs prefer: in the foreign language, and in English."""
        columns = ("".join(pair[side] for pair in self.sheet.pairs) for side in (0, 1))
        return [max("'’", key=column.count) for column in columns]

    def fields(self) -> Mapping[str, str]:
        return self._fields

    @cached_property
    def _fields(self) -> dict[str, str]:
        return words.fields(self.sheet)

    @cached_property
    def _reader(self) -> Reader:
        return Reader(self.sheet)

    def describe(self, state: State) -> str:
        return words.board(self.sheet, board(state))

    def read_answer(self, reply: str) -> State | None:
        return tuple(move(*row) for row in self._reader.rows(reply).items()) or None

    def move_pattern(self, state: State) -> str | None:
        left = [str(n) for n in range(1, len(self.sheet.items) + 1) if n not in board(state)]
        return f'row ({"|".join(left)}): [^"]+'

    def read_move(self, state: State, line: str) -> Move | None:
        row = self._reader.move(line)
        return move(*row) if row and row[0] not in board(state) else None

    def draw(self, state: State) -> Table:
        answers = board(state)
        rows = [
            [
                Cell(str(number)),
                Cell(words.question(self.sheet, item)),
                Cell(answers.get(number, ""), "filled" if number in answers else "open"),
            ]
            for number, item in enumerate(self.sheet.items, 1)
        ]
        return Table(rows, ["Row", "Given", "Translation"])


class TranslationKey(GuidingKey):
    """A row is right if it matches strictly, and a puzzle is solved if all its rows are."""

    def __init__(self, items: Sequence[Item], references: Sequence[str]) -> None:
        self._items, self._references = items, dict(enumerate(references, 1))

    def grade(self, state: State) -> Grade:
        answers = board(state)
        rows = [score(answers.get(n, ""), reference) for n, reference in self._references.items()]
        metrics, weights = {}, {}
        for suffix, directions in _POOLS.items():
            pool = [r for r, i in zip(rows, self._items, strict=True) if i.to_english in directions]
            for name, values in zip(Scores._fields, zip(*pool, strict=True), strict=False):
                metrics[name + suffix], weights[name + suffix] = fmean(values), float(len(pool))
        return Grade(metrics["strict_match"] == 1, metrics, weights, self._mistake(answers, rows))

    def _mistake(self, answers: Mapping[int, str], rows: Sequence[Scores]) -> str:
        for number, translation in answers.items():
            given = set(canonical(self._items[number - 1].given).split())
            kept = [word in given for word in canonical(translation).split()]
            if not rows[number - 1].strict_match and sum(kept) > len(kept) / 2:
                return "untranslated"
        lenient = all(row.exact_match for row in rows)
        return "hedge_or_tag" if lenient and not all(row.strict_match for row in rows) else ""

    def viable(self, state: State) -> bool:
        return all(strict_match(text, self._references[n]) for n, text in board(state).items())

    def next_moves(self, state: State) -> Sequence[Move]:
        """The first open row only: the others would lead to the same board in another order."""
        answers = board(state)
        left = [(n, text) for n, text in self._references.items() if n not in answers]
        return [move(n, words.one_line(text)) for n, text in left[:1] if self.viable(state)]
