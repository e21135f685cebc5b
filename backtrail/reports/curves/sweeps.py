"""In a sweep of `samples`, each pool is the beginning of the largest, and adds nothing to it."""

from collections.abc import Sequence
from dataclasses import replace

from backtrail.records import Arm
from backtrail.reports.curves.pooling import SAMPLERS
from backtrail.reports.curves.records import Point, PooledArm, RunCurves


def with_sweeps_nested(found: RunCurves, arms: Sequence[Arm]) -> RunCurves:
    samplers = {arm.name: arm for arm in arms if arm.strategy in SAMPLERS}
    singles = {name for name, arm in samplers.items() if arm.options["samples"] == 1}
    sizes = {each.arm: each.k for each in found.curves if each.arm in samplers.keys() - singles}
    largest_first = sorted(found.pools, key=lambda pool: -sizes.get(pool.arm, 0))
    # All of an arm but what decides its number of samples.
    rests = {
        name: replace(arm, name="", matches="", budget={}, options=arm.options | {"samples": 0})
        for name, arm in samplers.items()
    }

    def within(own: PooledArm | Point) -> str | None:
        for pool in largest_first if own.arm in samplers else ():
            alike = pool.arm in sizes and rests[pool.arm] == rests[own.arm]
            if alike and pool.problems == own.problems:
                return None if pool.arm == own.arm else pool.arm
        return None

    return replace(
        found,
        pools=[replace(pool, within=within(pool)) for pool in found.pools],
        points=[replace(p, within=within(p)) if p.arm in singles else p for p in found.points],
    )
