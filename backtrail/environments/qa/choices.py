"""A question's choices, wherever a file keeps them, and which of them its gold names."""

import re
from collections.abc import Callable, Sequence
from itertools import starmap
from string import ascii_uppercase
from typing import Any

from backtrail.environments.qa.forms import text_form
from backtrail.environments.qa.values import listed, text_of
from backtrail.support.tables import Row

_LABEL = re.compile(r"(?:\(([A-Za-z])\)|([A-Za-z])(?:\)|[.:] ))\s*")
_IN_TEXT = (
    re.compile(r"^[ \t]*(?:\(([A-Z])\)|([A-Z])[.):])[ \t]*(?=\S)", re.MULTILINE),
    re.compile(r"(?<!\S)(?:\(([A-Z])\)|([A-Z])\))[ \t]*(?=\S)"),
)

Reading = Callable[[Sequence[str], str], str | None]
"""From choices and a gold to the letter that it names."""


def labelled(row: Row, given: Any) -> dict[str, str]:
    """Each choice under the label that the file has for it."""
    labels: Sequence[Any] = ascii_uppercase
    if isinstance(given, list) and len(given) <= len(labels) and set(map(type, given)) == {str}:
        return dict(zip(labels, map(str.strip, given), strict=False))
    if isinstance(given, list) and given and all(isinstance(c, dict) for c in given):
        given = {part: [choice.get(part) for choice in given] for part in ("text", "label")}
    if isinstance(given, dict) and isinstance(given.get("text"), list):
        texts, labels = given["text"], listed(given.get("label")) or labels
        if None in texts:
            raise row.error("a choice has no text")
    elif isinstance(given, dict):  # Parquet gives every row the labels of all rows.
        labels = [label for label, text in given.items() if text is not None]
        texts = [given[label] for label in labels]
    elif isinstance(given, str) and (texts := listed(given)) == [given]:
        numbers = re.fullmatch(r"\[([-\d., ]+)\]", given)
        texts = numbers[1].split(",") if numbers else given.split("|")
        texts = list(in_text(given) or texts) if len(texts) == 1 else texts
    else:
        texts = listed(given)
    choices = {str(label): text_of(row, text) for label, text in zip(labels, texts, strict=False)}
    if len(texts) != len(choices):
        raise miscounted(row)
    return choices


def miscounted(row: Row) -> Exception:
    return row.error("choices must be 2 to 26 texts, as a JSON list or with | between them")


def unlabelled(choices: Sequence[str]) -> tuple[str, ...]:
    """Without labels of their own, as in "(A) Paris", if each has the one of its place."""
    if not choices or not _LABEL.match(choices[0]):
        return tuple(choices)
    found = [_LABEL.match(choice) for choice in choices]
    letters = "".join((label[1] or label[2]).upper() for label in found if label)
    if letters != ascii_uppercase[: len(choices)]:
        return tuple(choices)
    return tuple(_LABEL.sub("", choice, count=1) or choice for choice in choices)


def in_text(question: str) -> tuple[str, ...]:
    """The choices that a question lists itself, as (A), (B) and so on."""
    for pattern in _IN_TEXT:
        marks = list(pattern.finditer(question))
        letters = "".join(mark[1] or mark[2] for mark in marks)
        marks = marks[max(letters.rfind("A"), 0) :]
        if 2 <= len(marks) <= 26 and letters.endswith(ascii_uppercase[: len(marks)]):
            ends = [*(mark.start() for mark in marks[1:]), len(question)]
            texts = (question[mark.end() : end] for mark, end in zip(marks, ends, strict=True))
            return tuple(text.partition("\n")[0].strip(" \t,;") for text in texts)
    return ()


def by_letter(choices: Sequence[str], gold: str) -> str | None:
    letter = gold.strip("().").upper()
    return letter if len(letter) == 1 and letter in ascii_uppercase[: len(choices)] else None


def _by_text(choices: Sequence[str], gold: str) -> str | None:
    if gold not in choices:
        choices, gold = list(map(text_form, choices)), text_form(gold)
    return ascii_uppercase[choices.index(gold)] if gold in choices else None


def _by_position(first: int) -> Reading:
    letters = {str(position): letter for position, letter in enumerate(ascii_uppercase, first)}
    return lambda choices, gold: by_letter(
        choices, letters.get(gold) or letters.get(re.sub(r"[.,]0+$", "", gold), "")
    )


def _by_any(choices: Sequence[str], gold: str) -> str | None:
    if named := by_letter(choices, gold) or _by_text(choices, gold):
        return named
    label = _LABEL.match(gold)
    named = _by_text(choices, gold[label.end() :]) if label else None
    return named if label and named == (label[1] or label[2]).upper() else None


def gold_reading(
    golds: Sequence[tuple[Sequence[str], str]], *, first: int, counts: bool
) -> Reading:
    """How a file names the right choice. `2` may be a text or a position, so all rows decide.

    `first` is the likelier position of the first choice. `counts` says that golds are integers.
    """
    likely, other = _by_position(first), _by_position(1 - first)
    readings = [*([likely] if counts else []), by_letter, _by_text, likely, other, _by_any]
    return next((read for read in readings if all(starmap(read, golds))), None) or max(
        readings, key=lambda read: sum(read(*pair) is not None for pair in golds)
    )
