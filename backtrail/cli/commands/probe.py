from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli import shared


def command(
    model: Annotated[str, typer.Option(metavar="SPEC", help="PROVIDER:MODEL[,KEY=VALUE]...")],
    out: Annotated[
        Path, typer.Option(metavar="DIR", help="For the figures, two plots and the calls.")
    ],
    data: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="Questions from `generate kgqa`. Otherwise invented."),
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="triples=N or unknowns=N."),
    ] = None,
    form: Annotated[
        list[str] | None, typer.Option(metavar="likelihood|yes", help="By default both.")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(metavar="N", help="A seeded sample of the questions.")
    ] = None,
    seed: Annotated[
        int | None, typer.Option(metavar="N", help="Seeds all sampling and generation.")
    ] = None,
    base_url: shared.BaseUrl = None,
    cap: shared.Cap = None,
    concurrency: shared.Concurrency = None,
) -> None:
    """Measure whether a model's confidence follows what it knows. Repeat it to resume."""
    from backtrail.datasets.calls import JournaledModel
    from backtrail.datasets.generation import check_new
    from backtrail.datasets.kgqa.probe import asking, measures, report
    from backtrail.environments.kgqa.environment import GraphQuestions
    from backtrail.experiments.plan import examples
    from backtrail.support import logs
    from backtrail.support.errors import InputError
    from backtrail.support.options import validated
    from backtrail.support.safe import for_terminal
    from backtrail.support.waiting import wait

    logs.configure()
    environment = validated(GraphQuestions, shared.read_settings(settings), "kgqa")
    if environment.retrieval != "none":
        raise InputError("A probe measures what the model knows, so it takes no retrieval.")
    calls = out / "calls"
    for name in () if calls.exists() else report.FILES:
        check_new(out / name)
    given = shared.given(
        base_url=base_url, cap=cap, concurrency=concurrency, limit=limit, seed=seed
    )
    subject = JournaledModel.of("probe", {"model": model, **given})
    path = examples.locate(environment, data)
    chosen = examples.gather(environment, path, limit, subject.experiment.seed).examples
    forms = list(dict.fromkeys(form or measures.FORMS))
    probed, left_out = wait(asking.probe(chosen, forms, subject, calls))
    name = subject.model.spec.model + " (simulated)" * subject.model.spec.simulated
    summary = {"model": name, "left_out": left_out, **measures.summarise(probed)}
    report.save(probed, summary, out)
    typer.echo(for_terminal(report.table(summary)))
    typer.echo(f"The figures and plots are in {out}", err=True)
    if left_out:
        raise typer.Exit(1)
