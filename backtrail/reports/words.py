"""How counts, prices and lists are written in a sentence."""

from collections.abc import Sequence


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(items: Sequence[str], most: int | None = None, noun: str = "more arm") -> str:
    if most is not None and len(items) > most + 1:
        items = [*items[:most], counted(len(items) - most, noun)]
    return f"{', '.join(items[:-1])} and {items[-1]}" if len(items) > 1 else "".join(items)


def dollars(value: float | None) -> str:
    if value is None:
        return "unknown"
    if value >= 1 or not value:
        return f"${value:,.2f}"
    return f"${value:.{max(2, 1 - int(f'{value:e}'.partition('e')[2]))}f}"
