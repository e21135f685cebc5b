"""The forms in which words and choices vote and meet the gold."""

import re
from collections.abc import Sequence
from string import ascii_uppercase

from backtrail.environments.qa.mathematics.numerals import number_form, whole_number
from backtrail.support.caching import cached_if_short
from backtrail.support.replies import folded, mentioned, plain

_TEX = re.compile(r"\\[a-zA-Z]{2}|\^|\d_[\d{]|\d [NJWVK]\b")
_FACTORIAL = re.compile(r"(?:[\d)}]|\b[a-z])!\Z")
_TRUTH = {"yes": True, "true": True, "no": False, "false": False}
_NEXT_SENTENCE = re.compile(
    r"(?<=\w\w)[.!] (?=(?:it|this|that|the|he|she|they)\b)|,? because | \((?=the )"
)
_HEDGE = re.compile(r"\b(?:or|not|neither)\b")
_REJECTION = re.compile(
    r"\b(?:(?:is|seems|looks) (?:wrong|incorrect|unlikely)|ruled? out|cannot)\b"
)
_DENIAL = re.compile(r"\b(?:not|neither|nor)\b|n't\b")
_ALTERNATIVE = re.compile(r"\0[^.;\0]{0,40}\bor\b|\bor (?:\w{1,20} ){0,2}\0|\beither\b")
"""An "or" beside the gold, whose place is marked by a null character."""
_LETTER = re.compile(
    r"(?:(?:option|choice) )?[(\[]?([a-z])"
    r"(?:[.):\]]{1,2}|$|(?=[,/;]| [-–—(]| (?:is|or|and|because|since)\b))"
)
_SECOND_LETTER = re.compile(
    r"[ .)]{0,3}(?:[,/;] ?(?:or |and )?|or |and )(?:option )?\(?[a-z](?:[.),/;:]|$| or | and )"
)
_NAMED_LETTER = re.compile(r"\(([a-z])\)|\b(?:option|choice) ([a-z])\b")


def text_form(text: str) -> str:
    """Without case, quotes, a final stop or a first "the". A number alone is written one way."""
    form = _unfenced(folded(text).rstrip("."))
    # With a leading zero, as in 007, it may be a name.
    if not re.match(r"0\d", form) and (number := whole_number(text)) is not None:
        return number_form(number)
    form = form if _FACTORIAL.search(form) else form.rstrip(".!")
    return form.strip(" \"'“”‘").removeprefix("the ")


@cached_if_short(1 << 12)
def open_form(text: str, *, percent: bool) -> str:
    """As `text_form`, but a formula stays as it was written, since its case and marks count."""
    number = whole_number(text)
    if number is None and _TEX.search(written := plain(text)):
        return _unfenced(" ".join(written.split()))
    return text_form(text) + "%" * (percent and number is not None and "%" in text)


def _unfenced(text: str) -> str:
    inside = text.strip("$")
    return inside.strip() if text[:1] == text[-1:] == "$" and "$" not in inside else text


def same_words(stated: str, gold: str) -> bool:
    """Equal texts, also with a reason after them; yes for true; and B for (B)."""
    stated, gold = text_form(stated), text_form(gold)
    first, *reason = _NEXT_SENTENCE.split(stated, maxsplit=1)
    if stated == gold or (first == gold and not _HEDGE.search("".join(reason))):
        return True
    if gold in _TRUTH:
        word, _, rest = re.sub(r"[,.!;:]| [-–—(]", ",", stated, count=1).partition(",")
        hedges = re.match(r" ?(?:or |and )?(?:yes|no|true|false)\b(?! \w)", rest)
        return _TRUTH.get(word) == _TRUTH[gold] and not hedges
    if re.fullmatch(r"\([a-z]\)|[a-z]", gold) and (found := _LETTER.match(stated)):
        rest = stated[found.end() :]
        return found[1] == gold.strip("()") and not (
            _SECOND_LETTER.match(rest) or _NAMED_LETTER.search(rest)
        )
    return False


def contains(stated: str, gold: str) -> bool:
    """Whether the gold stands in the answer as whole words, and is neither hedged nor denied."""
    stated, gold = text_form(stated), text_form(gold)
    if not mentioned(stated, [gold]):
        return False
    marked = stated.replace(gold, "\0")
    return not (_DENIAL.search(marked) or _ALTERNATIVE.search(marked))


def choice_alone(text: str, choices: Sequence[str]) -> str | None:
    """The letter of the choice that is all of the text."""
    form = text_form(text)
    lettered = dict(zip(ascii_uppercase, map(text_form, choices), strict=False))
    if form.upper() in lettered:
        return form.upper()
    return next((letter for letter, choice in lettered.items() if choice == form), None)


def stated_choice(text: str, choices: Sequence[str]) -> str | None:
    """The letter of the one choice that a line names, by letter or by text or by both."""
    lettered = dict(zip(ascii_uppercase, map(text_form, choices), strict=False))
    by_text = {form: letter for letter, form in reversed(lettered.items())}
    line = folded(text).strip(" ${}<>")
    if alone := choice_alone(text, choices):
        return alone
    if (found := _LETTER.match(line)) and (letter := found[1].upper()) in lettered:
        rest = text_form(line[found.end() :])
        if rest == lettered[letter]:
            return letter
        contradicts = (bool(rest) and rest in by_text) or _REJECTION.match(rest)
        hedges = _SECOND_LETTER.match(rest.removeprefix(lettered[letter]))
        return None if contradicts or hedges else letter
    named = {(a or b).upper() for a, b in _NAMED_LETTER.findall(line)} & lettered.keys()
    named |= {by_text[name] for name in mentioned(line, list(by_text))}
    doubted = _HEDGE.search(line) or _REJECTION.search(line)
    return named.pop() if len(named) == 1 and not doubted else None
