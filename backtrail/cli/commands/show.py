import json
import os
import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Annotated

import typer

from backtrail.cli import shared
from backtrail.support.errors import InputError, unknown

if TYPE_CHECKING:
    from backtrail.journal.reader import Journal
    from backtrail.records import Episode
    from backtrail.reports.traces.search import Match
    from backtrail.reports.traces.text import Line

FORMATS = ["text", "jsonl", "mermaid", "dot"]


def command(
    run: shared.RunName,
    problem: Annotated[
        str | None, typer.Argument(metavar="[PROBLEM]", help="Without it, episodes are listed.")
    ] = None,
    arm: Annotated[str | None, typer.Option(metavar="NAME", help="Only this arm.")] = None,
    outcome: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only correct, wrong, failed...")
    ] = None,
    cause: Annotated[
        str | None, typer.Option(metavar="NAME", help="Only pruned, never_proposed...")
    ] = None,
    tag: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="Only problems with this tag.")
    ] = None,
    repeat: Annotated[int | None, typer.Option(metavar="N", help="Only this repeat.")] = None,
    grep: Annotated[
        str | None,
        typer.Option(
            metavar="TEXT", help="Only with this text in a question, prompt, reply or observation."
        ),
    ] = None,
    calls: Annotated[
        bool, typer.Option("--calls", help="Add the task, and every prompt and reply.")
    ] = False,
    node: Annotated[
        int | None, typer.Option(metavar="N", help="Add one node's claims, prompts and replies.")
    ] = None,
    format: Annotated[str, typer.Option(help=f"One of {', '.join(FORMATS)}.")] = "text",
) -> None:
    """Show what the search did on a problem, or list a run's episodes."""
    from backtrail.journal.reader import Journal
    from backtrail.journal.runs import find_run
    from backtrail.reports.traces import search, text, trajectories, trees

    if format not in FORMATS:
        raise unknown("format", format, FORMATS)
    if problem is None and (calls or node is not None or format in trees.WRITERS):
        raise InputError(f"Name a problem. To list them: backtrail show {run}")
    with Journal(find_run(run)) as journal:
        episodes = trajectories.select(
            journal, problem, arm=arm, repeat=repeat, outcome=outcome, cause=cause, tags=_tags(tag)
        )
        matches = []
        if grep is not None:
            matches = search.grep(journal.folder, grep, episodes)
            episodes = [match.episode for match in matches]
        if not episodes:
            typer.echo("No episode matches.", err=True)
        elif format == "jsonl":
            for episode in episodes:
                typer.echo(json.dumps(trajectories.trajectory(journal, episode)))
        elif format in trees.WRITERS:
            trace = trajectories.trace_of(journal, _only(episodes))
            typer.echo(trees.WRITERS[format](trees.tree_diagram(trace)))
        else:
            if problem is not None:
                lines = _stories(journal, episodes, calls, node)
            elif grep is None:
                lines = text.listing(episodes, journal.arms())
            else:
                lines = _matches(journal, matches, grep)
            colour = sys.stdout.isatty() and not os.environ.get("NO_COLOR")
            typer.echo("\n".join(text.painted(lines, colour=colour)))


def _tags(items: list[str] | None) -> dict[str, str]:
    tags: dict[str, str] = {}
    for item in items or ():
        name, equals, value = item.partition("=")
        if not equals or name in tags:
            raise InputError(f"--tag takes KEY=VALUE, once for each key, but found {item!r}.")
        tags[name] = value
    return tags


def _only(episodes: "list[Episode]") -> "Episode":
    if len(episodes) > 1:
        arms = list(dict.fromkeys(episode.arm for episode in episodes))
        narrow = f"--arm ({', '.join(arms)})" if len(arms) > 1 else "--repeat"
        raise InputError(f"{len(episodes)} episodes match. Choose one with {narrow}.")
    return episodes[0]


def _matches(journal: "Journal", matches: "list[Match]", wanted: str) -> "Iterator[Line]":
    """The list of episodes, each with the place where it has the text."""
    from backtrail.reports.traces import search, text

    header, *rows = text.listing([match.episode for match in matches], journal.arms())
    yield header
    for row, (_, where, call, excerpt) in zip(rows, matches, strict=True):
        before, found, after = search.around(excerpt, wanted)
        place = where if call is None else f"call {call}, {where}"
        yield row
        yield [(f"  {place}: ", "dim"), (before, ""), (found, "bold yellow"), (after, "")]


def _stories(
    journal: "Journal", episodes: "list[Episode]", calls: bool, node: int | None
) -> "Iterator[Line]":
    from backtrail.reports.traces import text, trajectories

    arms, told = {arm.name: arm for arm in journal.arms()}, None
    for episode in episodes if node is None else [_only(episodes)]:
        if calls and (task := trajectories.trace_of(journal, episode).task) != told:
            yield from text.quoted("Task", told := task)
            yield []
        yield from text.story(journal, episode, arms[episode.arm], calls=calls, node=node)
    yield [(text.LEGEND, "dim")]
