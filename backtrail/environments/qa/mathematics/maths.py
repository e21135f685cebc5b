"""Whether two answers are the same mathematical value. Words stay words."""

import re
from fractions import Fraction
from typing import NamedTuple

from backtrail.environments.qa.mathematics import algebra, numerals, units
from backtrail.support.caching import cached_if_short
from backtrail.support.replies import plain

MAX_LENGTH = 1000
"""A longer answer is compared as text."""
_FUNCTION = r"(?:sqrt|pi|(?:arc)?(?:sin|cos|tan)h?|cot|sec|csc|log|ln|exp)"
_SYMBOLS = {"−": "-", "×": r"\times ", "·": r"\cdot ", "÷": "/", "π": r"\pi ", "∞": r"\infty "}
_SYMBOLS |= {"≤": r"\le ", "≥": r"\ge ", "≠": r"\ne ", "±": r"\pm ", "∪": r"\cup ", "∈": r"\in "}
_SYMBOLS |= {"²": "^2", "³": "^3", "°": r"^\circ", "≈": r"\approx ", "**": "^", "√": "sqrt"}
_LAYOUT = re.compile(
    r"\\[!,] ?(?=\d{3})|\\!|\\?[$€£¥₹]|\\(?:left|right|[bB]igg?[lr]?|displaystyle)(?![a-z])"
)
_SPACE = re.compile(r"(?<!\\)\\(?:[,;: ]|q?quad)|~")
_BOXED_WORDS = re.compile(r"\\(?:mbox|mathbf|textit|textrm|operatorname)\{([^{}]*)\}")
_WRAPPED = re.compile(r"\A<([^<>,]+)>\Z|\A\([A-Ea-e]\) (\d.*)")
"""In the brackets of a template, or after its letter in a contest's list of choices."""
_ONLY_WORDS = re.compile(r"(?!pi\b)[A-Za-z .,']*")
_REASON = re.compile(r"\. |,? (?:because|since|which|where|for all|for any) ")
_LEAD = re.compile(
    r"(?:.* (?:is|are|equals):? |[a-z ]{3,}[=:] ?)?(?:(?:approximately|about|exactly) )?",
    re.IGNORECASE,
)
_DENIAL = re.compile(r"\b(?:not|no|never|neither|than|or)\b", re.IGNORECASE)
_NO_UNIT = "and|times|or|plus|minus|squared|cubed|factorial|hundred|thousand|[mbtr]+illion"
_UNIT = re.compile(
    r"(?:\^\{?\\circ\}?(?: ?[CFcf]\b)?|(?<=\d)_(?P<base>\d{1,2}|\{\d{1,2}\})"
    r"|(?:(?<=[\d})\]!%])|(?<=\\pi))(?P<words> \([^\W\d_]{2}[^()]*\)"
    rf"|(?: ?(?:{units.MEASURE})| [msghlLNJWVK]| in"
    rf"| (?!(?:{_FUNCTION}|{_NO_UNIT})\b)[^\W\d_A-Z]{{3,}})"
    r"(?:[ /][^\W\d_]+)*(?:\^\{?[23]\}?)?))$"
)
_COMMAND = re.compile(
    rf"\\(?:begin|end)\{{\w+\}}|\\[a-zA-Z]+|\b{_FUNCTION}|{_FUNCTION}\b|\b(?:and|or)\b"
)
_WORD = re.compile(
    r"[^\W\d_]{4}|(?<!\S)(?:[a-z]{3}|to|of|in|is|at|on|by|no|up)(?![^\s,])"
    r"|[^\W\d_]\d|[^\W\da-z_α-ω]",
    re.IGNORECASE,
)
_MATHEMATICAL = re.compile(r"[\d\\+^=<>]|\b[a-z] ?[-*/] ?[a-z]\b")
_CODE = re.compile(r"\d+(?:-\d+)+|\d+(?:[/.]\d+){2,}|\d{1,2}(?::\d\d)+")
"""A score, a date, a version or a time of day, which is no calculation."""
_SEVERAL = re.compile(r"[,;<>!≤≥≠]|\\(?:[lgn]eq?|q?quad)\b|\b(?:and|or|not|if)\b")
_LIST = re.compile(r"-?[\d./]+(?:, ?-?[\d./]+)+")
_RECURRING = re.compile(r"(\d*)\.(\d*)\\overline\{(\d+)\}")
_REWRITES = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        (r"(?<=\d)\{,\}(?=\d)", ","),
        (r"(?<![\d.])(\d+(?:\.\d+)?)e([-+]?\d+)\b", r"(\1\\times 10^{\2})"),
        (r"(?<![\d.^_])(\d+) ?\\[dt]?frac ?(\{\d+\}|\d) ?(\{\d+\}|\d)", r"(\1+\\frac\2\3)"),
        (r"(?<![\d.^_])(\d+) (\d+/\d+)", r"(\1+\2)"),
        # The parser takes any integer before a rational for a mixed number, and 2(3) for 5.
        (
            r"((?<![\w^])\d+|\)|\}\{\d+\}) ?(?=\(|\\[dt]?(?:frac|binom))|(\)) ?(?=\d)",
            r"\1\2\\cdot ",
        ),
        (r"frac ?\\pi ?", r"frac{\\pi}"),
        (r"\^ ?(-\d+)", r"^{\1}"),
        (r"sqrt ?(\d\d+)", r"sqrt{\1}"),
        (rf"(?<![\\a-z])({_FUNCTION})(?![a-z])", r"\\\1"),
        # The parser's own reading of these two ends at the first closing bracket.
        (r"(\\sqrt|\^) ?\(((?:[^()]|\([^()]*\))*)\)", r"\1{\2}"),
    ]
]


