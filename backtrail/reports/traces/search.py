"""Find the episodes whose question, prompts, replies or observations contain a text.

An exported viewer searches with `page/grep.js`, which must find the same.
"""

import unicodedata
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple, get_args

from backtrail.journal.scan import EpisodeKey, JournalScan, TraceTexts, key_of
from backtrail.records import FUNCTIONS, Episode
from backtrail.support.errors import InputError

Where = Literal["question", "reply", "thinking", "observation", "prompt"]
"""In order of preference. A prompt comes last, since it repeats the others."""

MAX_LENGTH = 1000
"""So that a match spans at most two of the pieces in which prompts are stored."""
_BEFORE, _AFTER = 40, 80
_RANKS = {where: rank for rank, where in enumerate(get_args(Where))}


class Hit(NamedTuple):
    where: Where
    call: int | None
    excerpt: str


class Match(NamedTuple):
    """An episode that has the text, and the first place where it does."""

    episode: Episode
    where: Where
    call: int | None
    """A position in the episode's calls, or None if the text is not in a call."""
    excerpt: str


def grep(folder: Path, text: str, episodes: Iterable[Episode]) -> list[Match]:
    """Those of `episodes` that have the text, in their order."""
    found = hits(folder, text)
    return [Match(episode, *hit) for episode in episodes if (hit := found.get(key_of(episode)))]


def hits(folder: Path, text: str) -> dict[EpisodeKey, Hit]:
    """Each stored text is read once, however many calls and episodes share it."""
    if not text:
        raise InputError("The text to search for is empty.")
    if len(text) > MAX_LENGTH:
        raise InputError(f"A search takes at most {MAX_LENGTH:,} characters, not {len(text):,}.")
    needle = folded(text)
    with JournalScan(folder) as journal:
        texts: dict[str | None, str] = {}
        for name, before, previous, piece in journal.pieces():
            window = previous[-(3 * len(needle) + _BEFORE) :] + piece
            if excerpt := texts.get(before) or _excerpt(window, needle):
                texts[name] = excerpt
        calls = {c["key"]: hit for c in journal.calls() if (hit := _in_call(c, needle, texts))}
        found = {
            key: min(_in_episode(trace, needle, texts, calls), key=_rank, default=None)
            for key, trace in journal.trace_texts()
        }
    return {key: hit for key, hit in found.items() if hit}


def folded(text: str) -> str:
    """Without case. Composed text keeps its length, so a place in one is a place in the other."""
    return unicodedata.normalize("NFC", text).replace("İ", "i").lower().replace("ς", "σ")


def around(excerpt: str, text: str) -> tuple[str, str, str]:
    """An excerpt in three parts, of which the middle one is the text that was searched for."""
    needle = folded(text)
    start = folded(excerpt).index(needle)
    return excerpt[:start], excerpt[start : start + len(needle)], excerpt[start + len(needle) :]


def _excerpt(text: str, needle: str) -> str:
    if (start := folded(text).find(needle)) < 0:
        return ""
    composed = unicodedata.normalize("NFC", text)
    return composed[max(0, start - _BEFORE) : start + len(needle) + _AFTER]


def _in_call(call: dict[str, Any], needle: str, texts: dict[str | None, str]) -> Hit | None:
    request, reply = call["request"], call["reply"]
    if "text" in reply and (excerpt := _excerpt(reply["text"], needle)):
        return Hit("observation" if request.get("kind") in FUNCTIONS else "reply", None, excerpt)
    if "thinking" in reply and (excerpt := _excerpt(reply["thinking"], needle)):
        return Hit("thinking", None, excerpt)
    for _, name in request["messages"]:
        if name in texts:
            return Hit("prompt", None, texts[name])
    for option in request.get("options", ()):
        if excerpt := _excerpt(option, needle):
            return Hit("prompt", None, excerpt)
    return None


def _in_episode(
    trace: TraceTexts, needle: str, texts: dict[str | None, str], calls: dict[str, Hit]
) -> Iterator[Hit]:
    if trace.task in texts:
        yield Hit("question", None, texts[trace.task])
        return
    for position, key in enumerate(trace.calls):
        if hit := calls.get(key):
            yield Hit(hit.where, position, hit.excerpt)
    for observation in trace.observations:
        if excerpt := _excerpt(observation, needle):
            yield Hit("observation", None, excerpt)


def _rank(hit: Hit) -> int:
    return _RANKS[hit.where]
