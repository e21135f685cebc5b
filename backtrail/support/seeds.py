"""Hashes and random streams that are the same in every process."""

import hashlib
import json
import random
from collections.abc import Iterable
from json.encoder import encode_basestring_ascii

_ENCODER = json.JSONEncoder(sort_keys=True, default=str, check_circular=False)
_FEW = 6
"""Up to so many items are quicker to join by hand than to set the encoder up for."""


def digest(*parts: object) -> str:
    """A short hash of JSON-like values."""
    encoded = _json(parts).encode()
    return hashlib.sha256(encoded).hexdigest()[:32]


def digests(firsts: Iterable[object], seconds: Iterable[object]) -> list[str]:
    """The `digest` of each pair, several times as quickly, for the rows of a large file."""
    pairs = zip(map(_json, firsts), map(_json, seconds), strict=True)
    return [hashlib.sha256(f"[{a}, {b}]".encode()).hexdigest()[:32] for a, b in pairs]


def _json(value: object) -> str:
    if type(value) is str:
        return encode_basestring_ascii(value)
    if type(value) is tuple and len(value) <= _FEW:
        return f"[{', '.join(map(_json, value))}]"
    return str(value) if type(value) is int else _ENCODER.encode(value)


def seeded(*parts: object) -> random.Random:
    return random.Random(int(digest(*parts), 16))
