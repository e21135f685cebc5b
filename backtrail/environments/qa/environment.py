"""The user's own task, with no code."""

import inspect
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from string import ascii_uppercase
from typing import Annotated, Any, ClassVar, cast

import structlog
from pydantic import Field, PlainSerializer

from backtrail.environments.base import Environment
from backtrail.environments.deferred import Deferred
from backtrail.environments.downloads import Published
from backtrail.environments.qa import golds, preflight
from backtrail.environments.qa.columns import USUAL_NAMES
from backtrail.environments.qa.items import Item
from backtrail.environments.qa.mathematics.numerals import stated_number
from backtrail.environments.qa.published import PUBLISHED
from backtrail.environments.qa.questions import Reader
from backtrail.environments.qa.rules import (
    Form,
    FunctionKey,
    Match,
    ModelKey,
    OwnKey,
    OwnQuestion,
    VerifiedQuestion,
)
from backtrail.hooks import PRIVATE, Hook
from backtrail.problem import Example, Problem
from backtrail.support.errors import InputError
from backtrail.support.functions import Reference, loaded, name_of
from backtrail.support.replies import folded
from backtrail.support.sharing import shared

log = structlog.get_logger()
_PUBLIC = ("question", "choices", "answer")


def _tools(reference: object) -> list[Any]:
    given = [] if reference in (None, "none") else loaded(reference)
    tools = list(given) if isinstance(given, list | tuple) else [given]
    for tool in tools:
        if not (callable(tool) or hasattr(tool, "invoke")):
            raise InputError(f"tools: {tool!r:.60} is neither a function nor a LangChain tool.")
    return tools


def _tool_names(reference: object) -> object:
    if reference is None or isinstance(reference, str):
        return reference
    return ",".join(getattr(tool, "name", None) or name_of(tool) for tool in _tools(reference))


