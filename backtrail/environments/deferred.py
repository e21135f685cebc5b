"""Examples that are built only if they run, so that `--limit` on a large file is quick."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol, Self, TypeVar

from backtrail.problem import Example
from backtrail.support.errors import InputError


class _Record(Protocol):
    @property
    def id(self) -> str: ...


T = TypeVar("T", bound=_Record)


@dataclass
class Deferred(Iterator[Example]):
    """`load` may return this. Iterating over it builds all the examples."""

    ids: Sequence[str]
    build: Callable[[int], Example]
    """From a position in `ids`."""
    check: Callable[[Sequence[int], Sequence[Example]], None] = lambda places, examples: None
    """Warns of what is odd about those that were taken."""
    has_gold: Callable[[int], bool] = lambda place: True
    _built: dict[int, Example] = field(default_factory=dict)

    @classmethod
    def of(cls, records: Iterable[T], build: Callable[[T], Example]) -> Self:
        """From records that have their example's `id`."""
        listed = list(records)
        return cls([record.id for record in listed], lambda place: build(listed[place]))

    @classmethod
    def wrapping(cls, examples: Iterable[Example]) -> "Deferred":
        return examples if isinstance(examples, Deferred) else cls.of(examples, lambda each: each)

    def __next__(self) -> Example:
        return next(self._all)

    @cached_property
    def _all(self) -> Iterator[Example]:
        return iter(self.take(range(len(self.ids))))

    def take(self, places: Sequence[int]) -> list[Example]:
        examples = list(map(self._at, places))
        self.check(places, examples)
        return examples

    def from_the_top(self) -> Iterator[Example]:
        """Those that might serve as worked examples, each built when it is reached."""
        for place in filter(self.has_gold, range(len(self.ids))):
            with suppress(InputError):  # Only a row that runs is refused.
                yield self._at(place)

    def _at(self, place: int) -> Example:
        if place not in self._built:
            self._built[place] = self.build(place)
        return self._built[place]
