"""A built-in graph searches alike in LangGraph, paused at every step, and in a plain loop."""

import random
import zlib

import pytest
from langchain_core.callbacks import BaseCallbackHandler
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.pregel import Pregel

import backtrail
from backtrail import Trial
from backtrail.search.controller import CONTROLLERS, Controller
from backtrail.search.controllers.greedy import Greedy
from tests.search.toy import Word, Words, weighing

SETTINGS = {"secret": "cab", "letters": "abc"}
GRAPHS = [
    name for name in CONTROLLERS.modules if CONTROLLERS.find(name).graph is not Controller.graph
]


def fickle(asked):
    """Its opinions are arbitrary, but the same every time."""
    prompt = asked.prompt
    chance = [0.1, 0.2, 0.4, 0.7][zlib.crc32(prompt.encode()) % 4]
    if "yes or no" in prompt:
        return weighing(asked, {"yes": chance, "no": 1 - chance})
    if "likely or impossible" in prompt:
        return weighing(asked, {"sure": chance, "impossible": 1 - chance})
    letters = random.Random(asked.body["seed"]).choices("abc", k=3)
    return (
        "\n".join(f"Move: {c}" for c in letters)
        if '"Move:"' in prompt
        else f"Answer: {''.join(letters)}"
    )


@pytest.fixture
def invoked(monkeypatch):
    """The graphs that LangGraph has run."""
    graphs, original = [], Pregel.ainvoke

    def spy(graph, *given, **named):
        graphs.append(graph.name)
        return original(graph, *given, **named)

    monkeypatch.setattr(Pregel, "ainvoke", spy)
    return graphs


def test_the_trace_is_the_same_whether_or_not_someone_listens(serve, invoked):
    strategies = [name for name in GRAPHS if name != "induce"]  # It needs training pairs.
    options = {"strategies": strategies, "model": serve(fickle).model, "budgets": "calls=14"}
    words = Words(**SETTINGS, links=[(0,), (0, 2)])
    alone = backtrail.run(words, limit=1, progress=False, **options)
    assert invoked == []
    heard = backtrail.run(
        words,
        limit=1,
        progress=False,
        callbacks=[BaseCallbackHandler()],
        reuse=[alone.path],
        **options,
    )
    assert sorted(invoked) == sorted(strategies)
    for first, second in zip(alone.episodes(), heard.episodes(), strict=True):
        assert first == second and not first.error
        assert alone.trace(first) == heard.trace(second)


def test_a_users_graph_always_has_the_runtime(serve, invoked):
    class Mine(Greedy):
        """Its steps might stream or interrupt."""

    backtrail.run(Words(), strategies=Mine(), model=serve(fickle).model, limit=1, progress=False)
    assert len(invoked) == 1


@pytest.mark.parametrize(
    ("strategy", "links"),
    [
        *((f"{name}:steps=7", None) for name in ("tot", "best-first", "mcts", "verify-all")),
        ("ab-mcts:samples=5", [(0, 1)]),
        ("backjump:proposer=listed,steps=7", None),
        ("backjump:proposer=listed,steps=7", [(0, 1), (1, 2), (2,)]),
    ],
)
async def test_a_state_that_changes_in_place_survives_a_checkpoint(serve, strategy, links):
    model, word = serve(fickle).model, Word(Words(**SETTINGS, links=links))
    alone, paused = Trial(word, strategy, model), Trial(word, strategy, model)
    graph = paused.graph.compile(InMemorySaver(), interrupt_before="*")
    config, given, steps = {"configurable": {"thread_id": "1"}}, {}, 0
    while given is not None or (await graph.aget_state(config)).next:
        await graph.ainvoke(given, config, context=paused.search)
        given, steps = None, steps + 1
    assert await paused.finish() == await alone.arun()
    assert paused.search.events == alone.search.events and steps > 6
