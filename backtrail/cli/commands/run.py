import math
from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

import typer

from backtrail.cli import shared

if TYPE_CHECKING:
    from backtrail.experiments.dry_run import CostBound


def command(
    target: Annotated[
        str,
        typer.Argument(
            metavar="ENV|EXPERIMENT", help="An environment, a TOML file, or a paper's experiment."
        ),
    ],
    data: shared.Data = None,
    settings: shared.Settings = None,
    strategy: shared.Strategies = None,
    model: shared.Models = None,
    base_url: shared.BaseUrl = None,
    budget: shared.Budgets = None,
    cap: shared.Cap = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="A seeded sample of the problems.")
    ] = None,
    problem: shared.Problems = None,
    repeats: Annotated[
        int | None, typer.Option(metavar="N", help="Episodes for each problem.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds all sampling and generation.")
    ] = None,
    concurrency: shared.Concurrency = None,
    time_limit: shared.TimeLimit = None,
    prompts: shared.Prompts = None,
    reuse: Annotated[
        list[str] | None,
        typer.Option(metavar="RUN", help="Answer from an earlier run where it can."),
    ] = None,
    match: Annotated[
        str | None,
        typer.Option(metavar="tokens|usd", help="Add self-consistency at each arm's spend."),
    ] = None,
    until: Annotated[
        str | None,
        typer.Option(metavar="settled", help="Stop each arm once its comparison is decided."),
    ] = None,
    edition: Annotated[
        int | None,
        typer.Option(metavar="N", help="1 has the prompts and defaults of the first release."),
    ] = None,
    cluster: shared.Cluster = None,
    out: shared.Out = None,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the most that it can cost.")
    ] = False,
    pdb: shared.Pdb = False,
) -> None:
    """Run strategies on an environment, and compare them."""
    from backtrail import api

    options = shared.given(
        data=data,
        settings=shared.read_settings(settings),
        strategies=strategy,
        model=model,
        base_url=base_url,
        budgets=budget,
        cap=cap,
        limit=limit,
        problems=problem,
        repeats=repeats,
        seed=seed,
        concurrency=concurrency,
        time_limit=time_limit,
        prompts=prompts,
        reuse=reuse,
        match=match,
        until=until,
        edition=edition,
        cluster=cluster,
    )
    if dry_run:
        _print_bill(api.dry_run(target, **options))
        return
    with shared.post_mortem(pdb):
        run = api.run(target, out=out, debug=pdb, **options)
    shared.conclude(run)


def _print_bill(arms: "list[CostBound]") -> None:
    def most(amount: float) -> str:
        return "no bound" if math.isinf(amount) else f"{amount:,.0f}"

    everything = sum(arms[1:], replace(arms[0], arm="Total"))
    rows = [
        [e.arm, *map(most, (e.episodes, e.reused, e.calls, e.tokens)), shared.dollars(e.usd)]
        for e in (*arms, everything)
    ]
    shared.print_table(
        ["Arm", "Episodes", "Reused", "Most calls", "Most tokens", "Most cost"], rows
    )
    typer.echo(
        "No call was made. Most searches end far sooner; --budget and --cap bind them.", err=True
    )
