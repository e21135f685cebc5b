"""Columns that hold a worked solution, and the final answer that one may mark."""

import re
from collections.abc import Sequence
from typing import Any

from backtrail.support.replies import final_answer

_CALCULATION = re.compile(r"<<[^<>]*>>")
_GSM8K_END = re.compile(r"(?:^|\s)#### ?(?=[^\n]{1,80}\Z)")
_BOX = re.compile(r"\\(?:boxed|fbox)\s*\{")
_CONCLUDES = re.compile(r"\banswer(?: is\b|:)", re.IGNORECASE)
_NEXT_SENTENCE = re.compile(r"\n|\w{2}[$)]?[.!?] +[A-Z$]|\d\. +[A-Z]")
_MIN_WORDS = 12
_SHORTEST = len(r"a b c\fbox{")


def split_gsm8k(text: str) -> tuple[str, str] | None:
    """The working before `#### 42`, and the 42."""
    if (mark := text.find("####")) < 0 or not (end := _GSM8K_END.search(text, max(0, mark - 1))):
        return None
    return text[: end.start()], text[end.end() :].strip()


def steps_of(working: str) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, _CALCULATION.sub("", working).splitlines())))


def marked(text: str) -> str | None:
    """What the last box holds, exactly, or else what the solution calls its answer."""
    for box in list(_BOX.finditer(text))[-1:]:
        depth = 1
        for brace in re.finditer(r"\\.|[{}]", text[box.end() :]):
            depth += {"{": 1, "}": -1}.get(brace[0], 0)
            if not depth:
                return text[box.end() : box.end() + brace.start()].strip()
    return final_answer(text) if _CONCLUDES.search(text) else None


def are_worked(values: Sequence[Any]) -> bool:
    """Whether most of a column's values reason their way to an answer, outside GSM8K's layout."""
    return 2 * sum(map(_is_worked, values)) > len(values)


def _is_worked(value: Any) -> bool:
    if not isinstance(value, str) or len(value) < _SHORTEST or split_gsm8k(value):
        return False
    if marks := [*_BOX.finditer(value), *_CONCLUDES.finditer(value)]:
        before = value[: max(mark.start() for mark in marks)]
        return len(before.split()) >= 3
    return len(value.split()) >= _MIN_WORDS and bool(_NEXT_SENTENCE.search(value))
