"""Time a search of 10,000 episodes, and the export of a run whose prompts are 100 KB long.

    python benchmarks/viewer_search.py

Times are CPU seconds, with those of the page's process in Chromium. Exit status 1 means that a
search took well over a second, or that long prompts made an export twice as slow or as large in
memory.
"""

import asyncio
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from playwright.sync_api import Browser, sync_playwright

import backtrail
from backtrail.environments.crosswords.environment import Crosswords
from backtrail.journal.recorder import Recorder, create
from backtrail.records import Call, Episode, Message, Trace, Use
from backtrail.reports.viewer.bundle import write_bundle
from backtrail.reports.viewer.server import Viewer
from backtrail.testing import ScriptedServer, SimulatedModel

EPISODES, LONG_CALLS, ABOUT_A_SECOND = 10_000, 2_500, 1.5
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
TEXTS = {"in one problem": "case 1234 ", "in every episode": "Blank", "nowhere": "zebra crossing"}
MEASURE = """
import resource, subprocess, sys
subprocess.run(sys.argv[1:], stderr=subprocess.DEVNULL, check=True)
print(*resource.getrusage(resource.RUSAGE_CHILDREN)[:3])
"""
"""A small process starts the command, since a child's peak memory begins at its parent's."""
Played = tuple[Episode, Trace, list[Call]]


def small_run(folder: Path) -> backtrail.Run:
    strategies = ["zero-shot", "cot", "self-consistency:samples=4", "greedy"]
    with ScriptedServer(SimulatedModel(Crosswords().generate(0, 10))) as server:
        options = {"model": server.model, "limit": 10, "out": folder, "progress": False}
        return backtrail.run("crosswords", strategies=strategies, **options)


def copied(played: Played, number: int, shared: str) -> Played:
    """The episode on a new problem. Its question and prompts begin with `shared`, then differ."""
    episode, trace, calls = played
    mark, own = f"{shared}Case {number} ", []
    for call in calls:
        *earlier, last = call.request.messages
        request = replace(call.request, messages=(*earlier, Message("user", mark + last.content)))
        own.append(replace(call, key=f"{call.key}{number}", request=request))
    uses = [Use(call.key, use.role) for call, use in zip(own, trace.uses, strict=True)]
    trace = replace(trace, task=mark + trace.task, uses=uses)
    return replace(episode, problem=f"p{number}"), trace, own


async def enlarge(
    small: backtrail.Run, names: Iterable[str], problems: int, folder: Path, shared: str = ""
) -> None:
    arms = [replace(arm, planned=problems) for arm in small.arms if arm.name in names]
    create(folder, small.manifest, arms)
    async with Recorder(folder) as recorder:
        for arm in arms:
            played = [(e, small.trace(e), small.calls(e)) for e in small.episodes(arm.name)]
            for start in range(0, problems, 100):
                writes = []
                for number in range(start, start + 100):
                    episode, trace, calls = copied(played[number % len(played)], number, shared)
                    writes += map(recorder.record, calls)
                    writes.append(recorder.add_episode(episode, trace, number))
                await asyncio.gather(*writes)


def in_python(run: backtrail.Run, text: str) -> tuple[float, int]:
    began = time.process_time()
    found = len(run.grep(text))
    return time.process_time() - began, found


def in_page(browser: Browser, address: str) -> list[tuple[float, int]]:
    """From typing each text to its drawn list. The server is a thread of this process."""
    page, results = browser.new_page(), []
    session = page.context.new_cdp_session(page)
    session.send("Performance.enable")

    def spent() -> float:
        metrics = session.send("Performance.getMetrics")["metrics"]
        return time.process_time() + next(m["value"] for m in metrics if m["name"] == "ProcessTime")

    page.set_default_timeout(300_000)
    page.goto(f"{address}#/episodes")
    page.wait_for_selector(".episodes")
    for text in TEXTS.values():
        began = spent()
        page.get_by_label("Search").fill(text)
        page.wait_for_function(
            "() => document.querySelector('.card[aria-busy=false]')", polling=200
        )
        seconds, said = spent() - began, page.locator(".pager strong").all_text_contents()
        results.append((seconds, int(said[0].split()[0].replace(",", "")) if said else 0))
    page.close()
    return results


def searches(small: backtrail.Run, folder: Path) -> bool:
    names, large, file = [arm.name for arm in small.arms], folder / "large", folder / "large.html"
    asyncio.run(enlarge(small, names, EPISODES // len(names), large))
    run = backtrail.Run(large)
    print(
        f"{EPISODES:,} episodes, {run.spent.calls:,} calls, {megabytes(large / 'journal.sqlite')}"
    )
    write_bundle(large, file)
    found = {"Python": [in_python(run, text) for text in TEXTS.values()]}
    with Viewer(large, 0) as viewer, sync_playwright() as driver:
        threading.Thread(target=viewer.serve_forever, daemon=True).start()
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        found["Served"] = in_page(browser, viewer.url)
        found["Exported"] = in_page(browser, file.as_uri())
        viewer.shutdown()
    print(f"{'CPU seconds':<12}" + "".join(f"{name:>18}" for name in TEXTS))
    for way, results in found.items():
        assert [count for _, count in results] == [len(names), EPISODES, 0], (way, results)
        print(f"{way:<12}" + "".join(f"{seconds:18.2f}" for seconds, _ in results), flush=True)
    return all(statistics.median(s for s, _ in own) <= ABOUT_A_SECOND for own in found.values())


def exports(small: backtrail.Run, folder: Path) -> bool:
    words, costs = small.trace(small.episodes()[0]).task.split(), []
    for size in (1_000, 100_000):
        run, file = folder / f"prompts-{size}", folder / f"prompts-{size}.html"
        shared = " ".join(random.Random(0).choices(words, k=size))[:size] + "\n"
        asyncio.run(enlarge(small, ["cot"], LONG_CALLS, run, shared))
        command = [sys.executable, "-m", "backtrail", "view", str(run), "--export", str(file)]
        said = subprocess.check_output([sys.executable, "-c", MEASURE, *command])
        user, system, peak = map(float, said.split())
        costs.append((user + system, peak / 1024))
        print(
            f"Export of {LONG_CALLS:,} calls that share {size // 1000} KB: {costs[-1][0]:.1f} s, "
            f"{costs[-1][1]:.0f} MB at its peak, from a journal of "
            f"{megabytes(run / 'journal.sqlite')} to a file of {megabytes(file)}",
            flush=True,
        )
    return all(long < 2 * short for short, long in zip(*costs, strict=True))


def megabytes(path: Path) -> str:
    return f"{path.stat().st_size / 1e6:.1f} MB"


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        small = small_run(Path(scratch) / "small")
        met = [exports(small, Path(scratch)), searches(small, Path(scratch))]
        sys.exit(not all(met))
