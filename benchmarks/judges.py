"""How long 64 judgings of half a second take, against what their concurrency allows.

python -m benchmarks.judges
"""

import asyncio
import math
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import backtrail
from backtrail.search.controllers.best_of_n import BestOfN
from backtrail.testing import ScriptedServer

JUDGINGS, SECONDS, MOST = 64, 0.5, 1.3
ROWS = [{"question": f"What is {n} + 0?", "answer": str(n)} for n in range(JUDGINGS)]
calls: list[str] = []


def instant(question: str) -> float:
    return 0.5


def plain(question: str) -> float:
    calls.append(question)
    time.sleep(SECONDS)
    return 0.5


async def awaited(question: str) -> float:
    calls.append(question)
    await asyncio.sleep(SECONDS)
    return 0.5


def timed(judge: Callable[..., Any], concurrency: int, model: str) -> tuple[float, int]:
    """The seconds of a run, and how many judgings its replay then runs."""
    strategy = BestOfN(samples=1, judge=judge)
    with tempfile.TemporaryDirectory() as folder:
        started = time.perf_counter()
        run = backtrail.run(
            "qa",
            data=ROWS,
            strategies=strategy,
            model=model,
            concurrency=concurrency,
            out=Path(folder, "run"),
            progress=False,
        )
        seconds = time.perf_counter() - started
        calls.clear()
        backtrail.replay(run, strategies=strategy)
    return seconds, len(calls)


def main() -> int:
    missed = False
    with ScriptedServer(lambda asked: "Answer: 0") as server:
        timed(instant, 32, server.model)  # Imports.
        print("judge    concurrency  ideal  added to a run  ratio  run again by replay")
        for judge in (plain, awaited):
            for concurrency in (8, 32, 64):
                base, _ = timed(instant, concurrency, server.model)
                seconds, again = timed(judge, concurrency, server.model)
                ideal, added = math.ceil(JUDGINGS / concurrency) * SECONDS, seconds - base
                print(
                    f"{judge.__name__:8} {concurrency:11} {ideal:5.1f}s {added:14.2f}s "
                    f"{added / ideal:6.2f} {again:20}"
                )
                missed |= added / ideal > MOST or again > 0
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
