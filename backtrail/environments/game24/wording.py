"""The Game of 24 in words, and reading steps and expressions back from a reply."""

import re
from collections.abc import Iterable
from fractions import Fraction

from backtrail.environments.game24.arithmetic import (
    MAX_LENGTH,
    TARGET,
    Expression,
    Numbers,
    Step,
    calculate,
    parse,
    without,
)
from backtrail.environments.move_text import DENIAL, unlisted, without_reason
from backtrail.support.caching import cached_if_short
from backtrail.support.replies import after_answer, final_answer, plain

TEMPLATES = {
    "task": (
        "Make 24 from the numbers {numbers}. Use each of them exactly once, with only + - * / "
        "and brackets. A step replaces two of the numbers that are left by their result."
    ),
}
ANSWER_FORMAT = 'End with one line of the form "Answer: <an expression of the four numbers> = 24".'
MOVE_FORMAT = (
    'one operation and all that is left after it, as in "2 * 7 = 14 (left: 3 14 15)", or, once '
    'one number is left, "Answer: " and the whole expression'
)

_SPELLINGS = str.maketrans("×·∗÷−–≈[]{}", "***/--=()()", "$")
_TEX = {"\\times": "*", "\\cdot": "*", "\\div": "/", "\\left": "", "\\right": ""}
_TEX_FRACTION = re.compile(r"\\[dt]?frac\{([^{}]{1,80})\}\{([^{}]{1,80})\}")
_TIMES = re.compile(r"(?<=[\d)]) ?[xX] ?(?=[\d(])")
_UNWRITTEN_TIMES = re.compile(r"(?<=[\d)])(?=\([\d(])|(?<=\))(?=\d)")
_POWER = re.compile(r"(?<=[\d)]) ?\*\* ?(?=[\d(])")
_FORMULA = re.compile(r"[-+*/^!%().,\d ]+")
_NUMBER = r"-?[0-9]{1,12}(?:\.[0-9]{1,20}|/[1-9][0-9]{0,11})?"
_STEP = re.compile(
    rf"(?:step \d[:.] |\d[.)] |[-*•] )?\(?({_NUMBER})\)? ?([-+*/]) ?\(?({_NUMBER})\)?"
    rf" ?= ?(?:approx\w*\.? |~)?({_NUMBER})(?![\d/])"
)
_LEFT = re.compile(r"\b(?:left|remaining):?([^)]*)")
_LEAD = re.compile(r"[A-Za-z][^:=()]{0,80}: |[A-Za-z][A-Za-z,' ]{0,80} ")
_MOST_LEFT = 5
_ROUNDING = Fraction(1, 100)


def listing(numbers: Iterable[Fraction]) -> str:
    return " ".join(map(str, numbers))


def write_step(step: Step) -> str:
    a, b = (f"({n})" if n < 0 or n.denominator > 1 else n for n in (step.a, step.b))
    return f"{a} {step.sign} {b} = {step.result} (left: {listing(step.left)})"


def operation(line: str) -> str:
    """A move without its reason, and without words before it such as "Multiply 3 by 8:"."""
    text = without_reason(unlisted(_POWER.sub("^", line)))
    lead = _LEAD.match(text)
    if not lead or after_answer(text) is not None:
        return text
    return "" if DENIAL.search(lead[0]) else text[lead.end() :]


@cached_if_short(1 << 14)
def read_step(line: str, numbers: Numbers) -> Step | None:
    """The step that a line takes from `numbers`. A rounded decimal stands for its fraction."""
    text = " ".join(_symbols(line[: 2 * MAX_LENGTH]).lower().split())
    if not (found := _STEP.match(text)):
        return None
    a, sign, b = _meant(found[1], numbers), found[2], _meant(found[3], numbers)
    exact = calculate(a, sign, b)
    result = _meant(found[4], [] if exact is None else [exact])
    left = [*without(numbers, a, b), result]
    if stated := _LEFT.search(text, found.end()):
        left = [_meant(written, left) for written in re.findall(_NUMBER, stated[1])] or left
    if sign in "+*":
        a, b = sorted((a, b))
    # What cannot be written again within the same limits is no step.
    small = all(max(abs(n.numerator), n.denominator) < 10**12 for n in (a, b, result, *left))
    return (
        Step(a, sign, b, result, tuple(sorted(left))) if small and len(left) <= _MOST_LEFT else None
    )


def _meant(written: str, known: Iterable[Fraction]) -> Fraction:
    value = Fraction(written)
    nearest = min(known, key=lambda number: abs(number - value), default=value)
    return nearest if "." in written and abs(nearest - value) < _ROUNDING else value


def read_expression(reply: str, count: int) -> Expression | None:
    """A reply's final answer, or else its last line if that has all `count` numbers."""
    reply = _POWER.sub("^", reply)  # Or it would be taken for Markdown, and 2**4 for 24.
    lines = reply.strip().splitlines() or [""]
    if after_answer(reply) is None:
        return _in_line(lines[-1], count)
    stated = final_answer(reply) or ""
    if stated == str(TARGET):  # That is the task's own number, so look before it.
        return _in_line(next((line for line in reversed(lines) if "=" in line), ""), count)
    return _in_line(stated, None)


def _in_line(line: str, count: int | None) -> Expression | None:
    if len(line) > 2 * MAX_LENGTH:
        return None
    for side in _UNWRITTEN_TIMES.sub("*", _symbols(line)).split("=")[:2]:
        formulas = [f for f in _FORMULA.findall(side) if len(re.findall(r"\d+", f)) > 1]
        if formulas:
            found = (
                parse(formulas[0].strip(" .,").removesuffix("(")) if len(formulas) == 1 else None
            )
            return found if found and count in (None, len(found.numbers)) else None
    return None


def _symbols(text: str) -> str:
    text = plain(_POWER.sub("^", text))
    for _ in range(3):  # Four numbers make at most three fractions, one inside another.
        text = _TEX_FRACTION.sub(r"((\1)/(\2))", text)
    for command, symbol in _TEX.items():
        text = text.replace(command, symbol)
    return _TIMES.sub("*", text.translate(_SPELLINGS))
