"""Which columns of a file hold each part of a question, and the layouts that have no header."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from itertools import chain, dropwhile, islice, takewhile
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase
from typing import Any

from backtrail.support.cells import HEADER_WITHIN, trimmed
from backtrail.support.errors import InputError
from backtrail.support.tables import Row, field_name, read_rows

USUAL_NAMES = {
    "question": ("question", "problem", "prompt", "input"),
    "passage": ("passage", "context", "body", "article", "paragraph", "story"),
    "answer": ("answer", "answers", "answerkey", "gold", "target"),
    "choices": ("choices", "options"),
    "id": ("id",),
}
OTHER_NAMES = {
    "question": ("question.stem", "question.text", "query", "messages", "conversations"),
    "answer": (
        *("final_answer", "correct_answer", "expected_answer", "ground_truth", "ideal"),
        *("reward_model.ground_truth", "answers.text"),
    ),
    "choices": ("question.choices", "endings"),
}
"""The first of these that a file has is taken, if it has none of the usual names."""
USUAL_TAGS = ("tags", "subject", "category", "topic", "level", "difficulty")
_MAX_DEPTH = 4
_NAMES_CHOICE = ("label", "correct", "correct_option", "answer_idx", "answer_index")
_CHOICE_PREFIXES = ("choice", "choice_", "option", "option_", "ending", "ending_")
_ASKS = re.compile(r"[?？=]|[.。!]$|\d\W+\d|(?:\S+\s+){5}\S")


@dataclass(frozen=True)
class Columns:
    """For each part, the fields that hold it. Nested fields are named with dots."""

    question: Sequence[str]
    passage: Sequence[str]
    answer: Sequence[str]
    choices: Sequence[str]
    """Fields of which one holds all of a row's choices."""
    spread: Sequence[str]
    """Fields that hold one choice each."""
    id: Sequence[str]
    tags: Sequence[str]


def read_table(
    path: Path, named: Mapping[str, str], encoding: str | None, key: str | None
) -> list[Row]:
    """`named` has the columns that the user gave, by part."""
    names = (*USUAL_NAMES["question"], *OTHER_NAMES["question"])
    if given := field_name(named.get("question", "")):
        names = (given, given.partition(".")[0])
    headless = partial(_headless, names)
    try:
        return list(read_rows(path, [names], encoding=encoding, key=key, headless=headless))
    except InputError as error:
        if "no header" in str(error):
            error.add_note(
                "Name the column of questions with --set question_column=NAME. Without a header, "
                "number the columns: --set question_column=1 --set answer_column=2"
            )
        elif "several keys" in str(error):
            error.add_note("Choose one with --set records_key=NAME.")
        raise


def _headless(names: Sequence[str], ways: Sequence[Iterator[Row]]) -> list[Row]:
    """Numbered columns; MMLU's question, choices and letter; or a question and its answer."""

    def is_title(row: Row) -> bool:
        words = {field_name(word.strip(' "')) for word in re.split(r"[,\t;|]", row["1"])}
        return not _cells(row)[1:] and words.isdisjoint(names)

    def begun(lines: Iterator[Row]) -> tuple[list[Row], Iterator[Row]]:
        body = dropwhile(is_title, lines)
        with suppress(InputError):  # What cannot be parted in this way may yet have a header.
            return list(islice(body, 2)), body
        return [], body

    top, body = likeliest = begun(ways[0])
    if names[0].isdecimal():
        return [*top, *body]
    for two, rest in chain([likeliest], map(begun, ways[1:])):
        if two and field_name(two[0]["1"]) in names:
            return []
        if two and all(map(_ends_in_letter, two)):  # A header can too, but no second line does.
            return [_lettered(row) for row in chain(two, rest)]
    if not top:
        return []
    first = _cells(top[0])
    known = {*names, *USUAL_NAMES["answer"], *OTHER_NAMES["answer"]}
    is_data = _ASKS.search(first[0]) or (first[-1].isdecimal() and not first[0].isdecimal())
    if len(first) == 2 and is_data and known.isdisjoint(map(field_name, first)):
        top += islice(body, HEADER_WITHIN)
        # A title may have a comma too, and then a header follows.
        if all(set(map(field_name, _cells(row))).isdisjoint(names) for row in top):
            return [_paired(row) for row in chain(top, body)]
    return []


