from typing import Annotated

import typer

from backtrail.cli import shared


def command(
    run: shared.RunName,
    problem: Annotated[str, typer.Argument(metavar="PROBLEM", help="The problem's id.")],
    arm: Annotated[str, typer.Option(metavar="NAME", help="The arm whose tree has the node.")],
    node: Annotated[int, typer.Option(metavar="N", help="As `show` and the viewer number it.")],
    strategy: shared.Strategies,
    repeat: Annotated[int, typer.Option(metavar="N", help="Which of the arm's episodes.")] = 0,
    model: shared.Models = None,
    base_url: shared.BaseUrl = None,
    prompts: shared.Prompts = None,
    budget: shared.Budgets = None,
    cap: shared.Cap = None,
    out: shared.Out = None,
) -> None:
    """Go on from a node with another strategy, judge, model or prompt, in a new run.

    What is not given stays as the arm had it. Calls that RUN has made are not paid for again.
    """
    from backtrail import api

    options = shared.given(
        strategies=strategy,
        model=model,
        base_url=base_url,
        prompts=prompts,
        budgets=budget,
        cap=cap,
    )
    shared.conclude(api.fork(run, problem, arm=arm, node=node, repeat=repeat, out=out, **options))
