"""The models of a run, and which of them fills which role."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from backtrail.agents.caller import RoleModel
from backtrail.agents.conventions import Conventions
from backtrail.environments.qa.rules import ModelKey
from backtrail.experiments.plan.examples import Dataset
from backtrail.experiments.plan.spec import Experiment
from backtrail.models.base import Model
from backtrail.models.budget import Budget
from backtrail.models.connect import connect, with_defaults, wrap
from backtrail.models.prices import Price
from backtrail.models.spec import ModelSpec, Sampling
from backtrail.records import Arm, Request
from backtrail.search.controller import Controller, is_model
from backtrail.support.errors import InputError, unknown
from backtrail.support.options import write_options

PRICE: TypeAdapter[Price | None] = TypeAdapter(Price | None)
_ONE_CALL, _MANY_CALLS = 1 / 2, 1 / 4
"""The share of an episode's budget that one reply may take by default."""


class ModelPool:
    """A model is connected when a role first needs it."""

    def __init__(
        self, experiment: Experiment, objects: Mapping[str, Any], *, offline: bool
    ) -> None:
        self._experiment, self._objects, self._offline = experiment, objects, offline
        self._models: dict[str, Model] = {}

    @property
    def models(self) -> list[Model]:
        return list(self._models.values())

    def defaults(self, strategy: str) -> list[tuple[ModelSpec | None, str]]:
        """Each model that the choice `model` stands for, with how it differs from the rest."""
        given, named = self._experiment.model, self._experiment.models
        if not given and (len(named) == 1 or "default" in named):
            given = ["@default" if "default" in named else f"@{next(iter(named))}"]
        if not given:
            hint = f"--model @{next(iter(named))}" if named else "--model hf:google/flan-t5-small"
            raise InputError(f"Strategy {strategy} needs a model. Give one, as in {hint}.")
        specs = [self._named(model) if isinstance(model, str) else model for model in given]
        labels = [model if isinstance(model, str) else _difference(model, specs) for model in given]
        return [
            (spec, label if len(specs) > 1 else "")
            for spec, label in zip(specs, labels, strict=True)
        ]

    def role_models(
        self,
        controller: Controller,
        default: ModelSpec | None,
        budget: Budget,
        conventions: Conventions,
        stored: Arm | None,
    ) -> dict[str, RoleModel]:
        role_models = {}
        for role, choice in controller.roles().items():
            spec = self._named(choice) if choice.startswith("@") else default
            if spec and is_model(choice):
                model = self._priced(spec, role, budget, stored)
                chosen = _chosen(controller, role, spec)
                defaults = {
                    "temperature": _temperature(controller, role, model, chosen, conventions),
                    "max_tokens": _cap(controller, model, budget, chosen, conventions),
                }
                if stored and stored.conventions:
                    defaults = stored.sampling[role]
                sampling = Sampling.model_validate(defaults | chosen)
                role_models[role] = RoleModel(
                    role, model, sampling, conventions, "max_tokens" in chosen
                )
        return role_models

    def grader(
        self, dataset: Dataset, conventions: Conventions, stored: Arm | None
    ) -> RoleModel | None:
        """The model that grades these problems, if one does."""
        key = next((example.key for example in dataset.examples if example.key), None)
        if not isinstance(key, ModelKey):
            return None
        model = self._priced(self._named(key.model), "grader", Budget(), stored)
        chosen = model.spec.model_dump(include=set(Sampling.model_fields), exclude_none=True)
        sampling = Sampling(**{"max_tokens": conventions.max_tokens, **chosen})
        conventions = replace(conventions, stop_when_cut_off=False)
        return RoleModel("grader", model, sampling, conventions, "max_tokens" in chosen)

    def _priced(self, spec: ModelSpec, role: str, budget: Budget, stored: Arm | None) -> Model:
        model = self._connected(spec)
        if stored and role in stored.prices:
            model.price = PRICE.validate_python(stored.prices[role])
        matches = self._experiment.match == "usd" and role != "grader"
        if model.price is None and (matches or {budget.usd, self._experiment.cap.usd} != {None}):
            raise InputError(
                f"Counting dollars needs the price of {spec.model}. Add "
                "input_price=X,output_price=Y to it, in dollars for a million tokens."
            )
        return model

    def _named(self, reference: str) -> ModelSpec:
        if reference[1:] not in self._experiment.models:
            raise unknown("model", reference, (f"@{name}" for name in self._experiment.models))
        return self._experiment.models[reference[1:]]

    def _connected(self, spec: ModelSpec) -> Model:
        spec = with_defaults(spec, self._experiment.base_url, self._experiment.on_openai)
        # Sampling travels with each request, so a sweep of it shares one connection.
        key = spec.model_dump_json(exclude=set(Sampling.model_fields))
        if key not in self._models:
            chat = self._objects.get(spec.model)
            self._models[key] = (
                connect(spec, offline=self._offline) if chat is None else wrap(spec, chat)
            )
        return self._models[key]


def _chosen(controller: Controller, role: str, spec: ModelSpec) -> dict[str, Any]:
    """The sampling settings that the user gave. The strategy's come before the model's."""
    options = controller.agent_options()
    own = options.judge_sampling if role == "judge" else options.sampling
    given = spec.model_dump(include=set(Sampling.model_fields), exclude_none=True)
    return given | own.model_dump(exclude_none=True)


def _temperature(
    controller: Controller,
    role: str,
    model: Model,
    chosen: Mapping[str, Any],
    conventions: Conventions,
) -> float | None:
    if conventions.spare_thinkers and model.thinks(
        Request((), **Sampling(**chosen).model_dump(exclude_none=True))
    ):
        return None
    if role == "judge":
        return conventions.judge_temperature
    own = controller.agent_options().default_temperature
    return conventions.temperature if own is None else own


def _cap(
    controller: Controller,
    model: Model,
    budget: Budget,
    chosen: Mapping[str, Any],
    conventions: Conventions,
) -> int:
    """A call reserves all of its cap, so the default leaves a budget room for prompts and calls."""
    affordable = [max(conventions.max_tokens, 2 * chosen.get("thinking_budget", 0))]
    share = (
        _ONE_CALL
        if controller.most_steps(depth=2) == 1 and "judge" not in controller.roles()
        else _MANY_CALLS
    )
    if conventions.fit_cap and budget.tokens is not None:
        affordable.append(int(budget.tokens * share))
    if conventions.fit_cap and budget.usd is not None and model.price and model.price.output:
        affordable.append(int(budget.usd * share / model.price.of(0, 1)))
    return max(1, min(affordable))


def _difference(spec: ModelSpec, specs: list[ModelSpec]) -> str:
    rivals = [other for other in specs if other.model == spec.model]
    shown = {
        field: value
        for field, value in vars(spec).items()
        if field in {*Sampling.model_fields, "thinks", "identity"}
        and any(getattr(rival, field) != value for rival in rivals)
    }
    if not shown and len(rivals) > 1:
        shown = {"endpoint": rivals.index(spec) + 1}
    name = spec.name if len(rivals) < len(specs) else ""
    if any(other.name == name and other.model != spec.model for other in specs):
        name = spec.model  # Only the provider tells them apart.
    return ",".join(filter(None, [name, write_options(shown)]))
