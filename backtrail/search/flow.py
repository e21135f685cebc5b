"""Build a controller's LangGraph graph from its steps."""

import typing
from collections.abc import Awaitable, Callable
from typing import Any

from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from backtrail.search.search import MAX_IDLE_STEPS, Search
from backtrail.support.errors import InputError, unknown

Graph = StateGraph[Any, Any, Any, Any]
Step = Callable[[Search, Any], Awaitable[Any]]


def flow(control: type, *steps: Step) -> Graph:
    """A graph with a node for each step, which starts at the first.

    A step is `async def name(search, control)`. It returns `Command(goto=..., update=...)`, and
    its annotation `Command[Literal[...]]` gives the edges; or it returns None, which ends the
    search. `control` is a dataclass whose fields all have defaults.
    """
    graph: Graph = Graph(control, context_schema=Search)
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
        search: Search = runtime.context
        search.idle_steps += 1
        if search.idle_steps > MAX_IDLE_STEPS + len(search.nodes) * 3:
            raise RuntimeError(f"its graph took {search.idle_steps} idle steps and did not end")
        # Caught in the node, so that a graph which embeds this one goes on.
        with search.until_stopped():
            return _checked(await step(search, state), step, graph)
        return None

    return node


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
