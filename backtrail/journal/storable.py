"""Records as JSON that can be read back, whatever a plug-in or a server put into them."""

import dataclasses
import math
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Real
from typing import Any, TypeVar

import structlog
from pydantic import TypeAdapter, ValidationError

from backtrail.support.safe import well_formed

log = structlog.get_logger()

T = TypeVar("T")
_DEEPEST, _MOST_BITS = 40, 1000


def dump(adapter: TypeAdapter[T], record: T) -> bytes:
    """What would not read back is turned into text where text belongs, and is else left out."""
    with suppress(Exception):
        written = adapter.dump_json(record, exclude_defaults=True, warnings=False)
        adapter.validate_json(written)
        return written
    plain, dropped = _plain(record), set[str]()
    while True:
        try:
            mended = adapter.validate_python(plain)
        except ValidationError as error:
            # Last first, so that a removal moves nothing that is still to be mended.
            for fault in reversed(error.errors()):
                dropped.update(_mend(plain, fault["loc"], fault["type"]))
        else:
            break
    if dropped:
        kind = type(record).__name__
        log.warning(f"Part of a {kind} cannot be stored, and is left out: {', '.join(dropped)}.")
    return dump(adapter, mended)  # Again, since a text may have been read as NaN.


def _plain(value: Any, depth: int = 0) -> Any:
    if value is None or isinstance(value, bool):
        return value
    if isinstance(value, int):
        return value if value.bit_length() < _MOST_BITS else None
    if isinstance(value, Real):
        return float(value) if math.isfinite(value) else None
    if depth > _DEEPEST:
        return None
    if dataclasses.is_dataclass(value) and not isinstance(value, type):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    if isinstance(value, Mapping):
        return {well_formed(str(key)): _plain(item, depth + 1) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item, depth + 1) for item in value]
    return well_formed(str(value))


def _mend(plain: Any, where: Sequence[int | str], fault: str) -> list[str]:
    """Mend the value at `where`. If that takes a removal, give the name of what went."""
    holders: list[tuple[Any, Any, Any]] = []
    for step in where:
        holder: Any = plain
        if not isinstance(plain, list if isinstance(step, int) else dict):
            break
        try:
            holders.append((holder, step, plain := holder[step]))
        except LookupError:
            break
    if not holders:
        if fault == "missing":
            raise ValueError(f"A record has no {where[0]} that can be stored.")
        return []
    if fault == "string_type" and len(holders) == len(where):
        holder, step, value = holders[-1]
        holder[step] = str(value)
        return []
    # A place in a list has a meaning, so a list goes whole.
    holder, step, _ = next(each for each in reversed(holders) if isinstance(each[0], dict))
    del holder[step]
    return [str(step)]
