"""Questions as people keep them, each with its gold. What goes unused is named in a warning."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import compress
from pathlib import Path
from string import ascii_uppercase
from typing import Any

import structlog

from backtrail.environments.qa import choices as menus
from backtrail.environments.qa.columns import OTHER_NAMES, Columns, find_columns, flat, read_table
from backtrail.environments.qa.items import Items, Texts
from backtrail.environments.qa.solutions import are_worked, marked, split_gsm8k
from backtrail.environments.qa.values import is_fault, listed, prompt_of, text_of
from backtrail.support.errors import InputError
from backtrail.support.files import plain_name, suffix
from backtrail.support.seeds import digest
from backtrail.support.sharing import shared
from backtrail.support.tables import SUFFIXES, Row

log = structlog.get_logger()

Fields = Mapping[str, Any]


@dataclass(frozen=True)
class Reader:
    """The settings that say how a file is read."""

    named: Mapping[str, str]
    """The columns that the user gave, by part."""
    encoding: str | None
    records_key: str | None
    read_labels: bool
    by_letter: bool
    """Whether answers are compared as letters, which makes choices of those in a question."""
    own_grader: bool
    """The user's grader may want a whole solution, so none is cut down or refused."""

    def items(self, path: Path, tags: Mapping[str, str] | None = None) -> Items:
        if not path.is_dir():
            rows = shared(read_table, path, self.named, self.encoding, self.records_key)
            return self._of_rows(path, rows, tags or {}) if rows else Items()
        items = Items()
        for file in sorted(path.iterdir()):
            if suffix(file) in SUFFIXES and not file.name.startswith((".", "~$")):
                items.extend(self.items(file, {"file": plain_name(file).stem}))
        return items

    def _of_rows(self, path: Path, rows: Sequence[Row], tags: Mapping[str, str]) -> Items:
        records, filled = [flat(row.fields) for row in rows], dict[str, Any]()
        for record in records:
            filled.update(record)
        columns = find_columns(path, rows, filled, self.named)
        columns, answers = self._answers(path, rows, records, columns)
        names = zip(rows, _column(records, *columns.id), strict=True)
        golds, working = zip(*map(_golds, rows, answers), strict=True)
        items = Items(
            list(rows),
            [None if name is None else text_of(row, name) for row, name in names],
            _questions(rows, records, columns),
            [()] * len(rows),
            list(golds),
            list(working),
            [partial(_tags, tags, columns.tags)] * len(rows),
            [False] * len(rows),
        )
        if columns.choices or columns.spread:
            self._add_choices(items, records, answers, columns)
        else:
            for at in compress(range(len(rows)), map(is_fault, answers)):
                _ungraded(items, at, answers[at])
        shown = _shown(records, items.questions, columns)
        _name_unused(path, filled, replace(columns, question=shown))
        if any(items.choices):
            items = _without_lone_choices(items)
            first = int(bool(columns.spread) and columns.spread[0].endswith("1"))
            _to_letters(items, first, counts=any(isinstance(answer, int) for answer in answers))
        if self.read_labels and self.by_letter:
            _find_inline(items)
        return items

    def _answers(
        self, path: Path, rows: Sequence[Row], records: Sequence[Fields], columns: Columns
    ) -> tuple[Columns, list[Any]]:
        """Each row's gold. A worked solution is none, though it may mark one."""
        column = partial(_column, records)

        def worked(values: Sequence[Any]) -> bool:
            return are_worked([value for value in values if value is not None])

        answers = column(*columns.answer)
        if not columns.answer:
            answers = [reply for _, reply in map(prompt_of, rows, column(*columns.question))]
            if not any(answers) and any(solved := column("solution")) and not self.own_grader:
                if worked(solved) and not any(marked(str(value)) for value in solved):
                    return columns, answers
                columns, answers = replace(columns, answer=["solution"]), solved
        if self.own_grader or columns.choices or columns.spread or not worked(answers):
            return columns, answers
        for name in () if "answer" in self.named else OTHER_NAMES["answer"]:
            if any(v is not None for v in column(name)) and not worked(column(name)):
                return replace(columns, answer=[name]), column(name)
        if 2 * sum(map(bool, finals := [marked(str(value)) for value in answers])) > len(answers):
            return columns, finals
        if "answer" in self.named:
            return columns, answers
        held = next(iter(columns.answer), "")
        raise InputError(
            f"{path}: {held or 'the last message'} holds worked solutions, which no answer will "
            "equal. Name the column of final answers with --set answer_column=NAME, or give a "
            "grader." + (f" To use them as they are: --set answer_column={held}" if held else "")
        )

    def _add_choices(
        self, items: Items, records: Sequence[Fields], answers: Sequence[Any], columns: Columns
    ) -> None:
        """A gold that is the label of a choice becomes its letter."""
        questions = items.questions
        if gold_is_choice := bool(set(columns.answer) & set(columns.spread)):
            questions = _questions(items.rows, records, replace(columns, passage=()))
        for at, given in enumerate(_column(records, *columns.choices)):
            row, asked = items.rows[at], questions[at]
            labelled = menus.labelled(
                row, _spread(records[at], columns) if given is None else given
            )
            labels, choices = [*labelled], tuple(labelled.values())
            if is_fault(answers[at]) and items.golds[at][0] not in choices:
                _ungraded(items, at, answers[at])
            if gold_is_choice:  # Or the right one would never move.
                choices = tuple(sorted(choices, key=partial(digest, asked)))
                labels = list(choices)
            letters = dict(zip(labels, ascii_uppercase, strict=False))
            if self.read_labels and (bare := menus.unlabelled(choices)) != choices:
                letters |= zip(choices, ascii_uppercase, strict=False)  # A gold may have its label.
                choices = bare
            items.choices[at] = choices
            items.golds[at] = tuple(map(letters.get, items.golds[at], items.golds[at]))


