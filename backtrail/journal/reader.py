"""The journal: one SQLite file that holds all of a run. This module reads it."""

import json
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from pydantic import TypeAdapter

from backtrail.journal.texts import read_text
from backtrail.records import (
    FUNCTIONS,
    Arm,
    Attempt,
    Call,
    Episode,
    Manifest,
    Message,
    Request,
    Trace,
    Usage,
)
from backtrail.support.errors import InputError

FILE, EXPERIMENT = "journal.sqlite", "experiment.toml"
FORMAT = 2
APPLICATION = 0x42_54_52_4C
ATTEMPTS = "CREATE TABLE IF NOT EXISTS attempts (id TEXT PRIMARY KEY, record TEXT NOT NULL)"
SCHEMA = f"""
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT};
CREATE TABLE manifest (record TEXT NOT NULL);
CREATE TABLE arms (position INTEGER PRIMARY KEY, name TEXT UNIQUE NOT NULL, record TEXT NOT NULL);
CREATE TABLE texts (name TEXT PRIMARY KEY, before TEXT, piece TEXT NOT NULL);
CREATE TABLE calls (key TEXT PRIMARY KEY, record TEXT NOT NULL);
{ATTEMPTS};
CREATE TABLE episodes (
    arm TEXT NOT NULL, problem TEXT NOT NULL, repeat INTEGER NOT NULL,
    position INTEGER NOT NULL, outcome TEXT NOT NULL, record TEXT NOT NULL,
    PRIMARY KEY (arm, problem, repeat)
);
CREATE TABLE traces (
    arm TEXT NOT NULL, problem TEXT NOT NULL, repeat INTEGER NOT NULL, record BLOB NOT NULL,
    PRIMARY KEY (arm, problem, repeat)
);
"""
MANIFEST, ARM, CALL = TypeAdapter(Manifest), TypeAdapter(Arm), TypeAdapter(Call)
EPISODE, TRACE, ATTEMPT = TypeAdapter(Episode), TypeAdapter(Trace), TypeAdapter(Attempt)
_BY_MODEL = f"coalesce(json_extract(record, '$.request.kind'), '') NOT IN {FUNCTIONS}"
MAX_TRACE_BYTES = 1 << 30


