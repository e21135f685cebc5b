"""Read all of a journal quickly, and in little memory."""

import zlib
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from pydantic_core import from_json

from backtrail.journal.reader import MAX_TRACE_BYTES, Journal
from backtrail.records import Episode

EpisodeKey = tuple[str, str, int]
"""Arm, problem and repeat."""

_TASK_BYTES = 64
"""A stored trace begins with the name of its task."""
_CACHED_PIECES = 1 << 12
_MAX_PIECES = 1 << 16


def key_of(episode: Episode) -> EpisodeKey:
    return episode.arm, episode.problem, episode.repeat


class TraceTexts(NamedTuple):
    """Where an episode's texts are: its task's name, its calls' keys, and its observations."""

    task: str
    calls: list[str]
    observations: list[str]


class JournalScan(Journal):
    """In its calls and traces, each prompt and task is a name, which `text` can look up.

    Prompts share their beginnings, so read whole they can be many times the journal's size.
    """

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        self.piece = lru_cache(_CACHED_PIECES)(self._piece)

    def _text(self, name: str) -> str:
        return name

    def _piece(self, name: str) -> tuple[str | None, str]:
        """The name of the piece before this one, and this one's text."""
        with self._reading():
            query = "SELECT before, piece FROM texts WHERE name = ?"
            if (row := self._db.execute(query, [name]).fetchone()) is None:
                raise ValueError("a prompt is missing")
            return row[0], str(row[1])

    def chain(self, name: str | None) -> Iterator[str]:
        """The names of a text's pieces, last first."""
        for _ in range(_MAX_PIECES):
            if name is None:
                return
            yield name
            name = self.piece(name)[0]
        with self._reading():
            raise ValueError("a prompt has no beginning")

    def text(self, name: str) -> str:
        return "".join(reversed([self.piece(each)[1] for each in self.chain(name)]))

    def pieces(self) -> Iterator[tuple[str, str | None, str, str]]:
        """Each piece's name, then the name and text of the one before it, then its own text.

        A piece comes after the one before it, since it was written later.
        """
        query = """
            SELECT own.name, own.before, ifnull(previous.piece, ''), own.piece FROM texts AS own
            LEFT JOIN texts AS previous ON previous.name = own.before ORDER BY own.rowid
        """
        with self._reading():
            yield from self._db.execute(query)

    def calls(self) -> Iterator[dict[str, Any]]:
        """Every call as JSON values, without the fields that have their defaults."""
        with self._reading():
            for (record,) in self._db.execute("SELECT CAST(record AS BLOB) FROM calls"):
                yield from_json(record, cache_strings="keys")

    def tasks(self) -> Iterator[tuple[EpisodeKey, str]]:
        """The name of each episode's task."""
        with self._reading():
            for key, record in self._traces():
                yield key, _start_of(_unpacked(record, _TASK_BYTES))["task"]

    def trace_texts(self) -> Iterator[tuple[EpisodeKey, TraceTexts]]:
        """Most of a trace is its nodes, which are parsed only if one has an observation."""
        with self._reading():
            for key, record in self._traces():
                trace = _unpacked(record, MAX_TRACE_BYTES)
                # Inside a JSON string a quote is escaped, so these find keys and never a text.
                uses = from_json(b"{" + trace[trace.rindex(b'"uses":[') :])["uses"]
                nodes = from_json(trace)["nodes"] if b'"observation":' in trace else []
                seen = [node["observation"] for node in nodes if node.get("observation")]
                task = _start_of(trace[:_TASK_BYTES])["task"]
                yield key, TraceTexts(task, [use[0] for use in uses], seen)

    def _traces(self) -> Iterator[tuple[EpisodeKey, bytes]]:
        for row in self._db.execute("SELECT arm, problem, repeat, record FROM traces"):
            yield row[:3], row[3]


_start_of = partial(from_json, allow_partial=True)


def _unpacked(record: bytes, most: int) -> bytes:
    return zlib.decompressobj().decompress(record, most)
