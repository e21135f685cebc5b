"""How often `--until settled` calls equal arms different, and how many calls it saves.

Run from the project's folder: python -m benchmarks.settling POOLS [RUNS]
POOLS has the recorded answers of real models, from github.com/jkomiyama/BoInf-code-publish.
"""

import itertools
import re
import sys
import tempfile
from collections.abc import Callable, Sequence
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


def row(name: str, draws: Sequence[Draw], runs: int) -> None:
    """The runs are shared out among the kinds of draw."""
    found = [settling.rates(draw, -(-runs // len(draws)), seed) for seed, draw in enumerate(draws)]
    (saved, different), least = np.mean(found, axis=0), min(saved for saved, _ in found)
    worst = f" (at least {least:.1%} for each pair)" * (len(draws) > 1)
    print(f"| {name} | {different:.1%} | {saved:.1%}{worst} |", flush=True)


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


def real_pairs(folder: Path) -> tuple[list[Draw], list[Draw]]:
    """Equal pairs, and pairs 15 points apart. A cap on one arm's tokens sets the gap."""
    pools = {path.stem: settling.read_pool(path) for path in sorted(folder.glob("*.jsonl"))}
    equal, apart = [], []
    for a, b in itertools.product(pools, repeat=2):
        if a.partition("_")[0] == b.partition("_")[0]:
            first = chances(pools[a])
            for gap, found in ((0, equal), (GAP, apart)):
                second = first if a == b and not gap else capped_to(pools[b], first.mean() - gap)
                if abs(first.mean() - second.mean() - gap) < 0.002:
                    found.append(partial(drawn, arms=[first, second], count=PROBLEMS))
    return equal, apart


def main() -> None:
    runs = int(sys.argv[2]) if len(sys.argv) > 2 else 400
    equal, apart = real_pairs(Path(sys.argv[1]))
    print("| Arms | Called different | Calls saved |\n|---|--:|--:|")
    row(f"Real answers, {len(equal)} equal pairs", equal, runs)
    row(f"Real answers, {len(apart)} pairs 15 points apart", apart, runs)
    for means in ([0.575, 0.425], [0.575, 0.425, 0.425], [0.5] * 2, [0.5] * 4):
        row(f"Simulated, {means}", [partial(coins, means=means)], runs)
    row("Simulated, each better on half of the set", [sorted_file], runs)
    ever = settling.chance_of_ever_differing(PROBLEMS)
    print(f"\nWith a look after each of {PROBLEMS:,} problems, equal arms ever differ: {ever:.2%}.")
    coverage(runs)
    rng = np.random.default_rng(0)
    calls = [sent(draw(rng)) for draw in apart[::3]]
    print(f"Whole runs on real answers, 15 points apart, sent {calls} of {2 * PROBLEMS:,} calls.")


if __name__ == "__main__":
    main()
