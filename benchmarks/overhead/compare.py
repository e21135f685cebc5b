"""Backtrail's own cost beside that of its peers, as ratios within one run.

    python benchmarks/overhead/compare.py [PART...]

The parts are cpu, growth, limit, memory, profile, rate, help and scale. Without a word it measures
them all. The peers are installed on first use, into .venv/peers or the folder that PEERS names.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
import venv
from collections import Counter
from pathlib import Path
from typing import Any

import server
import work
from sizes import limit, memory

HERE = Path(__file__).parent
PEERS = Path(os.environ.get("PEERS") or Path(sys.prefix, "peers"))
QUIET = {
    "DO_NOT_TRACK": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "HF_HUB_OFFLINE": "1",
}
OURS = ("backtrail", "plain", "capped")
"""The last two only do self-consistency: with a plain `run` method, and with a spending cap."""
CALLS = dict.fromkeys(("aiohttp", *OURS), 12_000) | {
    "langgraph": 1200,
    "dspy": 1200,
    "inspect": 600,
}
"""Fewer for the slow ones, so that each takes some seconds."""
ROUNDS = 3
PARTS = {
    "/aiohttp/": "aiohttp",
    "/langgraph/": "LangGraph",
    "/backtrail/journal/": "the journal",
    "/support/batching": "the journal",
    "/backtrail/models/": "the door, and reading HTTP replies",
    "/agents/caller": "seeds and budgets",
    "/backtrail/agents/": "prompts, search and parsing",
    "/backtrail/search/": "prompts, search and parsing",
    "/backtrail/experiments/": "loading, grading and the report",
    "/backtrail/reports/": "loading, grading and the report",
}


def measure(client: str, task: str, count: int, in_flight: int, url: str) -> dict[str, Any]:
    python = sys.executable if client in OURS else PEERS / "bin/python"
    command = [python, HERE / "clients.py", client, task, str(count), str(in_flight), url]
    patience = 120 + count / 50
    result = subprocess.run(
        command, capture_output=True, text=True, env=os.environ | QUIET, timeout=patience
    )
    if result.returncode:
        sys.exit(f"{client} failed:\n{result.stderr[-2000:]}")
    return dict(json.loads(result.stdout.splitlines()[-1]))


def install_peers() -> None:
    if not PEERS.exists():
        venv.create(PEERS, with_pip=True)
    subprocess.run(
        [PEERS / "bin/pip", "install", "-qr", HERE / "peers.txt"], check=True, capture_output=True
    )


def cpu() -> None:
    install_peers()
    print(f"Client CPU a call, at 64 in flight and 50 ms of latency; the median of {ROUNDS} rounds")
    with server.serving(0.05) as url:
        for task, each in work.CALLS.items():
            costs: dict[str, list[float]] = {
                client: [] for client in CALLS if task != "tree" or client not in OURS[1:]
            }
            for _ in range(ROUNDS):
                for client in costs:
                    found = measure(client, task, CALLS[client] // each, 64, url)
                    costs[client].append(found["cpu"] / found["calls"])
            median = {client: statistics.median(values) for client, values in costs.items()}
            for client, cost in median.items():
                bare, ours = cost / median["aiohttp"], cost / median["backtrail"]
                ratios = f"{bare:6.1f}x aiohttp {ours:6.1f}x Backtrail"
                print(f"  {task:17}{client:10}{cost * 1000:6.2f} ms {ratios}")


def growth() -> None:
    with server.serving(0.0) as url:
        subprocess.run([sys.executable, HERE / "growth.py", url], check=True)


def profile() -> None:
    """Where Backtrail's CPU goes: each sample counts for the innermost part that it is in."""
    install_peers()
    with server.serving(0.05) as url, tempfile.NamedTemporaryFile("r") as samples:
        spy = [
            str(PEERS / "bin/py-spy"),
            *["record", "-f", "raw", "--gil", "-F", "--full-filenames", "-o"],
        ]
        client = [sys.executable, str(HERE / "clients.py"), "backtrail", "self-consistency"]
        subprocess.run(
            [*spy, samples.name, "--", *client, "5000", "64", url], check=True, capture_output=True
        )
        shares: Counter[str] = Counter()
        for line in samples:
            stack, count = line.rsplit(" ", 1)
            if "importlib" not in stack:
                frames = reversed(stack.split(";"))
                parts = (name for frame in frames for mark, name in PARTS.items() if mark in frame)
                shares[next(parts, "the event loop")] += int(count)
    print("Backtrail's CPU in self-consistency")
    for name, count in shares.most_common():
        print(f"  {count / shares.total():4.0%} {name}")


def rate() -> None:
    with server.serving(1.0) as url:
        found = measure("backtrail", "self-consistency", 3000, 500, url)
    share = found["calls"] / found["serving"] / 500
    print(f"500 in flight at 1 s of latency: {share:.1%} of the ideal rate")


def help() -> None:
    def once() -> float:
        began = time.monotonic()
        subprocess.run(
            [Path(sys.prefix, "bin/backtrail"), "--help"], check=True, capture_output=True
        )
        return time.monotonic() - began

    print(f"backtrail --help: {statistics.median(once() for _ in range(9)):.2f} s")


def scale() -> None:
    with server.serving(0.0) as url:
        small, large = (
            measure("backtrail", "self-consistency", n, 64, url) for n in (10_000, 100_000)
        )
    print(
        f"100,000 episodes against 10,000: time {large['wall'] / small['wall']:.1f}x "
        f"({large['wall']:.0f} s), peak memory {large['peak'] / small['peak']:.2f}x "
        f"({large['peak'] / 1024:.0f} MB)"
    )


if __name__ == "__main__":
    parts = {
        part.__name__: part for part in (cpu, growth, limit, memory, profile, rate, help, scale)
    }
    for name in sys.argv[1:] or parts:
        parts[name]()