def _column(records: Sequence[Fields], *names: str) -> list[Any]:
    """From each record, the first of these fields that it has."""
    if len(names) == 1:
        return [record.get(names[0]) for record in records]
    values: list[Any] = [None] * len(records)
    for name in reversed(names):
        values = [record.get(name, value) for record, value in zip(records, values, strict=True)]
    return values


def _questions(rows: Sequence[Row], records: Sequence[Fields], columns: Columns) -> list[str]:
    questions = []
    for row, record, asked in zip(rows, records, _column(records, *columns.question), strict=True):
        if isinstance(asked, str) and asked[0] != "[":
            question = asked.strip()
        else:
            question = "" if asked is None else prompt_of(row, asked)[0]
        if not question or is_fault(question):
            held = f"holds only {question}" if question else "is empty"
            raise row.error(f"its {columns.question[0]} {held}. Fill it in, or remove the row")
        if columns.passage:
            parts = [text_of(row, part) for n in columns.passage for part in listed(record.get(n))]
            shown = [text for text in parts if text not in question and not is_fault(text)]
            question = "\n\n".join([*shown, question])
        questions.append(question)
    return questions


def _golds(row: Row, answer: Any) -> tuple[Texts, str | None]:
    """With the working before `#### 42`, if the answer is written in that way."""
    if isinstance(answer, str) and answer[:1] != "[":
        golds = [answer.strip()]
    else:
        golds = [text_of(row, gold) for gold in listed(answer)]
    if len(golds) == 1 and (parts := split_gsm8k(golds[0])) and parts[1].strip("#"):
        return (parts[1],), parts[0]
    return tuple(filter(None, golds)), None


def _ungraded(items: Items, at: int, answer: Any) -> None:
    log.warning(f"{items.rows[at].where}: its answer is {answer}, so it will not be graded.")
    items.golds[at] = ()


def _spread(record: Fields, columns: Columns) -> list[Any]:
    texts = [record.get(name, "") for name in columns.spread]
    while texts and (texts[-1] == "" or texts[-1] != texts[-1]):  # Empty, or NaN.
        texts.pop()
    return texts if len(texts) > 1 else []


def _tags(given: Mapping[str, str], names: Sequence[str], row: Row) -> dict[str, str]:
    tags, record = dict(given), flat(row.fields)
    for name in names:
        value = record.get(name)
        if isinstance(value, dict):
            tags |= {key: str(item) for key, item in value.items()}
        elif values := listed(value):
            tags[name.rpartition(".")[2]] = ", ".join(map(str, values))
    return tags


def _without_lone_choices(items: Items) -> Items:
    sizes = list(map(len, items.choices))
    if not (lone := [row for row, size in zip(items.rows, sizes, strict=True) if size == 1]):
        return items
    if len(lone) >= sum(size > 1 for size in sizes):
        raise menus.miscounted(lone[0])
    for row in lone:
        log.warning(f"{row.where}: it has only one choice, so it is left out.")
    return items.only([at for at, size in enumerate(sizes) if size != 1])


def _to_letters(items: Items, first: int, *, counts: bool) -> None:
    both = [(at, menu, items.golds[at]) for at, menu in enumerate(items.choices) if menu]
    pairs = [(menu, gold) for _, menu, golds in both for gold in golds]
    letter_of = menus.gold_reading(pairs, first=first, counts=counts)
    for at, menu, golds in both:
        items.golds[at] = letters = tuple([letter_of(menu, gold) or "" for gold in golds])
        if "" in letters:
            raise items.rows[at].error(
                f"the answer {golds[letters.index('')]!r:.60} names no choice in the way "
                "that the other rows do (by letter, by text or by position)"
            )


def _find_inline(items: Items) -> None:
    """Parts (A) and (B) of a question are no choices, so its gold must be one of the letters."""
    for at, golds in enumerate(items.golds):
        if items.choices[at] or not golds or len(golds[0]) > 3 or golds[0].isdecimal():
            continue
        choices = menus.in_text(items.questions[at])
        letters = tuple(filter(None, (menus.by_letter(choices, gold) for gold in golds)))
        if len(letters) == len(golds):
            items.choices[at], items.golds[at], items.inline[at] = choices, letters, True


def _shown(records: Sequence[Fields], questions: Sequence[str], columns: Columns) -> list[str]:
    """A row's first column of questions is taken. Another is shown only if it says the same."""

    def repeats(name: str) -> bool:
        pairs = zip(records, questions, strict=True)
        return all(str(record.get(name, "")).strip() in question for record, question in pairs)

    first, *others = columns.question
    return [first, *filter(repeats, others)]


def _name_unused(path: Path, filled: Fields, columns: Columns) -> None:
    used = tuple(f"{name}." for names in vars(columns).values() for name in names)
    unused = [
        name
        for name, value in filled.items()
        if not f"{name}.".startswith(used) and not isinstance(value, dict)
        if _has_words(value) or (name == "label" and not columns.answer)
    ]
    if unused:
        log.warning(
            f"{path.name}: these columns go unused: {', '.join(unused)}. If one is needed, name it "
            "with --set passage_column=NAME, choices_column=NAME or answer_column=NAME."
        )


def _has_words(value: Any) -> bool:
    texts = (str(part) for part in listed(value) if isinstance(part, str | list | dict))
    return any(letter.isalpha() for text in texts for letter in text)
