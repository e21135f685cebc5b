"""An experiment: what to run, as flags, a TOML file or Python give it."""

import itertools
import os
import re
import tomllib
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from backtrail.experiments.plan import moving
from backtrail.experiments.plan.fork import Fork
from backtrail.journal.reader import EXPERIMENT, FILE, Journal
from backtrail.models.budget import Budget
from backtrail.models.secrets import public_url
from backtrail.models.spec import Addresses, ModelSpec, read_model
from backtrail.support.errors import InputError
from backtrail.support.files import read_text
from backtrail.support.options import Options, read_options, validated
from backtrail.support.plugins import IN_OPTION, WITH_OPTIONS

MAX_ARMS = 2000
_MAX_DOTS = 2000
"""On one line, since tomllib takes quadratic time over a dotted key."""
PAPERS = Path(__file__).parents[1] / "papers"
_CLUSTER = re.compile(r"^(none|local:[1-9]\d{0,2}|(?!local:).+:\d+)$")
_CODE = re.compile(r"(.+?\.py)(:\w+.*)", re.DOTALL)


def _as_list(value: Any) -> Any:
    return value if isinstance(value, list | tuple) else [] if value is None else [value]


def _as_ids(value: Any) -> Any:
    return [str(each) if isinstance(each, int) else each for each in _as_list(value)]


def _without_null(settings: dict[str, Any]) -> dict[str, Any]:
    """TOML has no null. None leaves a setting as it is, and in a sweep is the word `none`."""
    return {
        key: ["none" if v is None else v for v in value] if isinstance(value, list) else value
        for key, value in settings.items()
        if value is not None
    }


def _as_budget(value: Any) -> Any:
    values = read_options(value, "Budget") if isinstance(value, str) else value
    return validated(Budget, values, "Budget") if isinstance(values, dict) else values


class Figure(Options):
    """A published score, to print beside ours."""

    arm: str
    metric: str
    value: float
    model: str
    where: dict[str, str] = Field(default_factory=dict)
    """The tags of the problems that it covers, if not all."""


class Experiment(Options):
    """Its arms are all combinations of settings, strategies, models and budgets.

    A list of values, or `a|b`, sweeps a setting or an option.
    """

    environment: str
    edition: Literal[1, 2] = 2
    """1 has the prompts and defaults of the first release."""
    data: str | None = None
    settings: Annotated[dict[str, Any], AfterValidator(_without_null)] = Field(default_factory=dict)
    strategies: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    model: list[ModelSpec | str] = Field(default_factory=list)
    """What the choice `model` stands for: specs, or `@NAME`. Several are a sweep."""
    models: dict[str, ModelSpec] = Field(default_factory=dict)
    """The models that a role can name as `@NAME`."""
    base_url: Addresses = None
    budgets: Annotated[
        list[Annotated[Budget, BeforeValidator(_as_budget)]], BeforeValidator(_as_list)
    ] = Field(default_factory=list)
    cap: Annotated[Budget, BeforeValidator(_as_budget)] = Budget()
    """What the whole run may really spend."""
    limit: int | None = Field(default=None, ge=1, le=10_000_000)
    problems: Annotated[list[str], BeforeValidator(_as_ids)] = Field(default_factory=list)
    """The ids of the only problems to run, of those that `limit` takes."""
    repeats: int = Field(default=1, ge=1, le=10_000)
    seed: int = Field(default=0, ge=0)
    concurrency: int = Field(default=32, ge=1, le=10_000)
    time_limit: float | None = Field(default=None, gt=0)
    """Seconds for one call to a tool, or to the user's judge, verifier or grader. By default 60."""
    prompts: str | None = None
    reuse: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    match: Literal["tokens", "usd"] | None = None
    until: Literal["settled"] | None = None
    """Stop each arm once its comparison is decided."""
    cluster: str | None = Field(default=None, pattern=_CLUSTER)
    """`local:N`, or the address of a Dask scheduler."""
    title: str = ""
    by: Annotated[list[str], BeforeValidator(_as_list)] = Field(default_factory=list)
    """The tags that its report is broken down by."""
    published: list[Figure] = Field(default_factory=list)
    caveats: str = ""
    """What to know before setting our figures beside the published ones."""
    fork: Fork | None = None
    """The node that every arm goes on from. `backtrail fork` writes it."""

    @model_validator(mode="after")
    def _check_cap(self) -> Self:
        if self.cap.tool_calls is not None:
            raise ValueError("tool_calls limits an episode, so give it as a budget and not a cap")
        return self

    @model_validator(mode="before")
    @classmethod
    def _read_models(cls, values: Any) -> Any:
        named = (
            dict(values.get("models") or {})
            if isinstance(values.get("models") or {}, dict)
            else None
        )
        if named is None:
            return values
        unnamed: list[Any] = []
        for given in _as_list(values.get("model")):
            if isinstance(given, str) and not given.startswith("@"):
                name, fields = read_model(given)
                if name:
                    named[name] = fields
                else:
                    unnamed += _swept_models(fields)
            else:
                unnamed += _swept_models(given) if isinstance(given, dict) else [given]
        named = {n: _model(read_model(m)[1] if isinstance(m, str) else m) for n, m in named.items()}
        return {**values, "model": unnamed, "models": named}

    @property
    def on_openai(self) -> bool:
        specs = [*self.model, *self.models.values()]
        return any(not isinstance(spec, str) and spec.provider == "openai" for spec in specs)

    def stored(self) -> dict[str, Any]:
        """As plain values, without any credentials that were written into an address."""
        values: dict[str, Any] = {"edition": self.edition, **self.model_dump(exclude_defaults=True)}
        for holder in (values, *values.get("model", ()), *values.get("models", {}).values()):
            if isinstance(holder, dict) and holder.get("base_url"):
                holder["base_url"] = public_url(holder["base_url"])
        return values


