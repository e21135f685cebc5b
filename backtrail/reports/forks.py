"""What a reader must know of a run that went on from another run's node."""

from pathlib import Path

from backtrail.records import Manifest
from backtrail.support.seeds import digest


def start_of(manifest: Manifest) -> str:
    """Equal for forks that began in the same state. Empty for a run of whole episodes."""
    fork = manifest.experiment.get("fork")
    return digest(fork["problem_hash"], fork.get("steps", [])) if fork else ""


def origin(manifest: Manifest) -> str:
    """Empty for a run of whole episodes."""
    if not (fork := manifest.experiment.get("fork")):
        return ""
    repeat = f", repeat {fork['repeat']}" if fork["repeat"] else ""
    return f"node {fork['node']} of {fork['arm']}{repeat} in {Path(fork['run']).name}"


def fork_notices(*manifests: Manifest) -> list[str]:
    return [
        f"This is a fork from {where}. Its scores and costs are only those of the search after "
        "that node, so do not compare them with whole episodes."
        for where in dict.fromkeys(filter(None, map(origin, manifests)))
    ]
