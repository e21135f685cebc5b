"""The check of a file's golds, and of the settings that grade them, before any call is paid for."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from backtrail.environments.qa import golds
from backtrail.environments.qa.items import Texts
from backtrail.environments.qa.mathematics import maths, numerals
from backtrail.environments.qa.rules import OwnKey

_FORMULA = re.compile(r"\\[a-z]|\^")
_ROWS_SHOWN = 5
_MOST_WORDS = 30
_AMONG_NUMBERS = 0.8
"""The share of numbers from which any other gold is suspect."""


def warnings(answers: Sequence[Texts], keys: Sequence[OwnKey]) -> Iterator[str]:
    """`answers` are as the file has them, and `keys` are what was made of each."""
    rows: dict[str, list[str]] = defaultdict(list)
    open_ended = [key for key in keys if not key.item.choices]
    written = [key.problem.notation.with_point(g) for key in open_ended for g in key.item.golds]
    numbers = sum(map(_is_number, written))
    # Where some are formulas, a list or a word is no surprise.
    numeric = numbers >= _AMONG_NUMBERS * len(written) and not any(map(_FORMULA.search, written))
    faults: dict[tuple[object, ...], str | None] = {}
    for given, key in zip(answers, keys, strict=True):
        for gold, used in zip(given, key.item.golds, strict=True):
            if (which := (key.problem.form, gold, used)) not in faults:
                faults[which] = _fault(gold, used, key, among_numbers=numeric)
            if fault := faults[which]:
                rows[fault].append(f"{key.item.row.where} ({gold!r:.40})")
    for fault, places in rows.items():
        yield f"{len(places)} of the answers {fault}: {listed(places)}."
    if written and (conflict := _conflict(keys[0], written, numbers)):
        yield conflict


def listed(places: Sequence[str]) -> str:
    more = f"; and {len(places) - _ROWS_SHOWN} more" if places[_ROWS_SHOWN:] else ""
    return "; ".join(places[:_ROWS_SHOWN]) + more


def _is_number(gold: str) -> bool:
    if golds.is_integer(gold):
        return True
    value = maths.value(gold) if re.search(r"\d", gold) else None
    return value is not None and value.number is not None


def _fault(gold: str, used: str, key: OwnKey, *, among_numbers: bool) -> str | None:
    choices, notation = key.item.choices, key.problem.notation
    if golds.is_integer(gold):
        return None
    if not choices and gold != used and len(gold.split()) > len(used.split()) + 2:
        return "are worked solutions. Only the final answer of each is used"
    if len(used.split()) > _MOST_WORDS and not maths.value(used):
        return "look like worked solutions. --set answer_column=NAME names another column"
    if not key.accepts(used):
        return "are graded wrong even when a reply gives them word for word"
    if notation.decimal_comma and re.search(r"\d,\d", used):
        return "are read with a decimal comma. With --set match=math they are lists"
    if key.match == "auto" and golds.is_padded(used) and not notation.padded:
        return "begin with 0, and are matched as text. --set match=math reads them as numbers"
    if among_numbers and not choices and not _is_number(used):
        return "are not numbers, though most of the others are"
    return None


def _conflict(key: OwnKey, written: Sequence[str], numbers: int) -> str | None:
    match, tolerance = key.match, key.tolerance
    if tolerance is not None and match in {"exact", "contains", "choice"}:
        return f"tolerance has no effect with match={match}. It needs auto, numeric or math."
    if match == "auto" and tolerance is None:
        return None
    values = sum(golds.is_integer(gold) or maths.value(gold) is not None for gold in written)
    if not values and (match == "math" or (tolerance is not None and match != "numeric")):
        setting = "match=math" if match == "math" else "tolerance"
        return f"{setting} has no effect, since no answer is a number or a formula."
    if match in {"exact", "contains"} and values - numbers > len(written) / 10:
        return (
            f"match={match} compares text, but {values - numbers} of the answers are formulas, "
            "which have many spellings. --set match=math compares their values."
        )
    if match == "contains" and numbers > len(written) / 2:
        return (
            "match=contains finds 5 in -5 and in 5.5, and most of the answers are numbers. "
            "--set match=numeric compares their values."
        )
    if tolerance:
        sizes = [abs(number) for gold in written if (number := numerals.stated_number(gold))]
        if (within := sum(size <= tolerance for size in sizes)) > len(written) / 2:
            return f"With tolerance={tolerance:g}, 0 passes for {within} answers that are not 0."
    return None