def _model(fields: Any) -> Any:
    return validated(ModelSpec, fields, "Model") if isinstance(fields, dict) else fields


def _swept_models(fields: dict[str, Any]) -> list[ModelSpec]:
    """Several addresses are replicas, not a sweep."""
    address = {key: fields[key] for key in fields.keys() & {"base_url"}}
    return [_model(point | address) for point in swept(fields | dict.fromkeys(address))]


def swept(options: Mapping[str, Any]) -> list[dict[str, Any]]:
    """Every combination of the values."""
    choices = [
        [part.strip() for part in value.split("|")]
        if isinstance(value, str)
        else _as_list(value) or [None]
        for value in options.values()
    ]
    combinations = list(itertools.islice(itertools.product(*choices), MAX_ARMS + 1))
    if len(combinations) > MAX_ARMS:
        raise InputError(f"This sweep has more than the limit of {MAX_ARMS} arms.")
    return [dict(zip(options, values, strict=True)) for values in combinations]


def packaged() -> dict[str, Path]:
    """The papers' experiments, by name."""
    return {path.stem: path for path in sorted(PAPERS.glob("*.toml"))}


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    for number, line in enumerate(text.split("\n"), 1):
        if line.count(".") > _MAX_DOTS:
            raise InputError(f"{path}, line {number}: more dots than the limit of {_MAX_DOTS:,}.")
    try:
        return tomllib.loads(text)
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(f"{path}: not valid TOML: {error}.") from None


def read_experiment(target: str, overrides: Mapping[str, Any]) -> Experiment:
    """`target` is an environment, a TOML file or a packaged experiment."""
    path = Path(target) if target.lower().endswith(".toml") else packaged().get(target)
    values: dict[str, Any] = {"environment": _anchored_code(target, Path.cwd())}
    if path:
        values = _anchored(read_toml(path), path.resolve().parent)
        # Only the first release left the edition out of the file in a run's folder.
        if path.name == EXPERIMENT and path.with_name(FILE).exists():
            values.setdefault("edition", 1)
            with suppress(InputError), Journal(path.parent) as journal:
                values = moving.with_places(values, moving.places_now(journal))
    return overridden(values, overrides, str(path or "Experiment"))


def overridden(values: dict[str, Any], overrides: Mapping[str, Any], source: str) -> Experiment:
    for key, value in _anchored(overrides, Path.cwd()).items():
        merges = key in {"settings", "models"} and isinstance(values.get(key), dict)
        if key == "model" and all(isinstance(m, str) and read_model(m)[0] for m in _as_list(value)):
            value = [*_as_list(values.get(key)), *_as_list(value)]  # They only name models.
        values[key] = values[key] | value if merges else value
    experiment = validated(Experiment, values, source)
    if experiment.on_openai and not experiment.base_url and os.environ.get("OPENAI_BASE_URL"):
        return experiment.model_copy(update={"base_url": os.environ["OPENAI_BASE_URL"]})
    return experiment


def _anchored(values: Mapping[str, Any], folder: Path) -> dict[str, Any]:
    """With absolute paths, so that a run can be resumed from anywhere."""

    def path(text: str) -> str:
        return "|".join(
            part
            if part.startswith("published:")
            else os.path.normpath(folder / Path(part).expanduser())
            for part in text.split("|")
        )

    def anchor(key: str, value: Any) -> Any:
        if isinstance(value, list | tuple):
            return [anchor(key, item) for item in value]
        if key == "settings" and isinstance(value, dict):
            return {name: anchor("setting", item) for name, item in value.items()}
        if isinstance(value, Path):
            return path(str(value))
        if not isinstance(value, str):
            return value
        if key in {"data", "prompts"} or (key == "reuse" and (folder / value).exists()):
            return path(value)
        if key == "strategies":
            value = value if WITH_OPTIONS.match(value) else _anchored_code(value, folder)
            for option in (moving.PROMPTS_OPTION, IN_OPTION):
                value = option.sub(lambda found: path(found[0].strip()), value)
            return value
        if key in {"environment", "setting"}:
            return "|".join(_anchored_code(part, folder) for part in value.split("|"))
        return value

    return {key: anchor(key, value) for key, value in values.items()}


def _anchored_code(text: str, folder: Path) -> str:
    found = _CODE.fullmatch(text)
    return f"{os.path.normpath(folder / Path(found[1]).expanduser())}{found[2]}" if found else text
