"""Numbers as they are written out, alone or in a sentence. Nothing here calculates."""

import re
from collections.abc import Sequence
from decimal import Decimal
from fractions import Fraction

from backtrail.environments.qa.mathematics.units import MEASURE
from backtrail.support.replies import folded, plain

_TEX_FRACTION = re.compile(r"\\[dt]?frac ?(?:\{(-?\d{1,30})\}|(\d)) ?(?:\{(\d{1,30})\}|(\d))")
_TEX_POWER = re.compile(r" ?(?:\\times|\\cdot|[×x*]) ?10\^(?:\{([-+]?\d{1,2})\}|([-+]?\d{1,2}))")
_DECORATION = re.compile(
    r"\\[,!] ?|\\?[$€£¥₹]|\\(?=[% ])|\\m(?:box|athbf)|\\displaystyle"
    r"|\^\{?\\circ|°[cf]?\b|°|(?<!\\)[{}]"
)
_NUMBER = re.compile(
    r"(?<![a-z\d.])(?P<sign>-)?(?:"
    r"(?:(?P<whole>\d{1,30}) )?(?P<over>\d{1,30}) ?/ ?(?P<under>[1-9]\d{0,29})(?!\.?\d)"
    r"|(?P<plain>(?:[1-9]\d{0,2}(?:(?:,\d{3}){1,9}|(?: \d{3}){1,9})|\d{1,60})(?:\.\d{1,60})?"
    r"|\.\d{1,60})(?P<power>e[-+]?\d{1,2})?(?!\.?\d)"
    r")(?: (?P<scale>hundred|thousand|million|billion|trillion)\b)?"
)
_DIGITS = re.compile("[0-9]{1,60}")
_CAPITAL_UNIT = re.compile(r"(?<=\d) [NJWVK]\b")
_SCALES = {None: 0, "hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_WORDS = "zero one two three four five six seven eight nine ten eleven twelve"
_COUNTS = {word: Fraction(value) for value, word in enumerate(_WORDS.split())}
_ASIDE = re.compile(r" \((?!or )(?=[^()\\√π]{0,80}[a-z]{2}|[^()\\√πa-z]{1,80}\))")
_UNKNOWNS = re.compile(r"=[^=]{1,80}(?:[,;]|\bor|\band) ?\S{1,4} ?=")
_JOINS = re.compile(
    rf"\bor\b|^[\s,;/+*x×÷^:–-]*(?:(?:to|and|times|over|out of) )?$|^ (?:{MEASURE}),? (?:and )?$"
)
_EXPLAINS = re.compile(r"[,;:–—]|\b(?:because|since|as|which|that|if|when)\b")
_COMES_TO = re.compile(r"\b(?:is|are|has|have|makes?|costs?|gives?|equals?) $")
_OPERATION = (
    r"(?:not|than|sqrt|root of|pi|log|ln|sin|cos|tan|exp|mod|plus|minus|negative|squared|cubed"
    r"|factorial|divided)\b"
)
_LETTER = r"[^\W\d_α-ω²³]"
_UNSPACED = r"[^\Wa-zα-ω\d_²³]"
"""A letter that may touch a number, as in Chinese, and that is no variable."""
_WORDS_BEFORE = re.compile(
    rf"(?:^|(?:{_LETTER}{{2}}|\ba|{_UNSPACED})[.,!]? |[:：，] ?|-> ?|→ ?|{_UNSPACED})[~(\"']?$"
)
_WORDS_AFTER = re.compile(
    rf"[)\"']?(?:$|[.,;:](?: |$)|[，。]| ?%(?!\w)| [-–—] {_LETTER}{{2}}| ?(?:{MEASURE})\b"
    rf"|(?:st|nd|rd|th)\b|[ /-](?:(?![abxyz]{{2}}\b){_LETTER}{{2}}|a {_LETTER})"
    rf"| [msghl]\b| ?{_UNSPACED})"
)
_CHANGED_BEFORE = re.compile(
    rf"\\[a-z]|\b(?:{_OPERATION}|or|(?:half|third|quarter) of|twice"
    r"|at least|at most|(?:cannot|can't|not) be|isn't) $"
)
_CHANGED_AFTER = re.compile(
    rf" ?{_OPERATION}|,? or | and an? (?:half|third|quarter)"
    r"|(?:,|,? and) -?(?:[\\π√]|[a-z]\)?$|[a-z] ?[-+^])"
)


def whole_number(text: str) -> Fraction | None:
    """The number that is all of the text."""
    if _DIGITS.fullmatch(text):
        return Fraction(int(text))
    if not re.search(r"\d", text):
        return None
    found = _NUMBER.fullmatch(_bare(text).removesuffix(".").removesuffix("%").rstrip())
    return _value(found) if found else None


def stated_number(text: str) -> Fraction | None:
    """The number that a line gives: its only one, the one that it comes to, or else its first.

    Only words may stand beside it. In `x + 1` or `5!` it is a part of some other value.
    """
    if _DIGITS.fullmatch(text):
        return Fraction(int(text))
    bare = _bare(text).replace("\\approx", "≈")
    if re.search("[<>!]=", bare) or _UNKNOWNS.search(bare):
        return None
    for part in (_ASIDE.split(bare, maxsplit=1)[0].partition(". ")[0], bare):
        part = re.split("[=≈]", part)[-1].strip()
        if found := list(_NUMBER.finditer(part)):
            meant = _meant(part, found)
            return _value(meant) if meant and _among_words(part, meant) else None
    return _COUNTS.get(bare.removesuffix("."))


def number_form(number: Fraction) -> str:
    """A decimal where one is exact, and otherwise a fraction."""
    if number.denominator == 1:
        return str(number.numerator)
    decimal = Decimal(number.numerator) / number.denominator
    return f"{decimal:f}" if decimal == number else str(number)


def with_decimal_point(text: str) -> str:
    """`1.234,5` as `1234.5`."""
    return re.sub(
        r"(?<![\d.,])(\d{1,3}(?:\.\d{3}){1,9}|\d{1,60})(?:,|\{,\})(?=\d++(?!,\d))",
        lambda found: found[1].replace(".", "") + ".",
        text,
    )


def _meant(text: str, found: Sequence[re.Match[str]]) -> re.Match[str] | None:
    if len(found) == 1:
        return found[0]
    between = text[found[0].end() : found[1].start()]
    if _JOINS.search(between):
        return None
    if len(found) == 2 and _COMES_TO.search(between) and not _EXPLAINS.search(between):
        return found[1]
    return None if found[0].start() else found[0]


def _among_words(text: str, number: re.Match[str]) -> bool:
    before, end = text[max(0, number.start() - 16) : number.start()], number.end()
    if _CHANGED_BEFORE.search(before) or _CHANGED_AFTER.match(text, end):
        return False
    return bool(_WORDS_BEFORE.search(before) and _WORDS_AFTER.match(text, end))


def _bare(text: str) -> str:
    # `folded` would take the mark of a subscript for a space, and newtons for a variable.
    text = re.sub(r"(?<=\w)_(?=[\w{])", "^", plain(text))
    text = folded(_CAPITAL_UNIT.sub(" units", text)).replace("−", "-")
    text = _TEX_POWER.sub(lambda found: f"e{found[1] or found[2]}", text)
    text = _TEX_FRACTION.sub(lambda f: f" {f[1] or f[2]}/{f[3] or f[4]} ", text)
    return re.sub(r"^- (?=\d{1,30}/)", "-", " ".join(_DECORATION.sub("", text).split()))


def _value(found: re.Match[str]) -> Fraction:
    if found["plain"]:
        size = Fraction(re.sub("[, ]", "", found["plain"]) + (found["power"] or ""))
    else:
        size = int(found["whole"] or 0) + Fraction(int(found["over"]), int(found["under"]))
    return size * Fraction(10) ** _SCALES[found["scale"]] * (-1 if found["sign"] else 1)
