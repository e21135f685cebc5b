"""Call a model outside any episode. Calls are journaled, so a repeated command resumes."""

import asyncio
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from backtrail.agents.caller import Caller, RoleModel, Stopped
from backtrail.experiments.plan.spec import Experiment, read_experiment
from backtrail.experiments.spending import open_door
from backtrail.journal.reader import FILE, Journal
from backtrail.journal.recorder import Recorder, create
from backtrail.models.base import CallFailed, Model
from backtrail.models.budget import Budget
from backtrail.models.connect import connect, with_defaults
from backtrail.models.door import Door
from backtrail.models.spec import Sampling
from backtrail.records import Manifest, Reply, Request
from backtrail.support.errors import BacktrailError, InputError
from backtrail.support.seeds import digest


@dataclass(frozen=True)
class Client:
    """Sends requests to the model. A request is paid for once, however often it is asked."""

    role_model: RoleModel
    door: Door
    seed: int

    async def ask(self, requests: Sequence[Request], draw: int = 0) -> list[Reply | CallFailed]:
        """Await every request before raising an error, so that no paid reply goes unrecorded."""
        calls = (self._one(request, draw) for request in requests)
        results = await asyncio.gather(*calls, return_exceptions=True)
        for result in results:
            if not isinstance(result, Reply | CallFailed):
                raise result
        return [result for result in results if isinstance(result, Reply | CallFailed)]

    async def _one(self, request: Request, draw: int) -> Reply:
        caller = Caller(self.door, Budget(), digest(self.seed, draw))
        try:
            return [response.reply async for response in caller.ask(self.role_model, [request])][-1]
        except Stopped as stop:
            return Reply(str(stop), finish="too_long")


@dataclass(frozen=True)
class JournaledModel:
    """The one model of a command, with its cap, concurrency and seed."""

    command: str
    experiment: Experiment
    model: Model

    @classmethod
    def of(cls, command: str, options: Mapping[str, Any]) -> "JournaledModel":
        """`options` are those of a run: model, base_url, cap, concurrency, seed and limit."""
        experiment = read_experiment("kgqa", options)
        specs = [*experiment.model, *experiment.models.values()]
        if len(specs) != 1 or isinstance(specs[0], str):
            raise InputError(f"{command} takes exactly one model.")
        model = connect(with_defaults(specs[0], experiment.base_url, experiment.on_openai))
        if model.price is None and experiment.cap.usd is not None:
            raise InputError(
                f"Counting dollars needs the price of {model.spec.model}. Add "
                "input_price=X,output_price=Y to it, in dollars for a million tokens."
            )
        return cls(command, experiment, model)

    @asynccontextmanager
    async def open(self, folder: Path, defaults: Sampling) -> AsyncIterator[Client]:
        """The journal in `folder` is keyed by request, so it stays valid if the options change."""
        experiment, spec = self.experiment, self.model.spec
        async with AsyncExitStack() as stack:
            stack.push_async_callback(self.model.close)
            self.model.check()
            if not (folder / FILE).exists() or _command_of(folder) != self.command:
                created = datetime.now(UTC).isoformat(timespec="seconds")
                create(folder, Manifest(self.command, (), experiment.stored(), created), [])
            own = spec.model_dump(include=set(Sampling.model_fields), exclude_none=True)
            role_model = RoleModel(self.command, self.model, defaults.model_copy(update=own))
            async with Recorder(folder) as recorder:
                door = await open_door(recorder, experiment, (), offline=False)
                try:
                    yield Client(role_model, door, experiment.seed)
                except BacktrailError as error:
                    if door.halted or not isinstance(error, InputError):
                        error.add_note(f"Its calls are kept in {folder}. To go on, run it again.")
                    raise
                finally:
                    await door.close(0)


def _command_of(folder: Path) -> str:
    with Journal(folder) as journal:
        return journal.manifest.environment
