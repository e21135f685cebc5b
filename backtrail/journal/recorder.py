"""Write to a run's journal: in groups, off the event loop, and by one process at a time."""

import os
import sqlite3
import zlib
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import filelock
import tomli_w

from backtrail.journal import storable, texts
from backtrail.journal.reader import (
    ARM,
    ATTEMPT,
    ATTEMPTS,
    CALL,
    EPISODE,
    EXPERIMENT,
    FILE,
    FORMAT,
    MANIFEST,
    SCHEMA,
    TRACE,
    Journal,
)
from backtrail.records import Arm, Attempt, Call, Episode, Manifest, Message, Request, Trace
from backtrail.support.batching import Batcher
from backtrail.support.errors import InputError, RunHalted, unknown

Write = tuple[str, Sequence[Any]]
_SETTLE = "DELETE FROM attempts WHERE id = ?"
_LOCK = ".lock"
_PROBE_SECONDS = 0.2
"""`is_running` holds the lock for an instant, which must not be taken for a run."""


def check_vacant(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file, and is never overwritten. --out names a new folder.")
    if (folder / FILE).exists() or (folder / EXPERIMENT).exists():
        raise InputError(
            f"{folder} is taken, and a run is never overwritten. Choose another --out, "
            f"or continue that run with: backtrail resume {folder}"
        )


def create(
    folder: Path, manifest: Manifest, arms: Sequence[Arm], files: Sequence[Path] = ()
) -> None:
    """The journal gets its name only when it is whole, so a crash leaves no half of one."""
    try:
        written = tomli_w.dumps(manifest.experiment)
        "".join([written, *(arm.name for arm in arms)]).encode()
    except UnicodeEncodeError as error:
        near = error.object[max(0, error.start - 30) : error.end + 30]
        raise InputError(f"An option or a path is not valid Unicode: {near!a}.") from None
    except TypeError as error:
        raise InputError(f"An experiment holds only what TOML can: {error}.") from None
    _journal_mode()
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with _lock(folder):
            check_vacant(folder)
            for file in files:
                copy, content = folder / file.name, file.read_bytes()
                if copy.exists() and copy.read_bytes() != content:
                    raise InputError(f"{copy} is in the way. Choose another --out.")
                copy.write_bytes(content)
            draft = folder / f"{FILE}.draft"
            draft.unlink(missing_ok=True)
            with closing(sqlite3.connect(draft)) as db, db:
                db.executescript(f"BEGIN; {SCHEMA}")  # One write to the disk, not one a table.
                db.execute("INSERT INTO manifest VALUES (?)", [_json(MANIFEST, manifest)])
                for statement, values in map(_arm, arms):
                    db.execute(statement, values)
            draft.rename(folder / FILE)
            (folder / EXPERIMENT).write_text(written, encoding="utf-8")
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{folder} cannot be written to: {error}.") from None


def amend(folder: Path, manifest: Manifest, arms: Sequence[Arm], dropped: Collection[str]) -> None:
    """Replace a run's experiment and arms, and forget the episodes of the `dropped` arms."""
    try:
        with _lock(folder):
            # A run opens without this file, but not with one that disagrees with its journal.
            (folder / EXPERIMENT).unlink(missing_ok=True)
            with closing(sqlite3.connect(folder / FILE, timeout=30)) as db, db:
                _set_manifest(db, manifest)
                db.execute("DELETE FROM arms")
                for statement, values in map(_arm, arms):
                    db.execute(statement, values)
                db.executemany("DELETE FROM episodes WHERE arm = ?", zip(dropped))
                db.executemany("DELETE FROM traces WHERE arm = ?", zip(dropped))
            (folder / EXPERIMENT).write_text(tomli_w.dumps(manifest.experiment), encoding="utf-8")
    except (OSError, sqlite3.Error) as error:
        raise InputError(f"{folder} cannot be written to: {error}.") from None


def _set_manifest(db: sqlite3.Connection, manifest: Manifest) -> None:
    """This also migrates a journal of format 1, whose manifest has been given its edition."""
    db.execute("UPDATE manifest SET record = ?", [_json(MANIFEST, manifest)])
    db.execute(ATTEMPTS)
    db.execute(f"PRAGMA user_version = {FORMAT}")


def _journal_mode() -> str:
    """WAL needs shared memory, which a network file system does not give."""
    mode = os.environ.get("BACKTRAIL_JOURNAL_MODE", "").strip().lower() or "wal"
    if mode not in {"wal", "delete"}:
        raise unknown("BACKTRAIL_JOURNAL_MODE", mode, ["wal", "delete"])
    return mode


def is_running(folder: Path) -> bool | None:
    """Whether a process is writing to the run. None if its lock is not ours to try."""
    if not (folder / _LOCK).exists():
        return False
    try:
        with filelock.FileLock(folder / _LOCK).acquire(timeout=_PROBE_SECONDS):
            return False
    except filelock.Timeout:
        return True
    except OSError:
        return None


def _lock(folder: Path) -> "filelock.AcquireReturnProxy[Any]":
    try:
        return filelock.FileLock(folder / _LOCK, thread_local=False).acquire(timeout=_PROBE_SECONDS)
    except filelock.Timeout:
        raise InputError(f"Another process is running {folder}. Wait for it, or stop it.") from None


class Recorder:
    """An async context. What it has awaited survives the death of the process."""

    def __init__(self, folder: Path) -> None:
        self._folder, self._texts = folder, texts.TextWriter()
        self._unwritten: dict[str, list[Sequence[Any]]] = {}
        self._batcher: Batcher[Iterable[Write], Exception | None] = Batcher(
            self._commit, linger=_linger
        )

    async def __aenter__(self) -> Self:
        mode = _journal_mode()
        try:
            self._lock = _lock(self._folder).lock
            self._db = sqlite3.connect(self._folder / FILE, timeout=30, check_same_thread=False)
            safety = "NORMAL" if mode == "wal" else "FULL"
            self._db.executescript(f"PRAGMA journal_mode = {mode}; PRAGMA synchronous = {safety};")
        except (OSError, sqlite3.Error) as error:
            raise InputError(f"{self._folder} cannot be written to: {error}.") from None
        self.journal = Journal(self._folder)
        self._outdated = self.journal.format < FORMAT
        if not self._outdated:
            self._db.execute(ATTEMPTS)
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._batcher.close(finish=True)
        self.journal.close()
        # At rest it is a single file, which opens in a read-only folder. A viewer may prevent that.
        with closing(self._db), suppress(sqlite3.Error):
            self._db.executescript("PRAGMA busy_timeout = 0; PRAGMA journal_mode = DELETE;")
        self._lock.release()

    def find(self, key: str, request: Request | None = None) -> Call | None:
        return self.journal.find(key, request)

    async def record(self, call: Call, attempt: Attempt | None = None) -> None:
        def writes() -> Iterator[Write]:
            request = call.request
            messages = tuple([Message(role, self._text(text)) for role, text in request.messages])
            record = _json(CALL, replace(call, request=replace(request, messages=messages)))
            yield "INSERT OR REPLACE INTO calls VALUES (?, ?)", (call.key, record)
            if attempt:
                yield _SETTLE, (attempt.id,)

        await self._write(writes())

    async def note(self, attempt: Attempt) -> None:
        write: Write = _SETTLE, (attempt.id,)
        if attempt.usage.calls:
            record = ATTEMPT.dump_json(attempt, exclude_defaults=True).decode()
            write = "INSERT OR REPLACE INTO attempts VALUES (?, ?)", (attempt.id, record)
        await self._write([write])

    async def set_manifest(self, manifest: Manifest) -> None:
        self.journal.manifest = manifest
        await self._write([("UPDATE manifest SET record = ?", [_json(MANIFEST, manifest)])])

    async def drop_arm(self, name: str) -> None:
        """Forget an arm and its episodes. Their calls stay."""
        tables = {"arms": "name", "episodes": "arm", "traces": "arm"}
        await self._write((f"DELETE FROM {t} WHERE {c} = ?", [name]) for t, c in tables.items())

    async def add_arm(self, arm: Arm) -> None:
        await self._write([_arm(arm)])

    async def replan(self, arms: Sequence[Arm], problems: int) -> None:
        """Replace these arms' records, and forget their episodes past so many problems.

        There are such episodes only if new grades stop an arm sooner. Their calls stay.
        """
        past = "SELECT arm, problem, repeat FROM episodes WHERE arm = ? AND position >= ?"
        forget = [
            f"DELETE FROM {table} WHERE (arm, problem, repeat) IN ({past})"
            for table in ("traces", "episodes")
        ]
        update = "UPDATE arms SET record = ? WHERE name = ?"
        writes: list[Write] = [(update, (_json(ARM, arm), arm.name)) for arm in arms]
        writes += [(statement, (arm.name, problems)) for statement in forget for arm in arms]
        await self._write(writes)

    async def add_episode(self, episode: Episode, trace: Trace, position: int) -> None:
        """`position` is the problem's place in the data."""

        def writes() -> Iterator[Write]:
            tree = zlib.compress(
                storable.dump(TRACE, replace(trace, task=self._text(trace.task))), 1
            )
            which = (episode.arm, episode.problem, episode.repeat)
            summary = (*which, position, episode.outcome, _json(EPISODE, episode))
            yield "INSERT OR REPLACE INTO traces VALUES (?, ?, ?, ?)", (*which, tree)
            yield "INSERT OR REPLACE INTO episodes VALUES (?, ?, ?, ?, ?, ?)", summary

        await self._write(writes())

    def _text(self, text: str) -> str:
        return self._texts.store(text, self._unwritten.setdefault(texts.INSERT, []).append)

    async def _write(self, writes: Iterable[Write]) -> None:
        """A generator runs on the writing thread, where records in a row take less CPU."""
        if error := await self._batcher.submit(writes):
            raise error

    def _commit(self, groups: list[Iterable[Write]]) -> list[Exception | None]:
        """What fails is tried again with the next group, which may name the same texts."""
        errors: list[Exception | None] = [None] * len(groups)
        for place, writes in enumerate(groups):
            try:
                for statement, values in writes:
                    self._unwritten.setdefault(statement, []).append(values)
            except Exception as error:  # The others are written all the same.
                errors[place] = error
        try:
            with self._db:
                if self._outdated:  # Only now, so that a run which gains nothing stays as it was.
                    _set_manifest(self._db, self.journal.manifest)
                # An attempt may be noted and settled in one group.
                for statement in sorted(self._unwritten, key=_SETTLE.__eq__):
                    self._db.executemany(statement, self._unwritten[statement])
        except sqlite3.Error as error:
            said = f"{self._folder / FILE} cannot be written to ({error}). The disk may be full."
            raise RunHalted(said) from None
        self._unwritten.clear()
        self._outdated = False
        return errors


def _linger(last: int) -> float:
    """A commit costs far more than a row does, so the busier the run, the longer a group waits."""
    return min(0.001 * (last - 1), 0.012)


def _json(adapter: Any, record: object) -> str:
    return storable.dump(adapter, record).decode()


def _arm(arm: Arm) -> Write:
    return "INSERT OR IGNORE INTO arms (name, record) VALUES (?, ?)", (arm.name, _json(ARM, arm))
