"""From a strategy's spec to its controllers."""

import random
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from backtrail.environments.base import Environment
from backtrail.experiments.plan.spec import swept
from backtrail.problem import Problem, State
from backtrail.search.controller import CONTROLLERS, Controller
from backtrail.search.controllers._controls import Control
from backtrail.support.errors import InputError, unknown
from backtrail.support.functions import name_of
from backtrail.support.options import read_options, validated, write_options
from backtrail.support.plugins import WITH_OPTIONS

_SPEC = re.compile(
    rf"((?!{WITH_OPTIONS.pattern})(?:.+?\.py|object):[^:]+|[^:]*)(?::(.*))?", re.DOTALL
)


@dataclass(frozen=True)
class Strategy:
    controller: Controller
    kind: str
    """The controller's name."""
    label: str
    """As it was written; for one point of a sweep, with only the options that are swept."""
    full_label: str


def read_strategies(
    spec: str, environment: type[Environment], objects: Mapping[str, Any]
) -> list[Strategy]:
    found = _SPEC.fullmatch(spec.strip())
    assert found
    reference, options = found[1], read_options(found[2] or "", f"Strategy {found[1]}")
    if reference.startswith("object:"):
        controller = given(reference, objects)
        kind = CONTROLLERS.name_of(type(controller))
        label = _label(kind, controller.model_dump(exclude_unset=True))
        return [Strategy(controller, kind, controller.name or label, controller.name or label)]
    kind, points = reference.rpartition(":")[2], swept(options)
    varied = [key for key in options if len({point[key] for point in points}) > 1]
    strategies = []
    for point in points:
        controller = validated(_class(reference, environment), point, f"Strategy {kind}")
        full = controller.name or _label(kind, point)
        short = _label(controller.name or kind, {key: point[key] for key in varied})
        strategies.append(Strategy(controller, kind, short if varied else full, full))
    return strategies


def given(reference: str, objects: Mapping[str, Any]) -> Any:
    if reference not in objects:
        name = reference.removeprefix("object:")
        raise InputError(f"{name} was a Python object. Pass it again, from Python.")
    return objects[reference]


def _label(kind: str, options: Mapping[str, Any]) -> str:
    shown = {option: _short(option, value) for option, value in options.items()}
    return f"{kind}:{write_options(shown)}" if shown else kind


def _short(option: str, value: Any) -> Any:
    """A name holds no path, so that it stays the same when the project moves."""
    if callable(value):
        return name_of(value)
    if isinstance(value, tuple):
        return ",".join(map(str, value))
    is_path = isinstance(value, str) and (option == "prompts" or ".py:" in value)
    return Path(value).name if is_path else value


def _class(reference: str, environment: type[Environment]) -> type[Controller]:
    if reference in environment.controls:
        return _control(environment.controls[reference])
    if ".py:" not in reference and reference not in CONTROLLERS.modules:
        names = [*CONTROLLERS.names(), *environment.controls]
        if reference not in names:
            raise unknown("strategy", reference, names)
    return CONTROLLERS.find(reference)


def _control(answer: Callable[[Any, random.Random], State]) -> type[Controller]:
    class EnvironmentControl(Control):
        def state(self, problem: Problem, rng: random.Random) -> State:
            return answer(problem, rng)

    return EnvironmentControl
