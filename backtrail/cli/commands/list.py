import inspect
import tomllib
from typing import TYPE_CHECKING, Annotated, Any, Literal, get_args, get_origin

import typer

from backtrail.support.errors import InputError, unknown

if TYPE_CHECKING:
    from pydantic import BaseModel

    from backtrail.support.plugins import Catalogue


def command(
    name: Annotated[
        str | None,
        typer.Argument(help="An environment, a strategy, FILE.py:NAME or `model`, to explain."),
    ] = None,
) -> None:
    """Show environments, strategies, experiments and their options."""
    from backtrail.environments.base import ENVIRONMENTS
    from backtrail.experiments.plan.spec import packaged
    from backtrail.search.controller import CONTROLLERS

    if name:
        _explain(_named(name, ENVIRONMENTS, CONTROLLERS))
        return
    controls = {
        f"{control} ({each})": _summary(answer)
        for each in ENVIRONMENTS.modules
        for control, answer in ENVIRONMENTS.find(each).controls.items()
    }
    papers = {each: tomllib.loads(path.read_text("utf-8")) for each, path in packaged().items()}
    _table("Environments", {each: _line(ENVIRONMENTS, each) for each in ENVIRONMENTS.names()})
    _table("Strategies", {each: _line(CONTROLLERS, each) for each in CONTROLLERS.names()})
    _table("Strategies of one environment", controls)
    _table("Experiments", {each: paper["title"] for each, paper in papers.items()})
    typer.echo("`backtrail list NAME` explains an environment, a strategy or `model` in full.")


def _named(name: str, *catalogues: "Catalogue[Any]") -> Any:
    from backtrail.models.spec import ModelSpec
    from backtrail.support.plugins import from_file

    for catalogue in catalogues:
        if name in catalogue.names():
            return catalogue.find(name)
    kind = ModelSpec if name == "model" else from_file(name) if ".py:" in name else None
    if not hasattr(kind, "model_fields"):
        raise unknown("environment or strategy", name, (n for c in catalogues for n in c.names()))
    return kind


def _summary(described: object) -> str:
    return (described.__doc__ or "").strip().partition("\n")[0]


def _line(catalogue: "Catalogue[Any]", name: str) -> str:
    from backtrail.search.controller import Judging, Writing
    from backtrail.support.options import public_fields

    try:
        kind = catalogue.find(name)
    except InputError as error:
        return str(error)
    shared = {*Writing.model_fields, *Judging.model_fields} - {"judge"}
    own = [option for option in public_fields(kind) if option not in shared]
    return f"{_summary(kind)}\nOptions: {', '.join(own)}" if own else _summary(kind)


def _explain(kind: "type[BaseModel]") -> None:
    from backtrail.search.controller import Controller, Judging, Writing
    from backtrail.support.options import public_fields

    common = {*Writing.model_fields, *Judging.model_fields} if issubclass(kind, Controller) else ()
    own: dict[str, str] = {}
    shared: dict[str, str] = {}
    for option, field in public_fields(kind).items():
        parts = (field.annotation, *get_args(field.annotation))
        choices = [str(c) for part in parts if get_origin(part) is Literal for c in get_args(part)]
        plain = not (field.is_required() or field.default_factory)
        given = ",".join(map(str, d)) if isinstance(d := field.default, tuple) else d
        default = f"={given}".lower() if plain else ""
        listed = f" ({', '.join(choices)})" if choices else ""
        rows = shared if option in common else own
        rows[f"{option}{default}"] = f"{field.description or ''}{listed}"
    typer.echo(inspect.cleandoc(kind.__doc__ or "") + "\n")
    _table("Options", own)
    _table("Options that other strategies have too", shared)
    _table("Controls", {name: _summary(c) for name, c in getattr(kind, "controls", {}).items()})


def _table(title: str, rows: dict[str, str]) -> None:
    from rich.console import Console
    from rich.table import Table

    table = Table(
        title=title, title_justify="left", title_style="bold", box=None, show_header=False
    )
    table.add_column(style="cyan", no_wrap=True)
    for row in rows.items():
        table.add_row(*row)
    if rows:
        Console(markup=False, highlight=False).print(table, "")
