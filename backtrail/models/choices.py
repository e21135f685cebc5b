"""Offer a choice as one-word options, and read it from log-probabilities or from text."""

import math
import re
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import lru_cache
from string import ascii_uppercase
from typing import Any

from backtrail.models.verdicts import LEAD, POLITE, RATING, WORD, YES_NO, spellings, stated
from backtrail.records import Message, Reply, Request
from backtrail.support.caching import cached_if_short
from backtrail.support.replies import after_answer, plain

_LABEL = re.compile(r"\A(?:(?:answer|verdict):|the answer is)", re.IGNORECASE)
_CONCLUSION = re.compile(r"(?:so|thus|hence|therefore|wait|actually)\b", re.IGNORECASE)
_OFFERS = ("let me", "let's", "i will", "i'll", "i can help", "i'd be", "happy to")
_PLEASANTRY = re.compile(
    rf"\A\W{{0,20}}(?:(?:{'|'.join(POLITE)})[.,!]|yes[,!])[\s*]{{1,5}}"
    rf"(?=(?:{'|'.join(_OFFERS)})\b(?! explain))",
    re.IGNORECASE,
)
"""The "Sure" of "Sure, let me check", which is no verdict."""
_ARTICLE = re.compile(r"[AI](?: (?!is |seems |because )[a-z]|['’])")
"""The "A" of "A good choice is B", which is no label."""
_QUALIFIED = re.compile(
    r"\W{0,20}(?:\w+(?:/| (?:not|doubt|way|idea|or|and)\b)|likely (?!because|since)\w)",
    re.IGNORECASE,
)
"""A first word that the next one changes: "No doubt", "Yes or no", "Likely wrong"."""


def with_menu(request: Request) -> Request:
    """Add a lettered menu where the options need one: a choice is read from one token."""
    options, count = request.options, len(request.options)
    letters = all(len(option) == 1 and option.isalpha() and option.isascii() for option in options)
    if letters or set(options) in (set(YES_NO), set(RATING)):
        return request
    labels = tuple(ascii_uppercase[:count] if count <= 26 else map(str, range(1, count + 1)))
    menu = "\n".join(f"{label}) {text}" for label, text in zip(labels, options, strict=True))
    *earlier, last = request.messages
    asked = f"{last.content}\n\n{menu}\n\nReply with the label of your choice only."
    return replace(request, messages=(*earlier, Message("user", asked)), options=labels)


def read(reply: Reply, logprobs: Any, options: Sequence[str]) -> Reply:
    """The reply with its choice: from log-probabilities if its first word is that choice."""
    cut_off, text = reply.finish == "length", reply.text.replace("’", "'")
    written = (from_beginning if cut_off else from_text)(text, options)
    if logprobs and not reply.thinking and not _begins_with_prose(text, options, cut_off):
        first = WORD.search(text)
        corrected = written and first and written != from_text(first[0], options)
        if not corrected and (found := from_logprobs(logprobs, options)):
            return replace(reply, probabilities=found, method="logprobs")
    return replace(reply, probabilities=written, method="text")


def from_copy(reply: Reply, texts: Sequence[str]) -> tuple[float, ...] | None:
    """The choice of a reply that copies one item of the menu, in place of giving its label."""
    said = _item(reply.text) if reply.finish == "stop" else ""
    shares = tuple(float(_item(text) == said) for text in texts) if said else ()
    return shares if sum(shares) == 1 else None


def _item(text: str) -> str:
    return " ".join(_LABEL.sub("", plain(text).strip()).split()).rstrip(".").casefold()


