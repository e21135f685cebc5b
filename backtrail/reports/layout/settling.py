"""What `--until settled` stopped, and what that saved."""

from collections.abc import Iterator, Mapping, Sequence

from backtrail.reports.results.records import ArmResult, Findings
from backtrail.reports.words import counted, dollars, listed


def stops(data: Findings, arms: Sequence[ArmResult], names: Mapping[str, str]) -> Iterator[str]:
    if dropped := [f"{names[a.name]} after {a.problems:,}" for a in arms if a.dropped]:
        first, *others = dropped
        yield (
            f"Dropped early: {listed([f'{first} problems', *others], 3)}. A dropped arm is scored "
            "and compared only on the problems that it ran."
        )
    stayed = [a for a in arms if a.sequential and not a.dropped]
    if stayed and all(0 < arm.planned <= arm.episodes for arm in stayed):
        ran = max(arm.problems for arm in stayed)
        offered = max(a.problems * (a.planned + a.spared) // a.planned for a in stayed)
        lost = [names[arm.name] for arm in stayed if arm.withheld]
        after = f"after {ran:,} of {counted(offered, 'problem')}"
        if ran < offered and lost:
            yield f"Stopped {after}, with no verdict on {listed(lost, 3)}."
        elif ran < offered:
            yield f"Settled {after}."
        elif len({arm.sequential for arm in arms}) == 1:
            yield f"The run took all of its {counted(ran, 'problem')}."
    if saved := data.saved:
        parts = [] if not saved.calls else [counted(saved.calls, "call")]
        parts += [counted(saved.tokens, "token")] if saved.tokens else []
        parts += [dollars(saved.usd)] if saved.usd else []
        cost = f" At each arm's mean cost, that is about {listed(parts)}." if parts else ""
        share = saved.episodes / sum(arm.planned + arm.spared for arm in arms)
        yield f"Saved: {counted(saved.episodes, 'episode')} ({share:.0%}).{cost}"
