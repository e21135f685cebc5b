"""Logs go to standard error, unless the calling program has configured structlog."""

import logging
import os
import sys
from typing import Any

import structlog

from backtrail.support.safe import for_terminal
from backtrail.support.streams import forgiving


def configure() -> None:
    """`BACKTRAIL_LOG=debug` also logs each retry."""
    if not structlog.is_configured():
        wanted = os.environ.get("BACKTRAIL_LOG", "").upper()
        level = logging.getLevelNamesMapping().get(wanted, logging.INFO)
        structlog.configure(
            processors=[_line],
            wrapper_class=structlog.make_filtering_bound_logger(level),
            logger_factory=lambda *_: _StandardError(),
        )


def _line(_: Any, level: str, entry: Any) -> str:
    words = [entry.pop("event"), *(f"{key}={value}" for key, value in entry.items())]
    return for_terminal(("Warning: " if level == "warning" else "") + " ".join(words))


class _StandardError:
    def info(self, line: str) -> None:
        print(f"{line}\n", end="", file=forgiving(sys.stderr), flush=True)

    debug = warning = error = critical = msg = info
