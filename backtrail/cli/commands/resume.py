from typing import Annotated

import typer

from backtrail.cli import shared


def command(
    run: shared.RunName,
    cap: shared.Cap = None,
    concurrency: shared.Concurrency = None,
    time_limit: shared.TimeLimit = None,
    base_url: shared.BaseUrl = None,
    cluster: shared.Cluster = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(metavar="N", help="Raise every lower cap on a reply, and run its arm again."),
    ] = None,
) -> None:
    """Finish a run that stopped, and retry its failed episodes.

    --base-url declares that the same server has moved. --cluster none resumes in this process.
    """
    from backtrail import api

    changes = shared.given(
        cap=cap,
        concurrency=concurrency,
        time_limit=time_limit,
        base_url=base_url,
        cluster=cluster,
        max_tokens=max_tokens,
    )
    shared.conclude(api.resume(run, **changes))
