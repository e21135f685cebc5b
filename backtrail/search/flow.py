"""Build a controller's LangGraph graph from its steps."""

import asyncio
import typing
from collections.abc import Awaitable, Callable
from typing import Any

from langgraph.errors import GraphRecursionError
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from backtrail.search.search import MAX_IDLE_STEPS, Search
from backtrail.support.errors import InputError, unknown

Graph = StateGraph[Any, Any, Any, Any]
Step = Callable[[Search, Any], Awaitable[Any]]


class Flow(Graph):
    """A graph of steps, which can also be followed without LangGraph's runtime."""

    def __init__(self, control: type, steps: tuple[Step, ...]) -> None:
        super().__init__(control, context_schema=Search)
        self._steps = {step.__name__: step for step in steps}

    async def follow(self, search: Search, limit: int) -> None:
        """Take the steps in a plain loop, for an episode that nobody listens to.

        That is enough for our own steps, which name one next step and replace fields. A user's may
        need the runtime, as for `Send`, a reducer or `interrupt`.
        """
        state, search.step = self.state_schema(), next(iter(self._steps))
        for _ in range(limit):
            command = await _take(self._steps[search.step], search, state, self)
            if command is None:
                return
            vars(state).update(command.update or {})
            search.step = command.goto
            await asyncio.sleep(0)  # A search without a model would block all others, and Ctrl-C.
        raise GraphRecursionError


def flow(control: type, *steps: Step) -> Graph:
    """A graph with a node for each step, which starts at the first.

    A step is `async def name(search, control)`. It returns `Command(goto=..., update=...)`, and
    its annotation `Command[Literal[...]]` gives the edges; or it returns None, which ends the
    search. `control` is a dataclass whose fields all have defaults.
    """
    graph = Flow(control, steps)
    for step in steps:
        returns = typing.get_type_hints(step).get("return")
        graph.add_node(step.__name__, _node(step, graph), destinations=_targets(returns) or (END,))
    return graph.add_edge(START, steps[0].__name__)


def _targets(annotation: Any) -> tuple[str, ...]:
    if annotation is type(None):
        return (END,)
    if isinstance(annotation, str):
        return (annotation,)
    return tuple(target for part in typing.get_args(annotation) for target in _targets(part))


def _node(step: Step, graph: Graph) -> Any:
    async def node(state: Any, runtime: Runtime[Any]) -> Any:
        return await _take(step, runtime.context, state, graph)

    return node


async def _take(step: Step, search: Search, state: Any, graph: Graph) -> Any:
    search.idle_steps += 1
    if search.idle_steps > MAX_IDLE_STEPS + len(search.nodes) * 3:
        raise RuntimeError(f"its graph took {search.idle_steps} idle steps and did not end")
    # Caught in the node, so that a graph which embeds this one goes on.
    with search.until_stopped():
        return _checked(await step(search, state), step, graph)
    return None


def _checked(result: Any, step: Step, graph: Graph) -> Any:
    """LangGraph ignores a name that it does not know, and the search would just end."""
    if isinstance(result, Command) and result.graph is None:
        for target in [result.goto] if not isinstance(result.goto, list | tuple) else result.goto:
            if isinstance(target, str) and target not in graph.nodes and target != END:
                raise InputError(f"In {step.__name__}: {unknown('step', target, graph.nodes)}")
        for name in result.update if isinstance(result.update, dict) else ():
            if name not in graph.channels:
                raise InputError(f"In {step.__name__}: {unknown('field', name, graph.channels)}")
    return result
