"""Run, cap, kill, resume, reuse, regrade, mend and move in random order, on a bad server.

    .venv/bin/python benchmarks/mishaps.py [SEEDS] [ROUNDS] [--plain]

A round takes each step once. After every step it checks four rules:

1. What reached the server counts against the cap, and a reply that arrived is recorded.
2. A run is one experiment: its finished episodes all come from one version of the user's code.
3. Diagnosis changes no score, and the journal stays readable.
4. An outage stops the run once.

At the end the report must equal an undisturbed run's. `--plain` leaves out the arms with tools and
judges, and the server's stalls. The model is a script.
"""

import asyncio
import json
import multiprocessing
import os
import random
import re
import signal
import sqlite3
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import Any

from aiohttp import web

import backtrail
from backtrail.records import Episode
from backtrail.testing import Asked, ScriptedServer, completion

PROBLEMS, IN_FLIGHT = 24, 3
PLAIN = ["self-consistency:samples=3", "cot"]
EFFECTS = ["best-of-n:samples=2,judge=checks.py:judge", "verify-all:steps=2", "react"]
GRADERS = {
    "sound": "answer == gold",
    "lenient": "int(answer) >= int(gold)",
    "crashing": "answer == gold if int(answer) != int(gold) + 2 else 1 / 0",
    "odd": "answer == gold if int(answer) != int(gold) + 2 else float('nan')",
}
CHECKS = '''
def grade(answer, gold):
    return {grader}

def judge(answer):
    return int(answer) % 3 / 2, "odd \\ud83d"

def add(a: int, b: int):
    """Add two numbers."""
    return a + b

tools = [add]
'''
Draw = tuple[int, int]
"""A request's seed, and its problem."""


class Server:
    """A reply depends on its request alone; a fault, on the weather and on chance."""

    def __init__(self, rng: random.Random, faults: list[str]) -> None:
        self.scripted, self.rng, self.faults = ScriptedServer(self), rng, faults
        self.weather, self.sent, self.billed = "calm", 0, 0.0
        self.asked: list[Draw] = []
        self.answered: set[Draw] = set()
        self.ever_asked: set[Draw] = set()
        self.on_request: Callable[[], None] = lambda: None

    async def __call__(self, asked: Asked) -> Any:
        self.scripted.requests.clear()
        said = json.dumps(asked.body["messages"])
        number, seed = int(re.findall(r"What is (\d+) \+ 7", said)[0]), asked.body["seed"]
        self.sent += 1
        self.asked.append((seed, number))
        self.ever_asked.add((seed, number))
        self.on_request()
        stormy = self.weather == "stormy" and self.rng.random() < 0.3
        fault = self.rng.choice(self.faults) if stormy else "503" * (self.weather == "outage")
        if fault.isdigit():
            return web.json_response({"error": {"message": "No"}}, status=int(fault))
        if fault == "too long":
            return web.json_response({"error": {"message": "Over the context length"}}, status=400)
        body = self.reply(asked, number, seed)
        self.billed += body["usage"]["total_tokens"] / 1000
        await asyncio.sleep(9 if fault == "stall" else 0.002)
        if fault == "reset" and asked.http.transport:
            asked.http.transport.abort()
        if fault:
            return web.Response(text='{"choices": [{"mess')
        self.answered.add((seed, number))
        return body

    def reply(self, asked: Asked, number: int, seed: int) -> dict[str, Any]:
        if asked.body.get("tools") and asked.body["messages"][-1]["role"] != "tool":
            function = {"name": "add", "arguments": json.dumps({"a": number, "b": 7})}
            calls = [{"id": "1", "type": "function", "function": function}]
            message = {"role": "assistant", "content": "", "tool_calls": calls}
            return completion(asked, "", message=message)
        if "Answer: " in asked.prompt and "erdict" in asked.prompt:
            return completion(asked, f"Verdict: {'sure' if seed % 3 else 'impossible'}")
        return completion(asked, f"Answer: {number + 7 + seed % 5 // 2}")


def resume_quietly(run: Path, cap: str) -> None:
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    backtrail.resume(run, cap=cap)