class Value(NamedTuple):
    tex: str
    unit: str
    number: Fraction | None
    """Where it is a number that is written out."""


@cached_if_short(1 << 14)
def value(text: str) -> Value | None:
    """The mathematics that a line gives, apart from the words around it. None if it is words."""
    if len(text) > MAX_LENGTH or _ONLY_WORDS.fullmatch(text):
        return None
    if text.isascii() and text.isdigit() and (whole := numerals.whole_number(text)) is not None:
        return Value(text, "", whole)
    text = _REASON.split(_tidy(text), maxsplit=1)[0].removesuffix(".")
    text = re.sub(r" ?(?:\\?%|\bper ?cent\b)", r"\\%", text)
    text = _WRAPPED.sub(r"\1\2", text)
    lead = _LEAD.match(text)
    assert lead
    text, unit = text[lead.end() :], ""
    if found := _UNIT.search(text):
        base = found["base"] and "base" + found["base"].strip("{}")
        text, unit = text[: found.start()].strip(), found["words"] or base or "degrees"
    if _DENIAL.search(lead[0] + unit) or _CODE.fullmatch(text):
        return None
    if (number := numerals.whole_number(text)) is not None:
        return Value(text, unit, number)
    text = _RECURRING.sub(lambda found: _recurring(*found.groups()), text)
    for pattern, replacement in _REWRITES:
        text = pattern.sub(replacement, text)
    if _WORD.search(_COMMAND.sub(" # ", text)) or re.search(r"(?<![\w^])\d+ \d", text):
        return None
    return Value(text, unit, None) if _MATHEMATICAL.search(text) else None


def is_list(text: str) -> bool:
    """Whether it is numbers with commas between, and nothing to say if their order counts."""
    return bool(_LIST.fullmatch(text)) and numerals.whole_number(text) is None


def equal(gold: str, answer: str, tolerance: float | None = None, *, ordered: bool = False) -> bool:
    """Whether an answer has the gold's value. With `ordered`, a list is no set."""
    right, given = value(gold), value(answer)
    if right is None:
        return False
    if gold == answer and right.number is not None:
        return True
    # The parser cannot read every name, such as that of a vector, and the gold has none.
    if "=" in answer and "=" not in gold and not _SEVERAL.search(answer.rpartition("=")[0]):
        given = value(answer.rpartition("=")[2].strip()) or given
    if given and not units.agree(right.unit, given.unit):
        return False
    if right.number is not None and (number := _number(answer, given)) is not None:
        # 50% is the answer both to "how many per cent" and to "what share".
        shift = Fraction(100) ** (("%" in gold) - bool(re.search("%|per ?cent", answer)))
        return any(_close(right.number, number * by, tolerance) for by in {Fraction(1), shift})
    if given is None:
        return False
    ours, theirs = (_for_algebra(side, ordered=ordered) for side in (right, given))
    return _squeezed(ours) == _squeezed(theirs) or algebra.equal(ours, theirs, tolerance)


def unreadable(gold: str) -> bool:
    """Whether it is a formula that math-verify cannot read."""
    right = value(gold)
    return right is not None and right.number is None and not algebra.readable(right.tex)


def same(first: str, second: str, *, ordered: bool = False) -> bool:
    """Whether two answers vote together."""
    if not (value(first) and value(second)):
        return False
    return equal(first, second, ordered=ordered) or equal(second, first, ordered=ordered)


def margin(gold: Fraction, tolerance: float | None) -> Fraction:
    """By default it shrinks with a tiny gold, which 0 would otherwise match."""
    if tolerance is not None:
        return Fraction(str(tolerance))
    return min(Fraction(1, 10**6), abs(gold or Fraction(1)) / 1000)


def _close(gold: Fraction, number: Fraction, tolerance: float | None) -> bool:
    distance = abs(number - gold)
    if tolerance is not None or not distance:
        return distance <= margin(gold, tolerance)
    written = [numerals.number_form(side) for side in (gold, number)]
    # Only a long decimal passes for a fraction: 1/1000 and 1/1001 are close, and different.
    if "/" in "".join(written):
        places = max(len(side.partition(".")[2]) for side in written)
        if places < 6 or distance >= Fraction(1, 10 ** min(places, 12)):
            return False
    return bool(gold) and distance < margin(gold, None)


def _number(answer: str, given: Value | None) -> Fraction | None:
    if given and given.number is not None:
        return given.number
    if given and re.fullmatch(r"-?\d+(?:,|\{,\})\d\d?", given.tex):
        return numerals.whole_number(numerals.with_decimal_point(given.tex))
    return numerals.stated_number(answer)


def _for_algebra(side: Value, *, ordered: bool) -> str:
    if side.number is not None:
        return numerals.number_form(side.number) + r"\%" * ("%" in side.tex)
    return f"({side.tex})" if ordered and is_list(side.tex) else side.tex


def _tidy(text: str) -> str:
    text = _BOXED_WORDS.sub(r" \1", plain(text.replace("**", "^") if "**" in text[1:-2] else text))
    for symbol, tex in _SYMBOLS.items():
        text = text.replace(symbol, tex)
    return " ".join(_SPACE.sub(" ", _LAYOUT.sub("", text)).split())


def _squeezed(tex: str) -> str:
    return tex.replace(" ", "").replace("dfrac", "frac")


def _recurring(whole: str, fixed: str, period: str) -> str:
    size = Fraction(int(f"0{whole}{fixed}") + Fraction(int(period), 10 ** len(period) - 1))
    return f"({size / 10 ** len(fixed)})"
