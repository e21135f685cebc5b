"""Read a model's words as a careful person would. Everything here takes linear time."""

import json
import re
import unicodedata
from collections.abc import Sequence
from functools import lru_cache

from backtrail.support import markers

_POWER = r"(?:(?<=[\d)])|(?<=\b[A-Za-z]))\*\*(?:[\d(]|-\d|[A-Za-z]\b)|(?<=\w |\) )\*\* [\w(-]"
_MARKUP = re.compile(
    rf"(?!{_POWER})\*\*|`+|\\(?:text|mathrm|textbf)(?=\{{)|(?<!\\)\\[()\[\]]"
    r"|<\|(?:begin|end)_of_box\|>"
)
_TEX_TEXT = re.compile(r"(\\[a-z]{1,12}|\d)?\\(?:text|mathrm|textbf)\{([^{}]{0,200})\}")
_FENCE = re.compile(r"^ {0,8}```[a-z]{1,12} ?$", re.MULTILINE)
_DISPLAY = re.compile(r"(?<!\\)\\\[((?:[^\\]|\\[^\[\]])*+)\\\]|\$\$([^$]*+)\$\$")
_TEX_IN_JSON = re.compile(r'(\\\\)|\\(?=[bfrt][a-z]|[^"/bfnrtu])')
_BETWEEN_BOXES = re.compile(r"[ $]{0,4}(?:,|,? ?(?:\\quad ?)? ?(and|or))[ $]{0,4}(?:\\quad ?)?")
_BARE_BOX = re.compile(r"\\boxed (\w++)(?=[$\s]|\.?\Z)")
_SENTENCE = re.compile(r"(?:\S+ ){4}")
_LOWER_WORD = re.compile(r"(?<!:) [a-z]{2}")
_BULLET = re.compile(r"\A(?:• |> |- (?=[^\W\d]{2}|\S+ [a-z]{3}))")
_EMOJI = re.compile(r"\A[ \u2705\u2713\u2714\ufe0f\U0001f300-\U0001faff]*+")
_NEAR = 60
"""How many characters before a marker can bear on it."""


def plain(text: str) -> str:
    """The text in composed Unicode, without bold, code marks or TeX brackets."""
    text = unicodedata.normalize("NFC", text)
    if "\\" in text or "**" in text or "`" in text or "<|" in text:
        return _MARKUP.sub("", _TEX_TEXT.sub(_untexted, text))
    return text


def _untexted(found: re.Match[str]) -> str:
    # The words must not run into a command or a number before them.
    return f"{found[1]} {found[2].lstrip()}" if found[1] else found[2]


def folded(text: str) -> str:
    """A form in which spellings of one name are equal. Accents still count."""
    return " ".join(plain(text).replace("_", " ").replace("’", "'").casefold().split())


def after_answer(reply: str) -> str | None:
    """All that follows the last marker of an answer, such as `Answer:`, `\\boxed` or a tag."""
    text = _own_turn(reply)
    found = _markers(text)
    return _after(text, found[-1]) if found else None


def final_answer(reply: str) -> str | None:
    """The one line that a reply gives as its answer, as it was written."""
    if "\\[" in reply or "$$" in reply:
        reply = _DISPLAY.sub(lambda found: " ".join((found[1] or found[2] or "").split()), reply)
    text = _own_turn(reply)
    found = _markers(text)
    stated = _stated(text, found) if found else ""
    # After an answer, "so the answer is right" is a remark on it, unless that was such a word too.
    if not found or markers.VERDICT.fullmatch(stated):
        stated = _concluded(text) or stated
    return stated or None


def settled(reply: str) -> bool:
    """Whether a reply has given its answer for good, so that it counts even if it breaks off."""
    text = _own_turn(reply)
    if not (found := _markers(text)):
        return False
    last = found[-1]
    before = re.split(r"[.!?]\s|\n", text[max(0, last.start() - _NEAR) : last.start()])[-1]
    if markers.DOUBT.search(before + last[0]) or markers.SECOND_THOUGHT.search(text, last.end()):
        return False
    in_passing = last["prose"] or last["foreign"]
    return not (in_passing and markers.LOOKING_AHEAD.search(text, last.end()))


def trails_off(reply: str) -> bool:
    """Whether a reply ends in the middle of a sentence, or on what it means to do next."""
    line = closing_line(reply)
    sentence = re.split(r"[.!?] ", line)[-1]
    return bool(markers.DANGLING.search(line[-_NEAR:]) or markers.LOOKING_AHEAD.search(sentence))


def closing_line(reply: str) -> str:
    """The last line that says something, without a pleasantry."""
    lines = (_polite_end_cut(line) for line in reversed(_own_turn(reply).splitlines()))
    return next((line for line in lines if any(map(str.isalnum, line))), "")


@lru_cache(maxsize=1)  # One reply is read in several ways, one after the other.
def _own_turn(reply: str) -> str:
    """A plain reply with every kind of tag spelled one way, up to where it runs on past its end."""
    text = markers.JSON_ANSWER.sub(lambda found: f"\n<answer>{_decoded(found[1])}</answer>", reply)
    if "<" in text or "[" in text:
        text = markers.CLOSING_TAG.sub("</answer>", markers.OPENING_TAG.sub("<answer>", text))
    text = _BARE_BOX.sub(r"\\boxed{\1}", text) if "\\boxed " in text else text
    text = plain(_FENCE.sub("", text) if "```" in text else text)
    text = markers.END_OF_TURN.split(text, maxsplit=1)[0]
    # A reply that asks itself questions from the start is breaking the task down.
    turn = markers.NEXT_TURN.search(text)
    return text[: turn.start()] if turn and markers.ANSWER.search(text, 0, turn.start()) else text


