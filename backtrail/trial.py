"""One strategy on one problem, in memory: no run, no journal and no grade."""

import asyncio
from collections.abc import AsyncGenerator, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Unpack

from langgraph.config import get_stream_writer

from backtrail import api, keywords
from backtrail.environments.base import Environment
from backtrail.environments.qa.environment import Questions
from backtrail.experiments.plan.plan import Plan
from backtrail.models.door import Door
from backtrail.problem import Answer, Example, Problem, Question
from backtrail.records import Event, Usage, total
from backtrail.search.flow import Graph
from backtrail.search.search import Search
from backtrail.support.errors import InputError
from backtrail.support.seeds import digest
from backtrail.support.waiting import wait


@dataclass(frozen=True)
class Step:
    """Something that has just happened at a `node` of the search."""

    kind: str
    """expand, add, judge, prune, backtrack, note or select."""
    node: int
    text: str
    """What was written: a new node's move or answer, the judge's feedback, or a free reply."""
    score: float | None
    """The judge's, if it has seen the node."""
    observation: str | None
    """What the node's tool call gave back, if it is one."""


class Trial:
    """Call `run` or `stream`; or make `graph` a part of your own, with `search` as its context.

    `strategy`, `model`, `budget` and the other keywords are as for `backtrail.run`. `settings`
    are those of `qa`, such as a verifier or tools, and need a `problem` that is a text.
    """

    def __init__(
        self,
        problem: str | Problem,
        strategy: keywords.Strategy,
        model: keywords.Model | None = None,
        *,
        budget: keywords.Budget | None = None,
        seed: int = 0,
        **options: Unpack[keywords.ForTrial],
    ) -> None:
        given: dict[str, Any] = {"strategies": strategy, "model": model, "budgets": budget}
        # The plan of a run of one, so that everything is checked and refused as it is for a run.
        environment = _holding(problem, with_settings=bool(options.get("settings")))
        self._plan = Plan(*api._experiment(environment, {**given, **options}))
        if len(self._plan.arm_runners) > 1:
            raise InputError("A trial is one episode. To sweep an option, use backtrail.run.")
        for connected in self._plan.pool.models:
            connected.check()
        self._arm_runner, self._finished = self._plan.arm_runners[0], False
        self._door = Door(None, concurrency=self._plan.experiment.concurrency)
        example = self._arm_runner.dataset.examples[0]
        self.search: Search = self._arm_runner.search(example, self._door, digest(seed))
        """The tree as it grows. Afterwards, `search.stop` says why it ended."""
        self.search.listeners.append(self._to_custom_stream)

    @property
    def graph(self) -> Graph:
        """The controller's graph, not yet compiled. Its `custom` stream has each `Step`."""
        return self._arm_runner.controller.graph()

    @property
    def usage(self) -> Usage:
        """The calls, tokens and dollars spent so far."""
        return total(self.search.agents.conversation.caller.charged.values())

    def run(self) -> Answer | None:
        """`arun`, for code that is not async."""
        return wait(self.arun())

    async def arun(self) -> Answer | None:
        """Search, and give the answer, or None if none was reached. A failure is raised."""
        if not self._finished:
            try:
                await self._arm_runner.run(self.search, {})
                self._finished = True
            finally:
                await self._close()
        return await self.finish()

    def stream(self) -> Iterator[Step]:
        """`astream`, for code that is not async."""
        steps = self.astream()

        async def following() -> Step | None:
            return await anext(steps, None)

        async def close() -> None:
            await steps.aclose()

        try:
            while step := wait(following()):
                yield step
        finally:
            wait(close())

    async def astream(self) -> AsyncGenerator[Step, None]:
        """Search, and give each step as it happens. Afterwards `run` gives the answer at once."""
        steps: asyncio.Queue[Step | None] = asyncio.Queue()
        self.search.listeners.append(lambda *told: steps.put_nowait(self._step(*told)))
        searching = asyncio.create_task(self.arun())
        searching.add_done_callback(lambda _: steps.put_nowait(None))
        try:
            while step := await steps.get():
                yield step
            await searching
        finally:
            searching.cancel()
            await asyncio.wait([searching])

    async def finish(self) -> Answer | None:
        """Settle on the best answer so far, and release the model's connections."""
        if not self._finished:
            try:
                await self.search.finish()
                self._finished = True
            finally:
                await self._close()
        return self.search.written_answer(self.search.chosen or 0)

    def _step(self, event: Event, text: str) -> Step:
        node = self.search[event.node]
        if event.kind in {"add", "select"}:
            moves = "\n".join(filter(None, [node.thought, *node.moves]))
            text = self.search.texts.get(node.id) or moves
        return Step(event.kind, node.id, text, node.score, node.observation)

    def _to_custom_stream(self, event: Event, text: str) -> None:
        with suppress(RuntimeError, KeyError):  # Outside a graph.
            get_stream_writer()(self._step(event, text))

    async def _close(self) -> None:
        await self._door.close(0)
        self._door.halted = None  # After an interruption, `finish` may still write an answer.
        for model in self._plan.pool.models:
            await model.close()


def _holding(problem: str | Problem, *, with_settings: bool) -> Environment:
    """An environment whose only problem is this one."""

    class Given(Environment):
        exemplars: int = 0

        def generate(self, seed: int, count: int) -> Iterator[Example]:
            yield Example("given", Question(problem) if isinstance(problem, str) else problem, None)

    class Asked(Questions):
        def generate(self, seed: int, count: int) -> Iterator[Example]:
            yield Example("given", self.question(str(problem)), None)

    if with_settings and not isinstance(problem, str):
        raise InputError("A problem that is given as an object has its own settings.")
    return Asked() if with_settings else Given()
