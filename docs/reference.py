"""Write docs/reference.md from the code. A test checks that the page is current.

python docs/reference.py
"""

import inspect
from pathlib import Path

import typer

from backtrail.cli.main import app
from backtrail.environments.base import ENVIRONMENTS
from backtrail.search.controller import CONTROLLERS, Solving, Stepwise
from backtrail.support.options import public_fields

PAGE = Path(__file__).with_suffix(".md")


def summary(text):
    return inspect.cleandoc(text).partition("\n")[0]


def names(items):
    return ", ".join(f"`{item}`" for item in items)


def table(header, rows):
    lines = [f"| {' | '.join(row)} |" for row in (header, *rows)]
    return "\n".join([lines[0], "|---" * len(header) + "|", *lines[1:]])


def page():
    shared = {*Stepwise.model_fields, *Solving.model_fields}
    commands = [
        (f"`{name}`", summary(command.help))
        for name, command in typer.main.get_command(app).commands.items()
    ]
    environments = [
        (f"[`{name}`](environments/{name}.md)", summary(kind.__doc__), names(kind.controls))
        for name in ENVIRONMENTS.modules
        for kind in [ENVIRONMENTS.find(name)]
    ]
    strategies = [
        (
            f"`{name}`",
            summary(kind.__doc__),
            names(o for o in public_fields(kind) if o not in shared),
        )
        for name in CONTROLLERS.modules
        for kind in [CONTROLLERS.find(name)]
    ]
    return f"""# Commands, environments and strategies

<!-- docs/reference.py writes this page. -->

## Commands

`backtrail COMMAND --help` explains each flag.

{table(("Command", "What it does"), commands)}

## Environments

`backtrail list NAME` explains an environment's settings and controls.

{table(("Environment", "Task", "Controls"), environments)}

## Strategies

`backtrail list NAME` gives a strategy's paper, its cost and all its options.
[Strategies](strategies.md) helps you to choose one.

{table(("Strategy", "What it does", "Its own options"), strategies)}
"""


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
