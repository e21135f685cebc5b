"""Read the log-probabilities of a reply's tokens."""

from collections.abc import Callable
from itertools import accumulate
from typing import Any

from backtrail.records import Token

_LOWEST = -9999.0
"""What OpenAI gives for minus infinity, which JSON lacks."""


def read(logprobs: Any, top: int, clean: Callable[[str], str]) -> tuple[Token, ...]:
    """The tokens, each with its `top` likeliest. A layout that we do not know counts as none."""
    try:
        if isinstance(logprobs, dict) and "tokens" in logprobs:  # As in the completions API.
            tops = [each.values() for each in logprobs["top_logprobs"]]
            rows = list(zip(logprobs["tokens"], logprobs["token_logprobs"], tops, strict=True))
        else:
            entries = logprobs["content"] if isinstance(logprobs, dict) else logprobs
            rows = [
                (e["token"], e["logprob"], [t["logprob"] for t in e.get("top_logprobs") or ()])
                for e in entries
            ]
        return tuple(
            Token(clean(text), _finite(own), tuple(sorted(map(_finite, best), reverse=True)[:top]))
            for text, own, best in rows
        )
    except (KeyError, TypeError, AttributeError, ValueError):
        return ()


def before(tokens: tuple[Token, ...], removed: str) -> tuple[Token, ...]:
    """The tokens without those of the text that was `removed` from the reply's end."""
    end = "".join(token.text for token in tokens).rfind(removed)
    starts = accumulate((len(token.text) for token in tokens), initial=0)
    return tuple(token for token, at in zip(tokens, starts, strict=False) if end < 0 or at < end)


def _finite(logprob: float | None) -> float:
    return _LOWEST if logprob is None else max(_LOWEST, float(logprob))
