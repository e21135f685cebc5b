"""The progress bar, on standard error."""

import sys
import time
from typing import Self

import structlog
from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn

from backtrail.models.budget import Cap
from backtrail.records import Episode
from backtrail.support.streams import forgiving

log = structlog.get_logger()

_LOG_EVERY = 30
_FAILURES_LOGGED = 3


class ProgressBar:
    """Where there is no terminal to draw on, it logs a line now and then."""

    def __init__(self, cap: Cap, *, shown: bool) -> None:
        self._cap, self._failed, self._logged = cap, 0, time.monotonic()
        console = Console(stderr=True, file=forgiving(sys.stderr))
        drawn = console.is_terminal or console.is_jupyter
        self._logs = shown and not drawn
        self._bar = Progress(
            BarColumn(),
            MofNCompleteColumn(),
            "episodes",
            TimeRemainingColumn(elapsed_when_finished=True),
            "{task.description}",
            console=console,
            disable=not (shown and drawn),
            redirect_stdout=False,
            refresh_per_second=4,
        )
        self._task = self._bar.add_task("", total=0)

    def __enter__(self) -> Self:
        self._bar.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bar.disable:
            self._bar.stop()

    def expect(self, episodes: int) -> None:
        self._bar.update(self._task, total=(self._bar.tasks[0].total or 0) + episodes)

    def advance(self, episode: Episode | None = None) -> None:
        if episode and episode.outcome == "failed":
            self._failed += 1
            if self._failed <= _FAILURES_LOGGED:
                log.warning(f"{episode.arm} failed on {episode.problem}: {episode.error}")
        spent, task = self._cap.spent, self._bar.tasks[0]
        cost = "cost unknown" if spent.usd is None else f"${spent.usd:.2f}"
        failed = f", {self._failed} failed" if self._failed else ""
        status = f"{spent.calls:,} calls, {spent.tokens:,} tokens, {cost}{failed}"
        self._bar.update(self._task, completed=task.completed + 1, description=status)
        if self._logs and time.monotonic() - self._logged > _LOG_EVERY:
            self._logged = time.monotonic()
            log.info(f"{task.completed:.0f} of {task.total:.0f} episodes, {status}")