def _begins_with_prose(text: str, options: Sequence[str], cut_off: bool) -> bool:
    """Whether the first word is no choice, or in a reply that was cut off, may be none."""
    if _ARTICLE.match(text) or _PLEASANTRY.match(text) or _QUALIFIED.match(text):
        return True
    first, lead = WORD.search(text), LEAD.match(text)
    word, own = first[0].casefold() if first else "", [option.casefold() for option in options]
    if not lead:
        return bool(word) and word not in own  # "Correct answer: 12"
    if not cut_off:
        return False
    rest = text[lead.end() :].strip(" *\n").casefold()
    if word in POLITE and (word not in own or lead[0][-1] in ",!"):
        return True  # "Sure, that is f"
    if word not in own and set(own) == set(RATING) and lead[0][-1] == ",":
        return True  # "Yes, it is imp"
    if word in {"yes", *POLITE} and rest and any(offer.startswith(rest) for offer in _OFFERS):
        return True  # "Yes, I can"
    at_end = lead.end(1) == len(text)
    return at_end and any(option != word and option.startswith(word) for option in own)  # 1 or 12


def from_beginning(text: str, options: Sequence[str]) -> tuple[float, ...] | None:
    """The choice of a reply that was cut off: an option that stands alone at its start."""
    text = _LABEL.sub("", plain(text).replace("’", "'").strip()).lstrip()
    lead = None if _begins_with_prose(text, options, cut_off=True) else LEAD.match(text)
    return from_text(lead[1], options) if lead else None


def from_text(text: str, options: Sequence[str]) -> tuple[float, ...] | None:
    """Certainty for the option that the text gives, or None if it gives none or several."""
    return _from_text(text, tuple(options))


@cached_if_short(256)  # A verdict is mostly one of a few words.
def _from_text(text: str, options: tuple[str, ...]) -> tuple[float, ...] | None:
    text = _PLEASANTRY.sub("", plain(text).replace("’", "'").strip())
    text = text.replace("Verdict:", "Answer:").replace("verdict:", "answer:")
    first, last = text.partition("\n")[0], text.rpartition("\n")[2]
    # An explanation under a verdict says what is true and false, and is no second verdict.
    concludes = LEAD.match(last) or _CONCLUSION.match(last) or first.endswith("!")
    explained = LEAD.fullmatch(first) and not concludes
    for part in (after_answer(text) or "", *((text, last) if explained else (last, text))):
        if (chosen := stated(part, options)) is not None:
            return tuple(float(position == chosen) for position in range(len(options)))
    return None


def from_logprobs(logprobs: Any, options: Sequence[str]) -> tuple[float, ...] | None:
    """Probabilities at the reply's first word, with spellings merged.

    None if that word is no option: what little mass the options have there means nothing.
    """
    beginnings = _first_tokens(tuple(options))
    try:
        for token, alternatives in _positions(logprobs):
            if not WORD.search(token):
                continue
            if _bare(token) not in beginnings:
                return None
            mass = [0.0] * len(options)
            for alternative, logprob in alternatives.items():
                position = beginnings.get(_bare(alternative))
                if position is not None and logprob is not None:  # JSON has no minus infinity.
                    mass[position] += math.exp(min(logprob, 0.0))
            return tuple(share / sum(mass) for share in mass) if sum(mass) > 0 else None
    except (KeyError, TypeError, AttributeError):
        pass  # A layout that we do not know counts as none.
    return None


@lru_cache(maxsize=64)
def _first_tokens(options: tuple[str, ...]) -> dict[str, int]:
    """The options' positions by word, and by first token: `Imp` stands for `impossible`."""
    own = {option.casefold(): position for position, option in enumerate(options)}
    words = {word: at for word, at in spellings(options).items() if word not in POLITE} | own
    parts = {word[:end]: at for word, at in own.items() for end in range(3, len(word))}
    return parts | words


def _bare(token: str) -> str:
    return token.strip(" \n\t*_\"'.(▁Ġ").casefold()


def _positions(logprobs: Any) -> Iterable[tuple[str, dict[str, float | None]]]:
    if isinstance(logprobs, dict) and "tokens" in logprobs:  # The layout of the completions API.
        return zip(logprobs["tokens"], logprobs["top_logprobs"], strict=False)
    entries = logprobs["content"] if isinstance(logprobs, dict) else logprobs
    # Likeliest last, so that it wins where two tokens print alike.
    return (
        (entry["token"], {top["token"]: top["logprob"] for top in entry["top_logprobs"][::-1]})
        for entry in entries
    )
