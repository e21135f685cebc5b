"""Standard error may be closed, and a warning must not end a run."""

import io
from contextlib import suppress
from typing import Any, TextIO, cast


def forgiving(stream: TextIO | None) -> TextIO:
    """The stream, but what cannot be written to it is dropped."""
    return cast(TextIO, _Forgiving(stream or io.StringIO()))


class _Forgiving:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream

    def __getattr__(self, name: str) -> Any:
        if name == "buffer":  # Or a library would write past us.
            raise AttributeError(name)
        return getattr(self._stream, name)

    def write(self, text: str) -> int:
        with suppress(OSError, ValueError):
            self._stream.write(text)
        return len(text)

    def flush(self) -> None:
        with suppress(OSError, ValueError):
            self._stream.flush()
