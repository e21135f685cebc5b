"""Arguments and output that several commands share."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from backtrail.support.errors import BacktrailError
from backtrail.support.safe import for_terminal

if TYPE_CHECKING:
    from backtrail.reports.run import Run

RunName = Annotated[
    str, typer.Argument(metavar="RUN", help="A run's folder, a prefix of its name, or `latest`.")
]
EnvironmentName = Annotated[
    str, typer.Argument(metavar="ENV", help="An environment's name, or FILE.py:NAME.")
]
Data = Annotated[
    str | None,
    typer.Option(
        metavar="PATH", help="A file, or published:NAME. Without it, problems are generated."
    ),
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="A setting of the environment; a|b sweeps it."),
]
Strategies = Annotated[
    list[str] | None,
    typer.Option(metavar="SPEC", help="NAME[:KEY=VALUE,...] or FILE.py:NAME; a|b sweeps a value."),
]
Models = Annotated[
    list[str] | None,
    typer.Option(metavar="SPEC", help="[NAME=]PROVIDER:MODEL[,KEY=VALUE]...; roles bind to @NAME."),
]
Budgets = Annotated[
    list[str] | None,
    typer.Option(
        metavar="calls=N,tokens=N,usd=X",
        help="Limits for each episode, also on tool_calls. Repeat it to compare several.",
    ),
]
Prompts = Annotated[str | None, typer.Option(metavar="DIR", help="Your own templates.")]
Problems = Annotated[
    list[str] | None, typer.Option(metavar="ID", help="Only this problem. It can be repeated.")
]
Pdb = Annotated[
    bool, typer.Option("--pdb", help="Stop at the first exception, and open the debugger there.")
]
Out = Annotated[
    Path | None, typer.Option(metavar="DIR", help="The new run's folder. By default under runs/.")
]
BaseUrl = Annotated[
    list[str] | None,
    typer.Option(
        metavar="URL", help="The server of openai: models, up to /v1. Repeat it for replicas."
    ),
]
Cluster = Annotated[
    str | None, typer.Option(metavar="local:N|ADDRESS", help="Play the episodes on Dask workers.")
]
TimeLimit = Annotated[
    float | None,
    typer.Option(metavar="SECONDS", help="For a call to a tool, or to your judge or grader."),
]
Concurrency = Annotated[int | None, typer.Option(metavar="N", help="Requests in flight.")]
Cap = Annotated[
    str | None,
    typer.Option(metavar="calls=N,tokens=N,usd=X", help="What the whole run may really spend."),
]


def given(**options: Any) -> dict[str, Any]:
    """Only the options that the user set, so that the others keep an experiment file's values."""
    return {name: value for name, value in options.items() if value not in (None, [], {})}


def read_settings(items: list[str] | None) -> dict[str, str]:
    """Read the `--set` flags. A key that is given twice becomes a sweep."""
    from backtrail.support.options import read_options

    settings: dict[str, str] = {}
    for item in items or ():
        for key, value in read_options(item, "--set").items():
            settings[key] = f"{settings[key]}|{value}" if key in settings else value
    return settings


@contextmanager
def post_mortem(wanted: bool) -> Iterator[None]:
    """Open the debugger at an exception from the block. The run has stopped by then."""
    try:
        yield
    except Exception as error:
        if not wanted or isinstance(error, BacktrailError):
            raise
        import pdb
        import traceback

        typer.echo(for_terminal("".join(traceback.format_exception(error))), err=True)
        pdb.post_mortem(error.__traceback__)
        raise typer.Exit(1) from None


def dollars(usd: float | None) -> str:
    if usd is None or math.isinf(usd):
        return "cost unknown" if usd is None else "no bound"
    return f"${usd:,.4f}" if 0 < usd < 1 else f"${usd:,.2f}"


def print_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    table = Table(*(Column(name, overflow="fold") for name in header), box=box.SIMPLE_HEAD)
    for row in rows:
        table.add_row(*map(for_terminal, row))
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 200
    console.print(table)


def conclude(run: "Run") -> None:
    """Print the run's report, and exit with 1 if any episode failed."""
    from backtrail.journal.reader import Journal

    run.report().show()
    typer.echo(f"The run is in {run.path}", err=True)
    with Journal(run.path) as journal:
        failed = journal.outcomes().get("failed")
    if failed:
        typer.echo(
            f"{failed} episodes failed. To retry them: backtrail resume {run.path}", err=True
        )
        raise typer.Exit(1)