def _decoded(value: str) -> str:
    if not value.startswith('"'):
        return value.strip("'")
    try:
        # Models forget to double the backslashes of TeX, and `\\frac` would begin with a form feed.
        return str(json.loads(_TEX_IN_JSON.sub(r"\\\\", value), strict=False))
    except ValueError:
        return value[1:-1]


@lru_cache(maxsize=1)
def _markers(text: str) -> Sequence[re.Match[str]]:
    kept: list[re.Match[str]] = []
    for found in markers.ANSWER.finditer(text):
        if _gives_answer(text, found) and not (kept and _comments(text, found, kept[-1])):
            kept.append(found)
    return kept


def _comments(text: str, marker: re.Match[str], earlier: re.Match[str]) -> bool:
    """As in "Answer: 7. I hope this answer is helpful"."""
    if earlier["prose"] or not marker["prose"] or not _LOWER_WORD.match(text, marker.end()):
        return False
    before = text[max(earlier.end(), marker.start() - _NEAR) : marker.start()]
    return not (markers.REVISING.search(before) or markers.SECOND_THOUGHT.search(before))


def _gives_answer(text: str, marker: re.Match[str]) -> bool:
    in_prose = (marker["prose"] or marker["foreign"]) and ":" not in marker[0]
    if in_prose and markers.REMARK.match(text, marker.start() + len(marker[0].rstrip())):
        return False
    return not (markers.NO_ANSWER.match(text, marker.end()) or _supposed(text, marker.start()))


def _supposed(text: str, position: int) -> bool:
    return bool(markers.SUPPOSING.search(text, max(0, position - _NEAR), position))


def _after(text: str, marker: re.Match[str]) -> str:
    return text[marker.end() :].partition("</answer>")[0].strip()


def _stated(text: str, found: Sequence[re.Match[str]]) -> str:
    if found[-1]["box"]:
        return _trimmed(_boxed(text, found))
    rest = _after(text, found[-1])
    if rest.startswith("{") and not rest[len(inside := _braced(rest)) + 2 :].partition("\n")[
        0
    ].strip(" .$"):
        rest = " ".join(inside.split())
    lines = [line for line in map(str.strip, rest.splitlines()) if line.strip("$")] or [""]
    # Some models put all their working inside the tags.
    if found[-1]["tag"] and _SENTENCE.match(lines[0]) and len(lines) > 1:
        return _trimmed(closing_line(rest))
    line = lines[1] if len(lines) > 1 and lines[0].endswith(":") and " " in lines[0] else lines[0]
    if len(lines) == 1 and text[found[-1].end() :].lstrip(" ").startswith("\n"):
        line = _BULLET.sub("", line)
    return _trimmed(markers.EXPLANATION.split(_polite_end_cut(line) or line, maxsplit=1)[0])


def _boxed(text: str, found: Sequence[re.Match[str]]) -> str:
    """The last box, with those that stand beside it: they are parts of one answer, or a hedge."""
    parts, joiner, end = [_braced(text[found[-1].end() :])], ", ", found[-1].start()
    for box in reversed(found[:-1]):
        inside = _braced(text[box.end() : end]) if box["box"] else ""
        between = _BETWEEN_BOXES.fullmatch(text, box.end() + len(inside) + 2, end)
        if not inside or not between:
            break
        parts.append(inside)
        joiner, end = " or " if between[1] == "or" else joiner, box.start()
    return " ".join(joiner.join(reversed(parts if len(set(parts)) > 1 else parts[:1])).split())


def _braced(text: str) -> str:
    """What the first brace encloses. A box that never closes was cut off, and holds nothing."""
    depth = 0
    for found in re.finditer(r"\\.|[{}]", text):
        depth += (found[0] == "{") - (found[0] == "}")
        if depth == 0:
            return text[1 : found.start()]
    return ""


def _concluded(text: str) -> str:
    line = closing_line(text)
    found = [c for c in markers.CONCLUSION.finditer(line) if not _supposed(line, c.start() + 4)]
    if found:
        return _trimmed(line[found[-1].end() :])
    return next(reversed(markers.VERDICT_GIVEN.findall(text)), "")


def _polite_end_cut(line: str) -> str:
    found = markers.PLEASANTRY.search(line)
    return line[: found.start()].strip().rstrip(",;") if found else line.strip()


def _trimmed(line: str) -> str:
    line = _EMOJI.sub("", line[::-1])[::-1] or line
    line = line.strip().removesuffix(".").removesuffix("です").removesuffix("입니다")
    if line.endswith("}") and line.count("}") > line.count("{"):
        line = line[:-1]  # It closes something that opened before the marker.
    return line.strip(' "“”«»*\xa0')


def mentioned(text: str, names: Sequence[str]) -> list[str]:
    """The names that stand in `text` as whole words, in order; the longest wins an overlap."""
    by_form = {folded(name): name for name in names if folded(name)}
    if not by_form:
        return []
    pattern = "|".join(map(re.escape, sorted(by_form, key=len, reverse=True)))
    return [by_form[found] for found in re.findall(rf"(?<!\w)(?:{pattern})(?!\w)", folded(text))]


def split_thinking(text: str) -> tuple[str, str]:
    """A reply's thinking, and what it says after. Thinking that never closes says nothing."""
    if not any(sign in text for sign in markers.THINKING_SIGNS):
        return "", text.strip()
    # Some chat templates write the opening tag themselves, so a closing tag alone is enough.
    *thoughts, rest = markers.THINKING_ENDS.split(markers.THINKING_BEGINS.sub("<think>", text))
    said, *unclosed = rest.split("<think>")
    thinking = "\n".join([*thoughts, *unclosed]).replace("<think>", "")
    return thinking.strip(), said.strip().removesuffix("<|return|>").rstrip()
