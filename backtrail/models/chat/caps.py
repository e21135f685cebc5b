"""Fit a cap that we chose to what the server allows. A cap that the user chose is left alone."""

import re

from backtrail.models.chat import faults
from backtrail.records import Request

_LEAST_FOR_ANY_SERVER = 16
_LOWEST_DEFAULT = 1024
_CAP = re.compile(r"max(?:imum)?[_ ]?(?:output|completion|new)?[_ ]?tokens")
_TOO_SMALL = re.compile(r"minimum|at least|greater than|>=|too (?:small|low)|range")
_TOO_LARGE = re.compile(
    r"too (?:large|high|big)|at most|less than|<=|exceed|range|maximum|greater than the|above"
)
_PROMPT_ALONE = re.compile("exceeds the available context size|prompt is too long")
"""How llama-server and Anthropic say that the prompt does not fit, whatever the cap."""


def largest(request: Request) -> int:
    """The highest cap that the request can be sent with, which is what it must reserve."""
    short = request.kind == "choose" and request.max_tokens == request.choice_tokens
    return max(request.max_tokens, _LEAST_FOR_ANY_SERVER) if short else request.max_tokens


class Caps:
    """The caps that one model has refused."""

    def __init__(self) -> None:
        self._refuses_small = False
        self._shortest_refused: dict[int, int] = {}
        """For a cap, the length of the shortest prompt that only fitted with a lower one."""

    def first(self, request: Request) -> int:
        """The cap to try first."""
        cap = largest(request) if self._refuses_small else request.max_tokens
        while (
            cap in self._shortest_refused
            and _can_lower(request, cap)
            and _length(request) >= self._shortest_refused[cap]
        ):
            cap = _halved(cap)
        return cap

    def after(self, error: Exception, request: Request, cap: int) -> int | None:
        """The cap to try next, or None if another cap would not help."""
        text = faults.complaint(error)
        names_cap = faults.is_refusal(error) and _CAP.search(text)
        if names_cap and request.max_tokens == cap < largest(request) and _TOO_SMALL.search(text):
            self._refuses_small = True
            return largest(request)
        if not _can_lower(request, cap):
            return None
        if names_cap and _TOO_LARGE.search(text) and not faults.is_too_long(error):
            self._shortest_refused[cap] = 0  # The limit is the model's, whatever the prompt.
            return _halved(cap)
        # Groq counts the cap against a minute's tokens, as others do against the context.
        counts_cap = faults.is_too_long(error) or "request too large" in text
        return _halved(cap) if counts_cap and not _PROMPT_ALONE.search(text) else None

    def accepted(self, request: Request, cap: int) -> None:
        """Remember the higher caps as refused. A prompt that never fits teaches nothing."""
        refused = request.max_tokens
        while refused > cap:
            length = _length(request)
            self._shortest_refused[refused] = min(
                length, self._shortest_refused.get(refused, length)
            )
            refused = _halved(refused)


def _can_lower(request: Request, cap: int) -> bool:
    # The answer needs room after the thinking.
    return request.default_cap and cap > _halved(cap) > (request.thinking_budget or 0)


def _halved(cap: int) -> int:
    return max(cap // 2, _LOWEST_DEFAULT)


def _length(request: Request) -> int:
    return sum(len(turn.content) for turn in request.messages) + len(request.prefill or "")
