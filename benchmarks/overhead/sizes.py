"""What large inputs cost the whole command: many rows, long prompts and long replies."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import endless
import server

ROUNDS = 3
ASKED = "A shop sells pens and paper, and keeps a careful list of every sale that it makes. " * 2


class Cost(NamedTuple):
    cpu: float
    megabytes: float


def command(*words: object) -> Cost:
    with tempfile.TemporaryFile("w+") as said:
        arguments = [sys.executable, "-m", "backtrail", *map(str, words)]
        process = subprocess.Popen(arguments, stdout=said, stderr=said)
        _, status, used = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if process.returncode:
            said.seek(0)
            sys.exit(f"{words} failed:\n{said.read()[-2000:]}")
    return Cost(used.ru_utime + used.ru_stime, used.ru_maxrss / 1024)


def written(file: Path, count: int, row: Callable[[int], dict[str, Any]]) -> Path:
    with file.open("w") as lines:
        lines.writelines(f"{json.dumps(row(number))}\n" for number in range(count))
    return file


def open_question(number: int) -> dict[str, Any]:
    return {"question": f"{ASKED}What is {number} + 7?", "answer": str(number + 7)}


def with_choices(number: int) -> dict[str, Any]:
    choices = [f"{number + added} pens" for added in range(5, 9)]
    return open_question(number) | {"choices": choices, "answer": "C"}


def limit() -> None:
    cases = {
        "open questions": (open_question, []),
        "the same, with four swept settings": (open_question, ["--set", "exemplars=0|1|2|3"]),
        "questions with choices": (with_choices, []),
    }
    print(f"--limit 10 of 100,000 rows, against 10 of 100; the median of {ROUNDS} rounds")
    with server.serving(0) as url, tempfile.TemporaryDirectory() as folder:
        run = f"run qa --strategy cot --limit 10 --model openai:endless --base-url {url}".split()
        for name, (row, more) in cases.items():
            files = [written(Path(folder, f"{n}.jsonl"), n, row) for n in (100, 100_000)]
            ratios = []
            for _ in range(ROUNDS):
                few, many = (
                    command(*run, *more, "--data", file, "--out", tempfile.mkdtemp(dir=folder))
                    for file in files
                )
                ratios.append(many.cpu / few.cpu)
            about = f"{many.cpu:.1f} s, {many.megabytes:.0f} MB"
            print(f"  {name:36}CPU {statistics.median(ratios):.2f}x ({about})")


def memory() -> None:
    def long_question(number: int) -> dict[str, Any]:
        return {"question": f"Case {number}. {endless.LONG}What is 1 - 8?", "answer": "-7"}

    def show(what: str, cost: Cost) -> None:
        print(f"  {what:48}{cost.megabytes:5.0f} MB {cost.cpu:5.1f} s")

    print("Peak memory and CPU")
    with server.serving(0) as url, tempfile.TemporaryDirectory() as name:
        folder, run = Path(name), ["run", "qa", "--base-url", url, "--set", "exemplars=0"]
        data = written(folder / "long.jsonl", 90, long_question)
        search = [*run, "--model", "openai:endless", "--strategy", "tot:steps=7"]
        cost = command(*search, "--data", data, "--out", folder / "prompts")
        show(f"{server.served(url)[0]:,} calls with prompts of 100 KB", cost)
        page = folder / "run.html"
        show("exporting that run's viewer", command("view", folder / "prompts", "--export", page))

        data = written(folder / "short.jsonl", 40, open_question)
        votes = [*run, "--data", data, "--model", "openai:long"]
        votes += ["--strategy", "self-consistency:samples=10"]
        cost = command(*votes, "--out", folder / "replies")
        show(f"{server.served(url)[0]:,} calls with replies of 100 KB", cost)
        cost = command(*votes, "--reuse", folder / "replies", "--out", folder / "again")
        show(f"the same with --reuse, and {server.served(url)[0]} new calls", cost)
