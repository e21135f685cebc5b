"""What a file's golds are, taken together: words, numbers or mathematics, and in what notation."""

import re
from collections import Counter
from dataclasses import dataclass
from itertools import chain, filterfalse

from backtrail.environments.qa.items import Items, Texts
from backtrail.environments.qa.mathematics import maths, numerals
from backtrail.support.replies import after_answer, final_answer

_INTEGER = re.compile(r"-?[1-9]\d{0,29}|0")
_SIMPLE = re.compile(r"-?(?:[0-9]{1,30}\.[0-9]{1,30}|\\frac\{[0-9]{1,30}\}\{[1-9][0-9]{0,29}\})")
"""A decimal or a fraction, which need not be parsed to be known for one."""
_MAY_MARK = re.compile(r"boxed|fbox|answer|####", re.IGNORECASE)
_PADDED = re.compile(r"0\d+")
_DECIMAL_COMMA = re.compile(r"-?(?:\d{1,3}(?:\.\d{3})+,\d+|0,\d+|\d+,(?:\d\d?|\d{4,})|\d{4,},\d+)")
_POINT_OR_TEX = re.compile(r"\d\.\d+(?![\d.,])|[\\^(]")


@dataclass(frozen=True)
class Notation:
    """It comes from the whole file, so it tells a search nothing about one question's gold."""

    some_maths: bool = False
    mostly_maths: bool = False
    decimal_comma: bool = False
    padded: bool = False
    """Whether 025 is a number, as in AIME's files, and not a name such as a postal code."""
    lists: bool = False
    """Whether `1, 2` is a set of solutions. In a file of such lists it is a sequence."""

    def with_point(self, text: str) -> str:
        return numerals.with_decimal_point(text) if self.decimal_comma else text

    def is_maths(self, gold: str) -> bool:
        if is_integer(gold):
            return True
        if is_padded(gold):
            return self.padded
        if _SIMPLE.fullmatch(gold := self.with_point(gold)):
            return True
        return self.lists if maths.is_list(gold) else maths.value(gold) is not None


class Golds:
    """Those of a whole file. With `cut`, a worked solution gives way to the answer it marks."""

    def __init__(self, items: Items, cut: bool) -> None:
        self.golds = items.golds
        if cut and _MAY_MARK.search("\n".join(chain.from_iterable(self.golds))):
            self.golds = list(map(_final, self.golds))
        pairs = zip(self.golds, items.choices, strict=True)
        self.written = Counter(chain.from_iterable(golds for golds, menu in pairs if not menu))
        """Those of the questions without choices."""
        self.numeric = any(working is not None for working in items.working) and all(
            is_integer(gold) or numerals.stated_number(gold) is not None
            for gold in chain.from_iterable(self.golds)
        )
        """Whether the file is laid out as GSM8K is, with numbers after its working."""


def notation_of(file: Golds, match: str) -> Notation:
    golds = file.written
    if match == "math":
        return Notation(some_maths=True, mostly_maths=True, padded=True, lists=True)
    if match not in {"auto", "numeric"}:
        return Notation()
    odd = list(filterfalse(_INTEGER.fullmatch, golds))
    comma = any(map(has_decimal_comma, odd)) and not any(map(_POINT_OR_TEX.search, odd))
    aime = all(len(gold) == 3 for gold in odd if is_padded(gold)) and any(
        len(gold) == 3 and gold.isdigit() and not gold.startswith("00") for gold in golds
    )
    lists = sum(golds[gold] for gold in odd if maths.is_list(gold)) <= max(2, golds.total() / 2)
    partly = Notation(decimal_comma=comma, padded=aime, lists=lists)
    total, unread = golds.total(), sum(golds[gold] for gold in odd)
    count = total - unread
    for gold in odd:
        if 2 * count >= total or (count and 2 * (count + unread) < total):
            break  # The rest could change nothing, and reading them is slow.
        count, unread = count + golds[gold] * partly.is_maths(gold), unread - golds[gold]
    return Notation(count > 0, 2 * count >= total > 0, comma, aime, lists)


def is_integer(gold: str) -> bool:
    return bool(_INTEGER.fullmatch(gold))


def is_padded(gold: str) -> bool:
    return bool(_PADDED.fullmatch(gold))


def has_decimal_comma(gold: str) -> bool:
    return bool(_DECIMAL_COMMA.fullmatch(gold.partition(" ")[0].strip("€$%")))


def _final(golds: Texts) -> Texts:
    if not any(map(_MAY_MARK.search, golds)):
        return golds
    return tuple((after_answer(gold) and final_answer(gold)) or gold for gold in golds)
