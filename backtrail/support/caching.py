"""A cache that is bounded in bytes, for functions of a text that may be of any length."""

from collections.abc import Callable
from functools import lru_cache, wraps
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])
_LONGEST = 500


def cached_if_short(entries: int) -> Callable[[F], F]:
    """Like `lru_cache`, but a call is not kept if its first argument is a long text."""

    def decorate(function: F) -> F:
        cached = lru_cache(entries)(function)

        @wraps(function)
        def call(text: str, *others: Any, **named: Any) -> Any:
            return (cached if len(text) <= _LONGEST else function)(text, *others, **named)

        return cast(F, call)

    return decorate
