"""A user's question as a problem, and its key."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import chain
from string import ascii_uppercase
from typing import Any, Literal

import structlog

from backtrail.environments.qa import forms
from backtrail.environments.qa.golds import Notation, is_integer
from backtrail.environments.qa.items import Item
from backtrail.environments.qa.mathematics import maths, numerals
from backtrail.hooks import Hook, Hooked
from backtrail.problem import Answer, Check, Grade, Key, Move, Question, State
from backtrail.support.replies import after_answer, closing_line, final_answer, settled, trails_off

log = structlog.get_logger()
Form = Literal["text", "verbatim", "numeric", "math", "choice"]
Match = Literal["auto", "exact", "contains", "numeric", "math", "choice"]
_MAX_LINES_READ = 200
_ASKS_FOR_ORDER = re.compile(
    r"\b(?:sort|reverse|(?:[a-z]{2}(?:creasing|scending)|this|that) order|in order(?! to| for)"
    r"|(?:least|smallest|greatest|largest) to)\b",
    re.IGNORECASE,
)
_ASKS_FOR_SET = re.compile(r"\b(?:possible values|any order)\b")
_CONCLUDES = re.compile(r"(?:so|therefore|thus|hence|that makes)\b", re.IGNORECASE)


@cache
def _warn_once(message: str) -> None:
    log.warning(message)


class OwnQuestion(Question):
    notation = Notation()

    def __init__(
        self, question: str, choices: Sequence[str], form: Form, parser: Hook | None, depth: int
    ) -> None:
        menu = "".join(f"\n{a}. {text}" for a, text in zip(ascii_uppercase, choices, strict=False))
        super().__init__(f"{question}\n{menu}".strip())
        self.question, self.choices, self.form = question, choices, form
        self._parser, self.max_depth = parser, depth
        if form == "choice":
            self.answer_format = 'End with one line of the form "Answer: <letter>".'

    def moves(self, state: State) -> Sequence[Move] | None:
        """Thoughts cannot be listed, but the choices can: enough for controls and `by=choose`."""
        if self.form != "choice":
            return None
        letters = "" if self.answer(state) else ascii_uppercase[: len(self.choices)]
        return [f"Answer: {letter}" for letter in letters]

    def canonical(self, stated: str) -> str | None:
        if self.form == "choice":
            return forms.stated_choice(stated, self.choices)
        if self.form == "verbatim":
            return stated
        stated = self.notation.with_point(stated)
        if self.form == "numeric":
            number = numerals.stated_number(stated)
            return None if number is None else numerals.number_form(number)
        return forms.open_form(stated, percent=self.notation.some_maths)

    def same_answer(self, first: Answer, second: Answer) -> bool:
        if self.form not in {"math", "text"} or not self.notation.some_maths:
            return False
        return maths.same(first["answer"], second["answer"], ordered=self.asks_for_order)

    def _is_plain(self, answer: Answer) -> bool:
        said, by_value = (
            answer["answer"],
            self.form in {"math", "text"} and self.notation.some_maths,
        )
        return not by_value or is_integer(said) or not ("=" in said or maths.value(said))

    @cached_property
    def asks_for_order(self) -> bool:
        return bool(_ASKS_FOR_ORDER.search(self.question)) and not _ASKS_FOR_SET.search(
            self.question
        )

    def read_answer(self, reply: str) -> State | None:
        if self._parser:
            given = {"reply": reply, "question": self.question, "choices": list(self.choices)}
            value = self._parser.call(lambda said: "" if said is None else str(said), **given)
            value = value.strip()
        else:
            value = self._read(reply.strip())
        return (f"Answer: {value}",) if value else None

    def _read(self, reply: str) -> str | None:
        stated = final_answer(reply)
        value = self.canonical(stated) if stated else None
        if (rest := after_answer(reply)) is None:
            # Beside a value, "so the answer is correct" is a remark.
            remark = self.form == "math" and "\n" in reply and not maths.value(value or "")
            return (remark and self._unmarked(reply)) or value or self._unmarked(reply)
        # "Answer:" may open the working, whose last line then concludes.
        opens = reply.lower().startswith("answer:") and "\n" in rest and (stated or "").split()[4:]
        if opens and _CONCLUDES.match(last := closing_line(reply)):
            value = self._given_in(last) or value
        return None if trails_off(reply) and not settled(reply) else value

    def _unmarked(self, reply: str) -> str | None:
        """A reply that never says "answer" may be one, end on its number, or name one choice."""
        lines = [line for line in reply.splitlines() if line.strip()]
        stated = final_answer(f"Answer: {reply}") if len(lines) == 1 else None
        whole = self.canonical(stated) if stated else None
        if self.form in {"text", "verbatim"}:
            return whole
        if self.form == "choice" and (alone := forms.choice_alone(reply, self.choices)):
            return alone
        last = closing_line(reply)
        if trails_off(reply) or self._runs_past(last, lines):
            return None
        if whole or self.form != "choice":
            return whole or self._given_in(last)
        named = {self.canonical(line) for line in lines[:_MAX_LINES_READ]} - {None}
        return named.pop() if len(named) == 1 and len(lines) <= _MAX_LINES_READ else None

    def _runs_past(self, last: str, lines: Sequence[str]) -> bool:
        """Whether it lacks a last stop, and neither begins nor ends on an answer."""
        words = last.split()
        if len(words) < 7 or not last[-1].isalpha() or not last.isascii():
            return False
        return not (self._given_in(lines[0].split()[0]) or self._given_in(" ".join(words[-4:])))

    def _given_in(self, line: str) -> str | None:
        """The choice, formula or number that a sentence gives. Words cannot be picked out."""
        if self.form in {"choice", "numeric"}:
            return self.canonical(line)
        if self.form != "math":
            return None
        line = self.notation.with_point(line)
        if value := maths.value(line):
            return self.canonical(value.tex)
        number = numerals.stated_number(line)
        return None if number is None else numerals.number_form(number)


class VerifiedQuestion(OwnQuestion, Hooked):
    """A class of its own, so that `judge=rules` is refused where there is no verifier."""

    def verify(self, state: State) -> Any:
        if (answer := self.answer(state)) is None:
            return Check("unknown")
        given = {"question": self.question, "choices": list(self.choices)}
        return self.hook.call(self.hook.check, answer=answer["answer"], **given)


def scored(score: float) -> Grade:
    return Grade(score == 1, {"correct": float(score)})


@dataclass(frozen=True)
class OwnKey(Key):
    problem: OwnQuestion
    item: Item
    match: Match
    tolerance: float | None

    def accepts(self, gold: str) -> bool:
        """Whether a reply that states this gold word for word is graded right."""
        stated = final_answer(f"Answer: {gold}")
        answer = self.problem.canonical(stated) if stated else None
        return answer is not None and self._matches(answer, gold)

    def grade(self, state: State) -> Grade:
        answer = self.problem.answer(state)
        golds = self.item.golds
        return scored(bool(answer and any(self._matches(answer["answer"], g) for g in golds)))

    def _is_quick(self, answers: Iterable[Answer]) -> bool:
        golds = ({"answer": gold} for gold in self.item.golds)
        return all(map(self.problem._is_plain, chain(golds, answers)))

    def _matches(self, answer: str, gold: str) -> bool:
        if self.problem.form == "choice":
            return forms.stated_choice(answer, self.item.choices) == gold
        if self.match == "contains":
            return forms.contains(answer, gold)
        if self.match == "exact":
            return forms.text_form(answer) == forms.text_form(gold)
        notation = self.problem.notation
        if self.match == "numeric" or self.problem.form == "numeric":
            right, given = (numerals.stated_number(notation.with_point(t)) for t in (gold, answer))
            if right is None or given is None:
                return False
            return abs(given - right) <= maths.margin(right, self.tolerance)
        if not notation.is_maths(gold):
            return forms.same_words(answer, gold)
        gold, ordered = notation.with_point(gold), self.problem.asks_for_order
        if maths.equal(gold, answer, self.tolerance, ordered=ordered):
            return True
        # Not at loading, where parsing every gold would make a large file slow.
        if maths.unreadable(gold):
            _warn_once(
                f"{self.item.row.where}: math-verify cannot read the answer {gold!r:.60}, so only "
                "the same text counts as right."
            )
        return False

    def solution(self) -> State | None:
        if not self.item.golds:
            return None
        gold = self.item.golds[0]
        return (*(self.item.reasoning or ()), f"Answer: {self.problem.canonical(gold) or gold}")


@dataclass(frozen=True)
class FunctionKey(OwnKey, Hooked):
    """The user's function grades."""

    hook: Hook

    def grade(self, state: State) -> Any:
        if (answer := self.problem.answer(state)) is None:
            return scored(0)
        return self.hook.call(
            lambda said: scored(self.hook.share(said)),
            question=self.item.question,
            choices=list(self.item.choices),
            answer=answer["answer"],
            gold=next(iter(self.item.golds), None),
            golds=list(self.item.golds),
            row=dict(self.item.row.fields),
        )


@dataclass(frozen=True)
class ModelKey(OwnKey):
    """A model grades. An environment calls none, so the run asks it in place of `grade`."""

    model: str
