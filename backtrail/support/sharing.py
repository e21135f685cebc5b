"""Share work among the swept settings of one experiment, such as the reading of its data."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, TypeVar, cast

T = TypeVar("T")
_RESULTS: ContextVar[list[tuple[object, Any]]] = ContextVar("shared results")


@contextmanager
def sharing() -> Iterator[None]:
    """Nothing outlives the block, since a file may change between two experiments."""
    token = _RESULTS.set([])
    try:
        yield
    finally:
        _RESULTS.reset(token)


def shared(function: Callable[..., T], *arguments: object) -> T:
    """Its result. Within `sharing`, that is worked out once for equal arguments."""
    results, call = _RESULTS.get([]), (function, arguments)
    for known, result in results:
        if known == call:
            return cast(T, result)
    results.append((call, result := function(*arguments)))
    return result


def shared_list(read: Callable[[Path], Iterable[T]], path: Path) -> list[T]:
    return shared(_listed, read, path)


def _listed(read: Callable[[Path], Iterable[T]], path: Path) -> list[T]:
    return list(read(path))
