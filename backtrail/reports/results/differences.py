"""Where two runs differ in their data, prompts or code."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from backtrail.records import Arm, Manifest
from backtrail.reports.results.definitions import edition_of
from backtrail.support.seeds import digest


def same_data(a: Manifest, b: Manifest) -> bool:
    """Whether both runs use one file or generator, though perhaps different parts of it."""
    if "data" in a.hashes or "data" in b.hashes:
        return a.hashes.get("data") == b.hashes.get("data")
    changed = _changed_options(a, b)
    return a.hashes.get("problems") == b.hashes.get("problems") or (
        bool(changed) and "seed" not in changed
    )


def _changed_options(a: Manifest, b: Manifest) -> set[str]:
    """Which of the options that choose and order a run's problems differ between the two runs."""
    keys = ("limit", "problems", "seed", "settings", "until")
    return {k for k in keys if a.experiment.get(k) != b.experiment.get(k)}


def changed_code(a: Manifest, b: Manifest) -> list[str]:
    shared = (a.hashes.keys() & b.hashes.keys()) - {"data", "problems"}
    return sorted(name for name in shared if a.hashes[name] != b.hashes[name])


def differences(*sources: tuple[str, Manifest, list[Arm]]) -> Iterator[str]:
    (first, a, a_arms), (second, b, b_arms) = sources
    both = f"{first} and {second}"
    if a.environment != b.environment:
        yield f"The environments of {both} differ: {a.environment} and {b.environment}."
        return
    if edition_of(a) != edition_of(b):
        yield (
            f"The editions of {both} differ: {edition_of(a)} and {edition_of(b)}. "
            "So do their built-in prompts and defaults."
        )
    sampled = set() < _changed_options(a, b) <= {"limit", "problems", "until"}
    if a.hashes.get("data") != b.hashes.get("data"):
        yield f"The data of {both} differ."
    elif a.hashes.get("problems") != b.hashes.get("problems") and not sampled:
        yield f"The data of {both} differ: their problems are not the same."
    if _prompts(a_arms) and _prompts(b_arms) and _prompts(a_arms) != _prompts(b_arms):
        yield f"The prompts of {both} differ."
    if files := changed_code(a, b) or sorted(_graders(a_arms) ^ _graders(b_arms)):
        yield f"The graders or other code of {both} differ: {', '.join(files)}."
    if len(versions := {m.versions.get("backtrail", "unknown") for m in (a, b)}) > 1:
        yield (
            f"{both} come from Backtrail {' and '.join(sorted(versions))}, "
            "whose own prompts and graders may differ."
        )


def _prompts(arms: Sequence[Arm]) -> set[str]:
    return {digest(arm.prompts) for arm in arms if arm.models}


def _graders(arms: Sequence[Arm]) -> set[str]:
    """The settings that say how replies are read and graded."""
    return {
        f"{key}={Path(str(value)).name}"
        for arm in arms
        for key, value in arm.settings.items()
        if value and (key in {"grader", "parser", "verifier"} or ".py:" in str(value))
    }
