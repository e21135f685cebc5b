from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli import shared


def command(
    environment: shared.EnvironmentName,
    predictions: Annotated[
        Path,
        typer.Option(
            metavar="FILE",
            help='JSON Lines of "id", "output" and optionally "arm", "reward" and "tokens".',
        ),
    ],
    data: shared.Data = None,
    settings: shared.Settings = None,
    limit: Annotated[int | None, typer.Option(metavar="N", help="Of generated problems.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", help="Of generated problems.")] = None,
    out: shared.Out = None,
) -> None:
    """Grade replies that were made elsewhere, as a run."""
    from backtrail import api

    options = shared.given(
        data=data, settings=shared.read_settings(settings), limit=limit, seed=seed
    )
    shared.conclude(api.score(environment, predictions=predictions, out=out, **options))
