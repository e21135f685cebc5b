"""What the server answers at each address under /api/."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Generic, TypeVar

from backtrail.journal.reader import FILE, Journal
from backtrail.journal.recorder import is_running
from backtrail.journal.scan import JournalScan
from backtrail.reports.traces import search
from backtrail.reports.traces.trajectories import strict_json
from backtrail.reports.viewer import content
from backtrail.reports.viewer.comparison import Comparison
from backtrail.support.errors import InputError

T = TypeVar("T")


def _version(folder: Path) -> str:
    """It changes with every write to the journal, which may be to its write-ahead log."""
    marks = []
    for name in (FILE, f"{FILE}-wal"):
        try:
            if (stat := (folder / name).stat()).st_size:
                marks.append(f"{stat.st_mtime_ns}:{stat.st_size}")
        except FileNotFoundError:
            continue
    return " ".join(marks)


class _Latest(Generic[T]):
    """A result that needs the whole run. It is kept until the journal or the argument changes."""

    def __init__(self, folder: Path, compute: Callable[[str], T]) -> None:
        self._folder, self._compute, self._lock = folder, compute, threading.Lock()
        self._kept: tuple[tuple[str, str], T] | None = None

    def __call__(self, argument: str = "") -> T:
        with self._lock:
            state = _version(self._folder), argument
            if self._kept is None or self._kept[0] != state:
                self._kept = state, self._compute(argument)
            return self._kept[1]


class Routes:
    """The journal is opened anew each time: an open reader would keep a run from closing it."""

    def __init__(self, folder: Path) -> None:
        Journal(folder).close()
        self._folder = folder
        self._comparison = _Latest(folder, lambda _: Comparison(folder))
        self._report = _Latest(folder, lambda metric: self._comparison().report(metric))
        self._figures = _Latest(folder, lambda metric: self._comparison().figures(metric))
        self._index = _Latest(folder, self._listed)
        self._search = _Latest(folder, self._found)

    def answer(self, path: str, query: dict[str, str]) -> bytes:
        routes: dict[str, Callable[[], object]] = {
            "/api/overview": self._overview,
            "/api/comparison": lambda: self._report(query.get("metric", "")),
            "/api/figures": lambda: self._figures(query.get("metric", "")),
            "/api/index": self._index,
            "/api/search": lambda: self._search(query.get("text", "")),
            "/api/tree": lambda: self._tree(query),
            "/api/call": lambda: self._call(query.get("key", "")),
        }
        if path not in routes:
            raise InputError("There is nothing at this address.")
        return strict_json(routes[path]())

    def _overview(self) -> dict[str, Any]:
        # In this order, so that a run which has just ended is not said to have stopped early.
        state = {"running": is_running(self._folder), "version": _version(self._folder)}
        with Journal(self._folder) as journal:
            # An exported file is sent to others, so only this has the run's path.
            return content.overview(journal) | state | {"folder": str(self._folder.resolve())}

    def _listed(self, _: str) -> object:
        with JournalScan(self._folder) as journal:
            return content.index(journal)

    def _found(self, text: str) -> object:
        return [
            {"arm": arm, "problem": problem, "repeat": repeat, **hit._asdict()}
            for (arm, problem, repeat), hit in search.hits(self._folder, text).items()
        ]

    def _tree(self, query: dict[str, str]) -> object:
        arm, problem = query.get("arm", ""), query.get("problem", "")
        with Journal(self._folder) as journal:
            for episode in journal.episodes(arm, problem):
                if str(episode.repeat) == query.get("repeat"):
                    return content.tree(journal, episode)
        raise InputError(f"This run has no such episode of {arm} on {problem}.")

    def _call(self, key: str) -> object:
        with Journal(self._folder) as journal:
            return content.call(journal, key)
