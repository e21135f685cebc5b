from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli import shared


def command(
    environment: shared.EnvironmentName,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The new JSON Lines file.")],
    data: Annotated[
        Path | None,
        typer.Option(metavar="PATH", help="A graph's file or folder. Without it, an invented one."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A setting of the environment."),
    ] = None,
    count: Annotated[int, typer.Option(metavar="N", min=1, help="How many problems.")] = 100,
    seed: Annotated[
        int, typer.Option(metavar="N", min=0, help="Seeds all sampling and generation.")
    ] = 0,
    model: Annotated[
        str | None,
        typer.Option(metavar="SPEC", help="For kgqa: writes the questions, in place of templates."),
    ] = None,
    base_url: shared.BaseUrl = None,
    cap: shared.Cap = None,
    concurrency: shared.Concurrency = None,
    audit: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="For kgqa: also write a sample, as FILE.audit.csv."),
    ] = None,
) -> None:
    """Write a benchmark file, which `run --data` reads. With a model, repeat it to resume."""
    from backtrail import api

    api.generate(
        environment,
        out=out,
        data=data,
        settings=shared.read_settings(settings),
        count=count,
        seed=seed,
        audit=audit,
        **shared.given(model=model, base_url=base_url, cap=cap, concurrency=concurrency),
    )
