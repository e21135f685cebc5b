"""How often `--until settled` calls equal arms different, and how many calls it saves.

Run from the project's folder: python -m benchmarks.settling POOLS [RUNS]
POOLS has the recorded answers of real models, from github.com/jkomiyama/BoInf-code-publish.
"""

import itertools
import re
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np

import backtrail
from backtrail.evaluators import sequential
from backtrail.evaluators.statistics import Floats
from backtrail.testing import ScriptedServer
from backtrail.testing.server import Asked
from tests.evaluators import settling
from tests.evaluators.settling import capped_to, chances, coins, drawn
from tests.sums import adds, run_sums

PROBLEMS, GAP = 1000, 0.15
Draw = Callable[[np.random.Generator], Floats]


def row(name: str, draw: Draw, runs: int) -> None:
    saved, different = settling.rates(draw, runs)
    print(f"| {name} | {different:.1%} | {saved:.1%} |", flush=True)


def sorted_file(rng: np.random.Generator) -> Floats:
    """Each arm is the better one on half of a fixed set, which is then shuffled."""
    skill = np.repeat([0.9, 0.1], PROBLEMS // 2)
    return drawn(rng, [skill, 1 - skill], PROBLEMS)


def coverage(runs: int) -> None:
    rng, covered = np.random.default_rng(0), np.zeros(2)
    for _ in range(runs):
        a, b = settling.settle(coins(rng, [0.575, 0.425]))
        gap, mean = sequential.compare(a, b), sequential.mean_interval(a)
        covered += [gap.low <= GAP <= gap.high, mean.low <= 0.575 <= mean.high]
    print(
        "At the stop, intervals cover the gap in {:.1%}, and a mean in {:.1%}.".format(
            *covered / runs
        )
    )


def sent(values: Floats) -> int:
    """The requests that a server receives from a real run, whose arms score these values."""

    def script(asked: Asked) -> str:
        problem = int(re.search(r"(\d+) \+", asked.prompt)[1])
        return adds(asked) if values[int(asked.body["temperature"]), problem] else "Answer: 0"

    with ScriptedServer(script) as server, tempfile.TemporaryDirectory() as folder:
        run_sums(server, "zero-shot:temperature=0|1", limit=PROBLEMS, until="settled", out=folder)
        (pair,) = backtrail.Report(folder).data["comparisons"]
        assert pair["verdict"] == "better", pair
        return len(server.requests)


def main() -> None:
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 500
    pools = {p.stem: settling.read_pool(p) for p in sorted(Path(sys.argv[1]).glob("*.jsonl"))}
    whole = {name: chances(pool) for name, pool in pools.items()}
    ever = settling.chance_of_ever_differing(PROBLEMS)
    print(f"With a look after each of {PROBLEMS:,} problems, equal arms ever differ: {ever:.2%}.")
    coverage(runs)
    print("\n| Arms | Called different | Calls saved |\n|---|--:|--:|")
    for means in (
        [0.5] * 2,
        [0.9] * 2,
        [0.5] * 5,
        [0.575, 0.425],
        [0.9, 0.75],
        [0.575, 0.425, 0.425],
    ):
        row(f"Simulated, {means}", partial(coins, means=means), runs)
    for means in ([0.5] * 2, [0.575, 0.425]):
        row(f"Simulated, {means}, 5 repeats", partial(coins, means=means, repeats=5), runs)
    row("Simulated, each better on half of the set", sorted_file, runs)
    gaps = {}
    for name, own in whole.items():
        row(f"{name}, against itself", partial(drawn, arms=[own] * 2, count=PROBLEMS), runs)
    # One model of each pair is held to the cap on tokens that makes the gap 0, or 15 points.
    for a, b in itertools.product(whole, repeat=2):
        if a.partition("_")[0] == b.partition("_")[0]:
            for gap in (0, GAP) if whole[a].mean() < whole[b].mean() else (GAP,):
                arms = [whole[a], capped_to(pools[b], whole[a].mean() - gap)]
                draw = partial(drawn, arms=arms, count=PROBLEMS)
                points = 100 * (arms[0].mean() - arms[1].mean())
                row(f"{a}, against {b} capped: {points:z.1f} points", draw, runs)
                gaps |= {(a, b): draw} if gap else {}
    rng = np.random.default_rng(0)
    calls = [sent(draw(rng)) for draw in gaps.values()]
    print(
        f"\n{len(calls)} whole runs, one for each gap of 15 points, sent {np.mean(calls):.0f} of "
        f"{2 * PROBLEMS:,} calls on average ({min(calls)} to {max(calls)})."
    )


if __name__ == "__main__":
    main()
