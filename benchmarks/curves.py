"""Curves on published pools: how long they take, and the figure in the manual.

Run from the project's folder: python -m benchmarks.curves DATA OUT
DATA is the folder of published data. The graded runs are kept in OUT, and reused.
"""

import json
import random
import sys
import time
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import backtrail
from benchmarks.report_speed import seconds

MODELS = ("Qwen3-14B", "gpt-oss-20b")


def lines(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text(encoding="utf-8").splitlines()]


def write(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    path.write_text("".join(json.dumps(row) + "\n" for row in rows), encoding="utf-8")
    return path


def graded(pools: dict[str, Path], out: Path, *, rewards: bool = False) -> backtrail.Run:
    """The files hold each reply's final answer and length, but not its text or the question."""
    if out.exists():
        return backtrail.Run(out)
    problems, rng = {arm: lines(path) for arm, path in pools.items()}, random.Random(0)

    def replies() -> Iterator[dict[str, Any]]:
        for arm, rows in problems.items():
            for row in rows:
                for answer, tokens in row["all_answers"]:
                    said = {"output": rf"\boxed{{{answer}}}" if answer else "", "tokens": tokens}
                    reward = {"reward": rng.gauss(0, 1)} if rewards else {}
                    yield {"id": row["problem_num"], "arm": arm, **said, **reward}

    questions = (
        {"id": (n := row["problem_num"]), "question": f"Problem {n}", "answer": row["gold_answer"]}
        for row in next(iter(problems.values()))
    )
    return backtrail.score(
        "qa",
        data=write(out.with_suffix(".questions.jsonl"), questions),
        predictions=write(out.with_suffix(".replies.jsonl"), replies()),
        settings={"match": "math"},
        out=out,
    )


def main() -> None:
    pools, out = Path(sys.argv[1]) / "benchmarks/pools", Path(sys.argv[2])
    out.mkdir(parents=True, exist_ok=True)
    aime = graded({name: pools / f"aime2025_{name}.jsonl" for name in MODELS}, out / "aime")
    curves = aime.curves()
    curves.show()
    curves.plot(out / "curves.png")
    # The rewards are random numbers. They are there so that all four rules are timed.
    run = graded({MODELS[0]: pools / f"math500_{MODELS[0]}.jsonl"}, out / "math", rewards=True)
    start = time.process_time()
    samples = len(run.episodes())
    read = time.process_time()
    run.curves()
    done, command = time.process_time(), seconds("-m", "backtrail", "curve", run.path)
    print(
        f"\nProcessor time for {samples:,} samples: reading {read - start:.1f} s, curves "
        f"{done - read:.1f} s ({(done - read) / (read - start):.1f} times that), and the whole "
        f"command {command:.1f} s."
    )


if __name__ == "__main__":
    main()
