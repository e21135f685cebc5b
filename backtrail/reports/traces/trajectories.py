"""An episode's trajectory as plain JSON values, and the choice of episodes to look at."""

import json
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from typing import Any, get_args

from pydantic_core import to_json

from backtrail.evaluators.attribution import UNKNOWN, cause_of, credit_ancestors
from backtrail.journal.reader import Journal
from backtrail.records import Call, Cause, Episode, History, Outcome, Purpose, Request, Trace
from backtrail.reports.traces.rows import row
from backtrail.support.errors import InputError, unknown

SCHEMA = 1


def strict_json(value: object) -> bytes:
    """JSON in which an infinite number, such as a log-likelihood, is null."""
    return to_json(value, inf_nan_mode="null")


def trajectory(journal: Journal, episode: Episode) -> dict[str, Any]:
    """All that is known of an episode. `docs/exports.md` has the schema."""
    trace = trace_of(journal, episode)
    whole = outline(episode, trace)
    whole["calls"] = [use | call_record(stored_call(journal, use["key"])) for use in whole["calls"]]
    return dict(json.loads(strict_json(whole)))


def outline(episode: Episode, trace: Trace) -> dict[str, Any]:
    """A trajectory whose calls lack their requests and replies."""
    history = trace.history or History()
    return {
        "schema": SCHEMA,
        "episode": row(episode),
        "task": trace.task,
        "chosen": trace.chosen,
        "nodes": trace.nodes,
        "events": [event._asdict() for event in trace.events],
        "calls": [
            {"role": use.role, "key": use.key, "step": history.steps.get(position)}
            | asdict(history.purposes.get(position) or Purpose())
            for position, use in enumerate(trace.uses)
        ],
        "replaced": trace.history and history.replaced,
        "gold": trace.gold,
        "traceback": trace.traceback,
        "failed_request": history.failed_request and _request_record(history.failed_request),
    }


def call_record(call: Call) -> dict[str, Any]:
    bare = replace(call, request=Request(()))
    return dict(json.loads(strict_json(bare)), request=_request_record(call.request))


def _request_record(request: Request) -> dict[str, Any]:
    turns = [turn._asdict() for turn in request.messages]
    return dict(json.loads(strict_json(request)), messages=turns)


def trace_of(journal: Journal, episode: Episode) -> Trace:
    trace = journal.trace(episode.arm, episode.problem, episode.repeat)
    credit_ancestors(trace.nodes)  # The first release stored its traces without this.
    return trace


def stored_call(journal: Journal, key: str) -> Call:
    if (call := journal.find(key)) is None:
        raise InputError(f"{journal.path} has no call {key}.")
    return call


def chosen_path(trace: Trace) -> set[int]:
    path, node = {trace.chosen}, trace.nodes[trace.chosen]
    while node.parent is not None and node.parent not in path:
        path.add(node.parent)
        node = trace.nodes[node.parent]
    return path


def select(
    journal: Journal,
    problem: str | None = None,
    *,
    arm: str | None = None,
    repeat: int | None = None,
    outcome: str | None = None,
    cause: str | None = None,
    tags: Mapping[str, str] | None = None,
) -> list[Episode]:
    """The episodes that pass every filter. An unknown name in a filter is an error."""
    _check("arm", arm, [each.name for each in journal.arms()])
    _check("outcome", outcome, get_args(Outcome))
    _check("cause", cause, (*get_args(Cause), UNKNOWN))
    episodes, tags = list(journal.episodes(arm, problem)), tags or {}
    if problem is not None and not episodes:
        raise unknown("problem", problem, {episode.problem for episode in journal.episodes(arm)})
    for tag in tags if episodes else ():
        _check("tag", tag, {name for episode in episodes for name in episode.tags})
    return [
        episode
        for episode in episodes
        if repeat in (None, episode.repeat)
        and outcome in (None, episode.outcome)
        and cause in (None, cause_of(episode))
        and tags.items() <= episode.tags.items()
    ]


def _check(kind: str, name: str | None, valid: Collection[str]) -> None:
    if name is not None and name not in valid:
        raise unknown(kind, name, valid)
