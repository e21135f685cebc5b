"""The keywords of the functions in `api.py`, so that an editor can list and check them.

Most are the keys of an experiment file, which are the flags of `backtrail run --help`.
"""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any, Literal, Required, TypedDict

from langchain_core.language_models import BaseChatModel

from backtrail.environments.base import Environment
from backtrail.reports.run import Run
from backtrail.search.controller import Controller

Strategy = str | Controller | type[Controller]
Model = str | dict[str, Any] | BaseChatModel
Budget = str | dict[str, Any]


class Models(TypedDict, total=False):
    model: Model | Sequence[Model] | None
    models: Mapping[str, Model] | None


class Connection(TypedDict, total=False):
    base_url: str | Sequence[str] | None
    cap: Budget | None
    concurrency: int | None


class Objects(Models, total=False):
    """What may be a Python object. A run cannot store one, so it is passed again to reopen it."""

    environment: str | Environment | type[Environment] | None
    strategies: Strategy | Sequence[Strategy] | None
    settings: dict[str, Any] | None


class Resumable(Objects, Connection, total=False):
    cluster: str | None
    time_limit: float | None


class ExperimentKeys(Resumable, total=False):
    data: str | Path | Iterable[Any] | None
    budgets: Budget | Sequence[Budget] | None
    limit: int | None
    problems: str | Sequence[str] | None
    repeats: int | None
    seed: int | None
    prompts: str | Path | None
    reuse: str | Path | Run | Sequence[str | Path | Run] | None
    match: Literal["tokens", "usd"] | None
    until: Literal["settled"] | None
    edition: Literal[1, 2] | None
    title: str | None
    by: str | Sequence[str] | None
    published: Sequence[dict[str, Any]] | None
    caveats: str | None
    fork: dict[str, Any] | None


class Forkable(Objects, Connection, total=False):
    budgets: Budget | Sequence[Budget] | None
    prompts: str | Path | None


class ForReplay(Objects, total=False):
    callbacks: Sequence[Any]
    problems: str | Sequence[str]
    debug: bool


class ForResume(Resumable, total=False):
    callbacks: Sequence[Any]
    progress: bool
    max_tokens: int | None


class ForRun(ExperimentKeys, total=False):
    callbacks: Sequence[Any]
    progress: bool
    debug: bool
    out: str | Path | None


class ForFork(Forkable, total=False):
    arm: Required[str]
    node: Required[int]
    repeat: int
    callbacks: Sequence[Any]
    progress: bool
    out: str | Path | None


class ForScore(ExperimentKeys, total=False):
    predictions: Required[str | Path]
    out: str | Path | None


class ForRegrade(Objects):
    out: str | Path


class ForGenerate(Models, Connection):
    pass


class ForTrial(TypedDict, total=False):
    models: Mapping[str, Model] | None
    settings: dict[str, Any] | None
    base_url: str | Sequence[str] | None
    prompts: str | Path | None
    edition: Literal[1, 2] | None
    concurrency: int | None
    time_limit: float | None