class Journal:
    """Records are JSON. Prompts stand once in `texts`, and a record names them by hash."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.path = folder, folder / FILE
        if not self.path.is_file():
            raise InputError(f"{folder} is not a run: it has no {FILE}.")
        with self._reading():
            # Only a writer can roll back what a kill left of a commit that had no WAL.
            mode = "rw" if self.path.with_name(f"{FILE}-journal").exists() else "ro"
            uri = f"{self.path.resolve().as_uri()}?mode={mode}"
            self._db = sqlite3.connect(uri, uri=True, timeout=30, check_same_thread=False)
            self._db.execute("PRAGMA trusted_schema = OFF")
            if self._one("PRAGMA application_id") != APPLICATION:
                raise InputError(f"{self.path} is not a Backtrail journal.")
            if (found := self._one("PRAGMA user_version")) > FORMAT:
                raise InputError(
                    f"{self.path} has format {found}, and this Backtrail reads up to {FORMAT}. "
                    "Upgrade it."
                )
            self.manifest = MANIFEST.validate_json(self._one("SELECT record FROM manifest"))
            self.format: int = found
            # Format 1 has the same tables. Its records only lack fields, and its edition is 1.
            if found == 1:
                self.manifest.experiment["edition"] = 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._db.close()

    def arms(self) -> list[Arm]:
        with self._reading():
            rows = self._db.execute("SELECT record FROM arms ORDER BY position")
            return [ARM.validate_json(record) for (record,) in rows]

    def episodes(self, arm: str | None = None, problem: str | None = None) -> Iterator[Episode]:
        """By arm, then in the order of the data."""
        names = [arm] if arm is not None else [each.name for each in self.arms()]
        narrow = "" if problem is None else "AND problem = :problem"
        query = f"SELECT record FROM episodes WHERE arm = :arm {narrow} ORDER BY position, repeat"
        with self._reading():
            for name in names:
                for (record,) in self._db.execute(query, {"arm": name, "problem": problem}):
                    yield EPISODE.validate_json(record)

    def ended(self, arm: str) -> list[tuple[str, int, int]]:
        """Each problem that the arm has episodes on: its id, its position, and how many."""
        query = "SELECT problem, min(position), count(*) FROM episodes WHERE arm = ? GROUP BY 1"
        with self._reading():
            return self._db.execute(query, [arm]).fetchall()

    def outcomes(self) -> dict[str, int]:
        with self._reading():
            return dict(self._db.execute("SELECT outcome, count(*) FROM episodes GROUP BY outcome"))

    def finished(self, arm: str, problem: str, repeat: int) -> bool:
        """A failed episode counts as unfinished, so that resuming tries it again."""
        return self.outcome(arm, problem, repeat) not in {None, "failed"}

    def outcome(self, arm: str, problem: str, repeat: int) -> str | None:
        query = "SELECT outcome FROM episodes WHERE arm = ? AND problem = ? AND repeat = ?"
        with self._reading():
            found: str | None = self._one(query, arm, problem, repeat)
            return found

    def trace(self, arm: str, problem: str, repeat: int = 0) -> Trace:
        query = "SELECT record FROM traces WHERE arm = ? AND problem = ? AND repeat = ?"
        with self._reading():
            if (record := self._one(query, arm, problem, repeat)) is None:
                raise InputError(f"{self.folder} has no episode of {arm!r} on {problem!r}.")
            trace = TRACE.validate_json(zlib.decompressobj().decompress(record, MAX_TRACE_BYTES))
            trace.task = self._text(trace.task)
            return trace

    def find(self, key: str, request: Request | None = None) -> Call | None:
        """Pass `request` if you have it, to skip loading it from the database."""
        with self._reading():
            if (record := self._one("SELECT record FROM calls WHERE key = ?", key)) is None:
                return None
            call = CALL.validate_json(record)
            if request:
                return replace(call, request=request)
            messages = tuple(
                Message(role, self._text(text)) for role, text in call.request.messages
            )
            return replace(call, request=replace(call.request, messages=messages))

    def any_key(self) -> str:
        """That of one call, or nothing."""
        with self._reading():
            return self._one("SELECT key FROM calls ORDER BY rowid LIMIT 1") or ""

    def spent(self) -> Usage:
        """What this run really paid for: each call once, and none that it reused."""
        query = f"""
            SELECT count(*), total(json_extract(record, '$.reply.input_tokens')),
                total(json_extract(record, '$.reply.output_tokens')),
                total(json_extract(record, '$.usd')), count(json_extract(record, '$.usd'))
            FROM calls WHERE json_extract(record, '$.reused') IS NULL AND {_BY_MODEL}
        """
        with self._reading():
            calls, sent, written, usd, priced = self._db.execute(query).fetchone()
            return Usage(calls, int(sent), int(written), usd if priced == calls else None)

    def attempts(self) -> list[Attempt]:
        """The requests that count against the cap, though they have no call."""
        with self._reading():
            if not self._one("SELECT 1 FROM sqlite_master WHERE name = 'attempts'"):
                return []
            rows = self._db.execute("SELECT record FROM attempts")
            return [ATTEMPT.validate_json(record) for (record,) in rows]

    def overruns(self) -> dict[str, Usage]:
        """For each model, the most by which a call cost more than its request could."""
        parts = ("input_tokens", "output_tokens", "usd")
        most = ", ".join(f"max(ifnull(json_extract(record, '$.overrun.{p}'), 0))" for p in parts)
        query = f"""
            SELECT json_extract(record, '$.model'), {most} FROM calls
            WHERE instr(record, '"overrun":') GROUP BY 1
        """
        with self._reading():
            return {model: Usage(0, *parts) for model, *parts in self._db.execute(query)}

    def met_too_long(self) -> set[tuple[str, str, int]]:
        """The episodes in which a prompt did not fit."""
        query = "SELECT key FROM calls WHERE json_extract(record, '$.reply.finish') = 'too_long'"
        with self._reading():
            keys = {key for (key,) in self._db.execute(query)}
            keys |= {attempt.key for attempt in self.attempts() if attempt.fate == "too_long"}
            rows = self._db.execute("SELECT arm, problem, repeat FROM traces").fetchall()
        return {
            row for row in rows if keys and any(use.key in keys for use in self.trace(*row).uses)
        }

    def service(self) -> list[dict[str, Any]]:
        """How the calls were served, counted for each distinct way."""
        fields = {
            "model": "$.model",
            "served_by": "$.reply.served_by",
            "method": "$.reply.method",
            "adapted": "$.reply.adapted",
            "estimated": "$.reply.estimated",
        }
        columns = ", ".join(f"json_extract(record, '{path}')" for path in fields.values())
        retries = "total(json_extract(record, '$.retries'))"
        query = f"SELECT {columns}, count(*), {retries} FROM calls WHERE {_BY_MODEL}"
        query += " GROUP BY 1, 2, 3, 4, 5"
        with self._reading():
            names = [*fields, "calls", "retries"]
            rows = [dict(zip(names, row, strict=True)) for row in self._db.execute(query)]
            return [row | {"adapted": json.loads(row["adapted"] or "[]")} for row in rows]

    def _text(self, name: str) -> str:
        return read_text(self._db, name)

    def _one(self, query: str, *values: object) -> Any:
        rows = self._db.execute(query, values).fetchall()
        return rows[0][0] if rows else None

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except (sqlite3.Error, ValueError, zlib.error) as error:
            reason = str(error).partition("\n")[0]
            raise InputError(f"{self.path} is damaged, or cannot be read: {reason}.") from None
