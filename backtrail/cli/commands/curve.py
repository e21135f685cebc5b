import sys
from pathlib import Path
from typing import Annotated

import typer

from backtrail.cli import shared
from backtrail.support.errors import InputError
from backtrail.support.safe import for_terminal


def command(
    run: shared.RunName,
    format: Annotated[
        str, typer.Option(help="table, json, csv, markdown, latex or html.")
    ] = "table",
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also draw a figure: .svg, .png or .pdf.")
    ] = None,
    figure: Annotated[
        str | None, typer.Option(metavar="AXIS", help="Plot against samples, tokens or usd.")
    ] = None,
) -> None:
    """Estimate accuracy at each number of samples, with no new call."""
    from backtrail.reports.formats.document import check_format
    from backtrail.reports.run import Run

    check_format(format)
    if figure and not plot:
        raise InputError("--figure needs --plot FILE, to draw it in.")
    curves = Run(run).curves()
    if plot:
        curves.plot(plot, figure or "samples")
    curves.show(format)
    if format == "csv":  # It has no place for them.
        for note in curves.data["notes"]:
            print(for_terminal(note), file=sys.stderr)
