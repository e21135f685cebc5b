"""One row an episode."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

from backtrail.journal.reader import Journal
from backtrail.problem import Answer
from backtrail.records import Arm, Episode, Usage


def row(episode: Episode) -> dict[str, Any]:
    usage = episode.usage
    return {
        "arm": episode.arm,
        "problem": episode.problem,
        "repeat": episode.repeat,
        "answer": episode.answer,
        "stop": episode.stop,
        "outcome": episode.outcome,
        "cause": episode.diagnosis.cause,
        "mistake": episode.mistake,
        "error": episode.error,
        "calls": usage.calls,
        "input_tokens": usage.input_tokens,
        "output_tokens": usage.output_tokens,
        "usd": usage.usd,
        "metrics": episode.metrics,
        "tags": episode.tags,
    }


def _flat_row(episode: Episode) -> dict[str, Any]:
    """The row with a column for each metric and tag, and the answer as one text."""
    flat = row(episode)
    flat["answer"] = answer_text(episode)
    for prefix, columns in (("metric", flat.pop("metrics")), ("tag", flat.pop("tags"))):
        flat |= {f"{prefix}_{n}" if n in flat else n: value for n, value in columns.items()}
    return flat


def tidy_rows(journal: Journal) -> Iterator[dict[str, Any]]:
    """The flat rows, with each episode's question, gold, arm and costs by role.

    All have the same columns. A metric or tag keeps its name, and a later column gives way to it.
    """
    arms = {arm.name: _about(arm) for arm in journal.arms()}
    episodes = list(journal.episodes())
    flats = [_flat_row(episode) for episode in episodes]
    blank = dict.fromkeys(name for flat in flats for name in flat)
    settings = dict.fromkeys(key for about in arms.values() for key in about)
    roles = sorted({role for episode in episodes for role in episode.roles})
    for episode, flat in zip(episodes, flats, strict=True):
        trace, tidy = journal.trace(episode.arm, episode.problem, episode.repeat), blank | flat
        more: dict[str, Any] = {"question": trace.task, "gold": trace.gold and _text(trace.gold)}
        more |= {"reward": episode.reward, "tokens": episode.usage.tokens}
        for role in roles:
            used = episode.roles.get(role, Usage())
            more |= {f"{role}_tokens": used.tokens, f"{role}_usd": used.usd}
        columns = {("episode", name): value for name, value in more.items()}
        for (kind, name), value in (columns | settings | arms[episode.arm]).items():
            tidy[f"{kind}_{name}" if name in tidy else name] = value
        yield tidy


def _about(arm: Arm) -> dict[tuple[str, str], Any]:
    """By kind and name. The model and its sampling are those of the role that writes."""
    writer = next((role for role in ("solver", "proposer", *arm.models) if role in arm.models), "")
    kinds: dict[str, Mapping[str, Any]] = {
        "arm": {
            "strategy": arm.strategy,
            "model": arm.models.get(writer),
            **({"judge_model": arm.models["judge"]} if "judge" in arm.models else {}),
            **{kind: getattr(arm, kind) for kind in ("control", "oracle", "simulated")},
            **{f"budget_{unit}": limit for unit, limit in arm.budget.items()},
        },
        "option": arm.options
        | arm.sampling.get(writer, {})
        | {f"judge_{name}": value for name, value in arm.sampling.get("judge", {}).items()},
        "environment": {f"setting_{name}": value for name, value in arm.settings.items()},
    }
    return {
        (kind, name): json.dumps(value) if isinstance(value, list | dict) else value
        for kind, values in kinds.items()
        for name, value in values.items()
        if value is not None or kind == "arm"
    }


def answer_text(episode: Episode) -> str:
    return _text(episode.answer or {})


def _text(parts: Answer) -> str:
    return "; ".join(f"{part}: {text}" if len(parts) > 1 else text for part, text in parts.items())
