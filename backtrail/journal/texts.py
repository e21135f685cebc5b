"""Prompts in the journal. Whatever beginning they share is stored once.

A text is a chain of pieces, and each is named by the hash of all the text up to its end. So the
prompts of a long search, each a step longer than the last, take room in proportion to its steps.
"""

import hashlib
import sqlite3
from collections.abc import Callable

PIECE = 1024
INSERT = "INSERT OR IGNORE INTO texts VALUES (?, ?, ?)"
_REMEMBERED, _REMEMBERED_LENGTH = 1 << 12, 1 << 22
_MAX_PIECES = 1 << 16

Piece = tuple[str, str | None, str]
"""Its name, the name of the piece before it, and its text."""


class TextWriter:
    """Remembers the latest texts, so that samples and worked examples are hashed once."""

    def __init__(self) -> None:
        self._names: dict[str, str] = {}
        self._length = 0

    def store(self, text: str, write: Callable[[Piece], None]) -> str:
        """The text's name. Its pieces go to `write`, unless they went there lately."""
        if name := self._names.pop(text, None):
            self._names[text] = name
            return name
        running = hashlib.sha256()
        for start in range(0, len(text) or 1, PIECE):
            encoded = text[start : start + PIECE].encode(errors="replace")  # Lone surrogates.
            running.update(encoded)
            before, name = name, running.hexdigest()[:24]
            write((name, before, encoded.decode()))
        assert name
        self._names[text], self._length = name, self._length + len(text)
        while len(self._names) > _REMEMBERED or self._length > _REMEMBERED_LENGTH:
            del self._names[oldest := next(iter(self._names))]
            self._length -= len(oldest)
        return name


def read_text(db: sqlite3.Connection, name: str | None) -> str:
    pieces: list[str] = []
    while name is not None:
        rows = db.execute("SELECT before, piece FROM texts WHERE name = ?", [name]).fetchall()
        if not rows or len(pieces) > _MAX_PIECES:
            raise ValueError("a prompt is missing")
        name, piece = rows[0]
        pieces.append(str(piece))
    return "".join(reversed(pieces))
