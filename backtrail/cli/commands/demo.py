import shutil
import sys
from typing import Any

import typer

from backtrail.cli import shared
from backtrail.support.errors import InputError

MODEL = "hf:google/flan-t5-small"
EXPERIMENT: dict[str, Any] = {
    "model": MODEL,
    "strategies": [
        "zero-shot:by=choose,name=zero-shot",
        "greedy:proposer=listed,name=greedy",
        "staged:proposer=listed,name=staged",
        "verify-all:proposer=listed,name=verify-all",
        "tot:proposer=listed,name=tot",
        "random",
        "most-mentioned",
        "lookup",
    ],
    "limit": 30,
    "concurrency": 64,
}
NEXT = """
This model cannot write the answer format, so zero-shot answers by `choose`: it takes the
likeliest option for each blank. In the searches it judges one claim at a time, on facts that
code selects. The problems are built so that a search must backtrack, which greedy cannot.

To use your own model, follow docs/first-comparison.md.

Now look at these searches in your browser:
  {backtrail} view {run}"""
WITHOUT_MODEL = """
This run needs no download. Its judge is simulated, and errs one time in ten:
  {backtrail} run crosswords --limit 30 --strategy random --strategy lookup \\
      --strategy greedy:proposer=listed,judge=oracle,judge_error=0.1,name=greedy \\
      --strategy tot:proposer=listed,judge=oracle,judge_error=0.1,name=tot"""


def command(out: shared.Out = None) -> None:
    """Compare strategies with a small local model. No key is needed."""
    from backtrail import api
    from backtrail.models.local.model import LocalModel
    from backtrail.models.spec import ModelSpec

    # `make demo` runs us from a virtual environment that is not on the path.
    script = (
        sys.argv[0]
        if sys.argv[0].endswith("backtrail") and not shutil.which("backtrail")
        else "backtrail"
    )
    typer.echo(f"Running {MODEL} on invented crosswords. Its first use downloads 300 MB.", err=True)
    try:
        LocalModel(ModelSpec(model=MODEL)).check()
    except InputError as error:
        error.add_note(WITHOUT_MODEL.format(backtrail=script))
        raise
    run = api.run("crosswords", out=out, **EXPERIMENT)
    shared.conclude(run)
    typer.echo(NEXT.format(backtrail=script, run=run.path))
