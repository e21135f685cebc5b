"""An exported file's data: compressed blocks, so that the page unpacks only what is looked at."""

import base64
import gzip
from typing import TextIO

from backtrail.reports.traces.trajectories import strict_json

_BLOCK_BYTES = 1 << 20


def write_block(file: TextIO, name: str, json: bytes) -> None:
    """In base64, which no text of a model can break out of."""
    packed = base64.b64encode(gzip.compress(json, 6, mtime=0)).decode()
    file.write(f'<script type="application/gzip" id="{name}">{packed}</script>\n')


class Shelf:
    """A long list, written a block at a time. A block is named after its first item's number."""

    def __init__(self, file: TextIO, name: str) -> None:
        self._file, self._name = file, name
        self._starts: list[int] = []
        self._waiting: list[bytes] = []
        self._count = self._bytes = 0

    def add(self, item: object) -> int:
        """Returns the item's number."""
        self._waiting.append(strict_json(item))
        self._count += 1
        self._bytes += len(self._waiting[-1])
        if self._bytes >= _BLOCK_BYTES:
            self.flush()
        return self._count - 1

    def flush(self) -> list[int]:
        """Returns the number at which each block starts."""
        if self._waiting:
            self._starts.append(self._count - len(self._waiting))
            items = b"[%b]" % b",".join(self._waiting)
            write_block(self._file, f"{self._name}-{self._starts[-1]}", items)
            self._waiting, self._bytes = [], 0
        return self._starts