def _cells(row: Row) -> list[str]:
    return trimmed(list(row.fields.values()))


def _ends_in_letter(row: Row) -> bool:
    cells = _cells(row)
    return len(cells) >= 4 and cells[-1].upper() in tuple(ascii_uppercase[: len(cells) - 2])


def _lettered(row: Row) -> Row:
    if not _ends_in_letter(row):
        raise row.error("the last cell is not the letter of a choice")
    question, *choices, gold = _cells(row)
    return Row(row.where, {"question": question, "choices": choices, "answer": gold})


def _paired(row: Row) -> Row:
    if len(cells := _cells(row)) > 2:
        raise row.error(f"{len(cells)} cells, where others have 2. Put quotes around its texts")
    return Row(row.where, {"question": cells[0], "answer": row.get("2")})


def flat(fields: dict[str, Any], depth: int = _MAX_DEPTH) -> dict[str, Any]:
    """The fields that have a value, with the members of each object as `name.member` too."""
    values = fields.values()
    if not (None in values or "" in values or dict in map(type, values)):
        return fields
    found = {name: value for name, value in fields.items() if value is not None and value != ""}
    for name, value in fields.items():
        if isinstance(value, dict) and depth:
            found |= flat({f"{name}.{field_name(k)}": v for k, v in value.items()}, depth - 1)
    return found


def find_columns(
    path: Path, rows: Sequence[Row], filled: Mapping[str, Any], named: Mapping[str, str]
) -> Columns:
    """`filled` has a value from each field that has any."""
    present = {**dict.fromkeys(chain.from_iterable(row.fields for row in rows)), **filled}

    def given(part: str) -> list[str]:
        text = named.get(part, "")
        names = [text] if field_name(text) in present else text.split(",")
        for name in filter(str.strip, names):
            if field_name(name) not in present:
                raise InputError(f"{path} has no column {name!r}. It has {', '.join(present)}.")
        return [field_name(name) for name in names if name.strip()]

    def found(part: str, *more: str) -> list[str]:
        if named.get(part) == "off" and "off" not in present:
            return []
        usual = [parent + name for name in USUAL_NAMES[part] if parent + name in filled]
        others = [name for name in (*OTHER_NAMES.get(part, ()), *more) if name in filled]
        nested = part != "choices" and all(isinstance(filled[name], dict) for name in usual)
        return given(part) or (others[:1] if others and (nested or not usual) else usual)

    parent = ""
    if not (question := found("question")):  # All parts may stand together in one object.
        inner = [name for name in filled if name.rpartition(".")[2] in USUAL_NAMES["question"]]
        question = inner[:1] or [name for name in USUAL_NAMES["question"] if name in present]
    if not question:
        raise rows[0].error(
            f"no question under 'question'; it has {', '.join(present)}. "
            "Name another column with --set question_column=NAME"
        )
    holder, dot, last = question[0].rpartition(".")
    parent = holder + dot if last in USUAL_NAMES["question"] else ""
    choices = found("choices")
    spread = [] if "choices" in named else _spread(present)
    if "choices" in named and len(choices) > 1:
        choices, spread = [], choices
    answer = found("answer", *(_NAMES_CHOICE if choices or spread else ()))
    tags, name = given("tags") or USUAL_TAGS, found("id") or ["id"]
    others = (*question, *answer, *tags, *name)
    passage = [
        field
        for field in found("passage")
        if "passage" in named or (isinstance(filled[field], str) and field not in others)
    ]
    return Columns(question, passage, answer, choices, spread, name, tags)


def _spread(present: Mapping[str, Any]) -> list[str]:
    """Columns such as A, B, C, or choice0, choice1, or option_a, option_b."""
    series: list[Sequence[object]] = [ascii_lowercase, range(26), range(1, 27)]
    runs = [[prefix + letter for letter in ascii_lowercase] for prefix in ("", "op")]
    runs += [[f"{p}{mark}" for mark in marks] for p in _CHOICE_PREFIXES for marks in series]
    found = (list(takewhile(present.__contains__, run)) for run in runs)
    return next((names for names in found if len(names) >= 2), [])