class Questions(Environment):
    """Your own questions, from any table, or a benchmark such as GSM8K, MATH-500 or BBH."""

    match: Match = "auto"
    """How an answer meets the gold. auto: by choice, as math if the gold is maths, or as words."""
    tolerance: float | None = Field(default=None, ge=0)
    """How far a number may lie from the gold. By default 0.000001, or 0.1% of it if less."""
    depth: int = Field(default=12, ge=1, le=1000)
    """The most steps that a step-wise search may take before it must answer."""
    question_column: str | None = None
    """By default question, problem, prompt or input. A nested field is written a.b."""
    passage_column: str | None = None
    """What is shown before the question, or off. By default passage, context or body."""
    answer_column: str | None = None
    """By default answer, answers, answerKey, gold or target."""
    choices_column: str | None = None
    """By default choices, options, or the columns A, B, C. Several have commas between; or off."""
    id_column: str | None = None
    """By default id, and without one a hash of the question."""
    tag_columns: str | None = None
    """With commas between. By default tags, subject, category, topic, level and difficulty."""
    records_key: str | None = None
    """Which member of a JSON object holds the questions, if several could."""
    encoding: str | None = None
    """That of a file which is not Unicode, such as cp1251. By default Windows-1252."""
    read_labels: bool = True
    """Whether (A), (B) and so on, in a question or before its choices, are labels or mere text."""
    grader: Reference | None = None
    """FILE.py:FUNCTION, or @NAME of a model, that scores an answer in place of `match`."""
    verifier: Reference | None = None
    """FILE.py:FUNCTION that checks an answer for `judge=rules`. It never sees the gold."""
    parser: Reference | None = None
    """FILE.py:FUNCTION from a reply to its answer. Equal results vote together."""
    tools: Annotated[Any, PlainSerializer(_tool_names, when_used="json")] = None
    """FILE.py:NAME of a function, a LangChain tool, or a list of them, for the model to call."""
    published: ClassVar[Mapping[str, Published]] = PUBLISHED

    def load(self, path: Path) -> Deferred:
        by_model = isinstance(self.grader, str) and self.grader.startswith("@")
        grader = _hook("grader", None if by_model else self.grader, *_PUBLIC, *PRIVATE)
        functions = self._functions()
        columns = {part: name for part in USUAL_NAMES if (name := vars(self)[f"{part}_column"])}
        columns |= {"tags": self.tag_columns} if self.tag_columns else {}
        by_letter = self.match == "choice" or (
            self.match == "auto" and not (self.grader or self.verifier)
        )
        reader = Reader(
            columns, self.encoding, self.records_key, self.read_labels, by_letter, bool(grader)
        )
        items = shared(Reader.items, reader, path)
        if not grader and not all(items.golds):
            log.warning(
                f"{items.golds.count(())} of the {len(items.rows)} questions have no answer, and "
                f"will not be graded. The first is at {items.rows[items.golds.index(())].where}. "
                "--set answer_column=NAME names another column."
            )
        # From the whole file and not from one gold, which search must never depend on.
        file = shared(golds.Golds, items, not self.grader)
        notation = shared(golds.notation_of, file, self.match)

        def build(at: int) -> Example:
            item = replace(items[at], golds=file.golds[at])
            form = self._form(item, notation, numeric=file.numeric)
            problem = self._problem(item.question, item.choices, form, *functions)
            if item.inline:
                problem.statement = item.question
            problem.notation = notation
            problem.slow_grading = (
                notation.some_maths and form not in {"choice", "numeric"} and not grader
            )
            item = self._with_comparable_golds(item, form, notation)
            key = OwnKey(*(parts := (problem, item, self.match, self.tolerance)))
            if self.grader:
                key = FunctionKey(*parts, grader) if grader else ModelKey(*parts, str(self.grader))
            return Example(items.ids[at], problem, key if item.golds or grader else None, item.tags)

        def check(places: Sequence[int], examples: Sequence[Example]) -> None:
            keys = {at: e.key for at, e in zip(places, examples, strict=True) if e.key}
            written, own = [items.golds[at] for at in keys], cast(Any, list(keys.values()))
            for warning in () if self.grader else preflight.warnings(written, own):
                log.warning(warning)

        return Deferred(items.ids, build, check, lambda at: bool(items.golds[at]))

    def question(self, text: str) -> Problem:
        """A question from no file. Unless `match` says otherwise, its answer stays as written."""
        form = self.match if self.match == "numeric" or self.match == "math" else "verbatim"
        return self._problem(text, (), form, *self._functions())

    def _problem(
        self,
        text: str,
        choices: Sequence[str],
        form: Form,
        verifier: Hook | None,
        parser: Hook | None,
        tools: list[Any],
    ) -> OwnQuestion:
        kind = VerifiedQuestion if verifier else OwnQuestion
        problem = kind(text, choices, form, parser, self.depth)
        if verifier and isinstance(problem, VerifiedQuestion):
            problem.hook = verifier
        if tools:
            problem.tools, problem.max_tool_calls = tools, self.depth
        return problem

    def _functions(self) -> tuple[Hook | None, Hook | None, list[Any]]:
        parser = _hook("parser", self.parser, "reply", "question", "choices")
        if parser and inspect.iscoroutinefunction(parser.function):
            raise InputError(f"{parser.name}: a parser must be a plain function.")
        return _hook("verifier", self.verifier, *_PUBLIC), parser, _tools(self.tools)

    def specimen(self) -> Problem:
        return OwnQuestion("Your question.", (), "text", None, self.depth)

    def _form(self, item: Item, notation: golds.Notation, *, numeric: bool) -> Form:
        if self.match == "choice" and not item.choices:
            raise item.row.error("match=choice needs choices. Name them with choices_column")
        if self.match == "numeric" or self.match == "math":
            return self.match
        if self.match in {"exact", "contains"}:
            return "text"
        if item.choices or numeric:
            return "choice" if item.choices else "numeric"
        # The user's own code may care about case, as in a query or a regular expression.
        if self.grader or self.verifier:
            return "verbatim"
        return "math" if notation.mostly_maths else "text"

    def _with_comparable_golds(self, item: Item, form: Form, notation: golds.Notation) -> Item:
        if item.choices and form != "choice":
            texts = (item.choices[ascii_uppercase.index(letter)] for letter in item.golds)
            item = replace(item, golds=tuple(texts))
        for gold in item.golds:
            if (
                form == "numeric"
                and not self.grader
                and stated_number(notation.with_point(gold)) is None
            ):
                raise item.row.error(
                    f"match=numeric needs a number, but the answer is {gold!r:.60}"
                )
        return item

    def asks(self, tested: Problem) -> str:
        """Without the choices, which an example may leave out."""
        assert isinstance(tested, OwnQuestion)
        return tested.question or tested.statement

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        """The same question gives its answer away, also with its choices in another order."""
        assert isinstance(shown.problem, OwnQuestion) and isinstance(tested, OwnQuestion)
        return folded(shown.problem.question) == folded(tested.question)


def _hook(role: str, reference: object, *offered: str) -> Hook | None:
    return Hook(role, reference, offered) if reference else None
