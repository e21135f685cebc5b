"""The defaults that an arm is built with: an edition's, or those that its run stored."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, TypeVar

from pydantic import BaseModel

from backtrail.agents.conventions import Conventions
from backtrail.agents.prompts import Prompts
from backtrail.environments.base import ENVIRONMENTS, Environment
from backtrail.journal.editions import frozen_defaults
from backtrail.records import Arm
from backtrail.search.controller import Controller

M = TypeVar("M", bound=BaseModel)
Tables = Mapping[str, Mapping[str, Any]]


@dataclass(frozen=True)
class Edition:
    """How an edition differs from the code, which holds the current one.

    Each method also takes the arm that a run stored, if there is one. What that has comes first.
    """

    conventions: Mapping[str, Any] = field(default_factory=dict)
    options: Tables = field(default_factory=dict)
    """By the name of the controller class that declares them."""
    settings: Tables = field(default_factory=dict)
    """By environment."""
    templates: Mapping[str, str] = field(default_factory=dict)
    wording: Tables = field(default_factory=dict)
    """By environment: the templates with which it replaces the shared ones."""

    def conventions_of(self, stored: Arm | None) -> Conventions:
        return Conventions(**{**self.conventions, **(stored.conventions if stored else {})})

    def options_of(self, kind: type[Controller]) -> dict[str, Any]:
        return {
            name: value
            for owner, options in self.options.items()
            for name, value in options.items()
            if declared_by(kind, name) == owner
        }

    def controller(self, controller: Controller, stored: Arm | None) -> Controller:
        defaults = self.options_of(type(controller))
        return _with_defaults(controller, defaults | (stored.options if stored else {}))

    def environment(self, environment: Environment, stored: Arm | None) -> Environment:
        defaults = _for(environment, self.settings)
        return _with_defaults(environment, defaults | (stored.settings if stored else {}))

    def prompts(
        self,
        controller: Controller,
        environment: Environment,
        own: Mapping[str, str],
        stored: Arm | None,
    ) -> Prompts:
        fixed = _for(environment, self.wording) | (stored.templates if stored else {})
        return Prompts({**self.templates, **controller.wording}, own, fixed)


def edition(number: int) -> Edition:
    return Edition(**frozen_defaults(number))


def declared_by(kind: type[Controller], option: str) -> str:
    """Nothing for an option of the user's own class, whose default no edition decides."""
    owner = next((c for c in kind.__mro__ if option in vars(c).get("__annotations__", ())), object)
    return owner.__name__ if owner.__module__.startswith("backtrail.") else ""


def _for(environment: Environment, tables: Tables) -> dict[str, Any]:
    found = (tables[name] for name in tables if isinstance(environment, ENVIRONMENTS.find(name)))
    return dict(next(found, {}))


def _with_defaults(options: M, defaults: Mapping[str, Any]) -> M:
    """`options`, with `defaults` in the fields that the user did not set."""
    given = {name: getattr(options, name) for name in options.model_fields_set}
    now = options.model_dump(mode="json", exclude=set(given)) if defaults else {}
    changed = {name: value for name, value in defaults.items() if now.get(name, value) != value}
    return type(options).model_validate(given | changed) if changed else options