class Project:
    """A user's folder, and what the rules say of the run that they are working on."""

    def __init__(self, scratch: Path, server: Server, rng: random.Random, *, plain: bool) -> None:
        self.root, self.server, self.rng, self.plain = scratch / "project", server, rng, plain
        self.seen, self.names = Counter[str](), (f"n{number}" for number in range(10**6))
        self.root.mkdir()
        rows = (
            {"id": f"q{n}", "question": f"What is {n} + 7?" + " \ud83d" * (n == 1), "answer": n + 7}
            for n in range(PROBLEMS)
        )
        (self.root / "questions.jsonl").write_text("\n".join(map(json.dumps, rows)))
        self.calm = {"lenient": self.calm_run("lenient"), "sound": self.calm_run("sound")}
        self.cap, self.recorded = dict[str, float](), set[Draw]()
        server.ever_asked.clear()
        self.start(self.root / "mine.toml", [])

    @property
    def run(self) -> Path:
        return self.root / "runs" / self.name

    def calm_run(self, grader: str) -> backtrail.Run:
        self.write_code(grader)
        model = f"{self.server.scripted.model},max_tokens=30,attempts=4,input_price=1e3,"
        model += "output_price=1e3" + ("" if self.plain else ",timeout=3")
        (self.root / "mine.toml").write_text(f"""
            environment = "qa"
            data = "questions.jsonl"
            strategies = {json.dumps(PLAIN if self.plain else PLAIN + EFFECTS)}
            model = "{model}"
            match = "tokens"
            concurrency = {IN_FLIGHT}
            [settings]
            exemplars = 0
            grader = "checks.py:grade"
            {"" if self.plain else 'tools = "checks.py:tools"'}
        """)
        return backtrail.run(self.root / "mine.toml", out=self.root.parent / grader)

    def write_code(self, grader: str) -> None:
        self.grader = grader
        (self.root / "checks.py").write_text(CHECKS.format(grader=GRADERS[grader]))

    def start(self, experiment: Path, reuse: list[Path]) -> None:
        self.name, self.server.sent, self.server.billed = next(self.names), 0, 0.0
        self.cap = {"calls": 4, "usd": 9.0}
        self.act(lambda: backtrail.run(experiment, reuse=reuse, cap=self.cap, out=self.run))

    def raised(self, calls: int) -> str:
        """A cap that leaves room for about so many calls. It names one limit, or both."""
        with closing(sqlite3.connect(self.run / "journal.sqlite")) as db:
            (lost,) = db.execute("SELECT count(*) FROM attempts").fetchone()
        named: dict[str, float] = {"calls": max(self.cap["calls"], self.server.sent) + calls}
        if calls > 99 or self.rng.random() < 0.7:
            named["usd"] = round(max(self.cap["usd"], self.server.billed) + calls / 3 + lost / 9, 2)
        self.cap |= named
        return ",".join(f"{unit}={limit}" for unit, limit in named.items())

    def act(
        self, action: Callable[[], object], weather: str = "calm", *, kills: bool = False
    ) -> str:
        """Take a step, check the rules, and give the reason why the run stopped."""
        server, stopped = self.server, ""
        server.weather, server.asked, server.answered = weather, [], set()
        try:
            action()
        except backtrail.RunHalted as halt:
            stopped = str(halt)
        self.seen["stops at the cap"] += "its cap" in stopped
        assert server.sent <= self.cap["calls"], "more requests than the cap"
        assert server.billed <= self.cap["usd"] + 1e-9, "more dollars than the cap"
        assert self.recorded.isdisjoint(server.asked), "a recorded call was paid for again"
        self.recorded |= recorded_calls(self.run)
        assert kills or server.answered <= self.recorded, "a reply was not recorded"
        self.check_episodes()
        return stopped

    def check_episodes(self) -> None:
        calm = self.calm["lenient" if self.grader == "lenient" else "sound"]
        expected = {(e.arm, e.problem): e for e in calm.episodes()}
        run = backtrail.Run(self.run)
        for episode in run.episodes():
            right = expected.get((episode.arm, episode.problem))
            assert run.trace(episode).nodes
            if right and "grader" in episode.error:
                chosen = (right.answer or {}).get("answer")
                assert chosen == str(int(episode.problem[1:]) + 9), "diagnosis failed an episode"
                self.seen["crashes of the grader"] += 1
            elif right and episode.outcome != "failed" and episode.stop != "too_long":
                assert scored(episode) == scored(right), f"{episode} is not {right}"

    def resume(self, calls: int, weather: str = "calm") -> str:
        cap = self.raised(calls)
        return self.act(lambda: backtrail.resume(self.run, cap=cap), weather)

    # The steps.

    def go_on(self) -> None:
        self.resume(self.stride)

    def storm(self) -> None:
        self.resume(self.stride, "stormy")

    def outage(self) -> None:
        before = set(self.server.ever_asked)
        stopped = self.resume(200, "outage")
        self.seen["stops for an outage"] += "all failed" in stopped
        new = {number for _, number in set(self.server.asked) - before}
        assert len(new) <= 5 + 2 * IN_FLIGHT, "an outage failed one problem after another"
        self.cap["calls"] = self.server.sent
        self.act(lambda: backtrail.resume(self.run, cap={"calls": self.server.sent}))

    def signalled(self, number: int) -> None:
        cap, after = self.raised(self.stride), self.rng.randint(1, 5)
        process = PROCESSES.Process(target=resume_quietly, args=(self.run, cap))

        def on_request() -> None:
            if len(self.server.asked) == after and process.pid:
                os.kill(process.pid, number)

        def action() -> None:
            process.start()
            process.join()
            self.seen[signal.Signals(number).name] += process.exitcode in {-number, 128 + number}
            time.sleep(0.2)  # Its last requests may still be on their way in.

        self.server.on_request = on_request
        self.act(action, kills=number == signal.SIGKILL)
        self.server.on_request = lambda: None

    def kill(self) -> None:
        self.signalled(signal.SIGKILL)

    def terminate(self) -> None:
        self.signalled(signal.SIGTERM)

    def reuse(self) -> None:
        """A new run draws on every earlier one, and the latest of those gets another name."""
        old = self.run
        self.start(old / "experiment.toml", sorted(old.parent.iterdir()))
        old.rename(old.with_name(next(self.names)))
        self.go_on()

    def regrade(self) -> None:
        old, self.name = self.run, next(self.names)
        self.act(lambda: backtrail.regrade(old, out=self.run))
        assert not self.server.asked

    def move(self) -> None:
        self.root = self.root.rename(self.root.with_name(next(self.names)))
        self.go_on()

    def mend(self, grader: str = "") -> None:
        self.write_code(grader or self.rng.choice([g for g in GRADERS if g != self.grader]))
        before = dict(self.cap)
        try:
            self.go_on()
            self.seen["mends adopted"] += 1
        except backtrail.InputError as refusal:
            assert "backtrail regrade" in str(refusal) and not self.server.asked
            self.seen["mends refused"] += 1
            self.cap = before
            self.regrade()
            self.go_on()

    def mend_twice(self) -> None:
        self.mend()
        self.mend("sound")

    def play(self, rounds: int) -> None:
        steps = [self.go_on, self.storm, self.outage, self.kill, self.terminate, self.reuse]
        steps += [self.regrade, self.move, self.mend, self.mend_twice]
        order = [step for _ in range(rounds) for step in self.rng.sample(steps, len(steps))]
        self.stride = max(6, self.calm["sound"].spent.calls // (3 * len(order)))
        for step in order:
            print(step.__name__, file=sys.stderr)
            step()
        self.mend("sound")
        assert not self.resume(10**5)
        run, calm = backtrail.replay(self.run), self.calm["sound"]
        assert list(map(timeless, run.episodes())) == list(map(timeless, calm.episodes()))
        assert report(run) == report(calm), "the report is not that of an undisturbed run"


def scored(episode: Episode) -> object:
    return episode.outcome, episode.answer, episode.metrics, episode.roles


def timeless(episode: Episode) -> Episode:
    calls = {name: replace(work, seconds=0) for name, work in episode.functions.items()}
    return replace(episode, functions=calls)


def report(run: backtrail.Run) -> Any:
    def without_time(fields: dict[str, Any]) -> dict[str, Any]:
        return {name: value for name, value in fields.items() if "seconds" not in name}

    # An arm's settings name the project's folder.
    text = re.sub(r'[^"]*/checks\.py', "checks.py", run.report().render("json"))
    found = json.loads(text, object_hook=without_time)
    return found["arms"], found["comparisons"]


def recorded_calls(run: Path) -> set[Draw]:
    """Read from the file itself, so that the check does not lean on the code under test."""
    query = """
        SELECT json_extract(record, '$.seed'), piece
        FROM calls, json_each(record, '$.request.messages')
        JOIN texts ON name = json_extract(value, '$[1]')
        WHERE json_extract(record, '$.reply.finish') IS NOT 'too_long'
    """
    with closing(sqlite3.connect(run / "journal.sqlite")) as db:
        rows = db.execute(query).fetchall()
    return {(seed, int(n)) for seed, text in rows for n in re.findall(r"What is (\d+) \+ 7", text)}


def mishaps(seed: int, rounds: int, *, plain: bool) -> Counter[str]:
    faults = ["400", "429", "503", "too long", "reset", "garbled", *["stall"] * (not plain)]
    server = Server(random.Random(seed), faults)
    with tempfile.TemporaryDirectory() as scratch, server.scripted:
        project = Project(Path(scratch), server, random.Random(seed), plain=plain)
        project.play(rounds)
    return project.seen


PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload(["backtrail.api", "backtrail.environments.qa.environment"])

if __name__ == "__main__":
    sizes = [int(given) for given in sys.argv[1:] if given != "--plain"]
    seeds, rounds = [*sizes, *(10, 2)[len(sizes) :]]
    seen = sum(
        (mishaps(n, rounds, plain="--plain" in sys.argv) for n in range(seeds)), Counter[str]()
    )
    print(json.dumps(seen, indent=2, sort_keys=True))
