import pytest
from langchain_core.language_models import FakeListChatModel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, StateGraph

from backtrail import InputError, Search, Trial
from backtrail.environments.game24.rules import Game
from backtrail.search.controllers.greedy import Greedy


def thinks(asked):
    if '"Move:"' in asked.prompt:
        return f"Move: Thought {asked.body['seed']}."
    return "Sure" if "impossible" in asked.prompt else "Answer: 4"


def test_a_problem_of_ones_own_needs_no_model():
    trial = Trial(Game([6, 6, 6, 6]), Greedy(proposer="listed", judge="rules"))
    assert trial.run() == {"expression": "6 + 6 + 6 + 6"}
    assert (trial.search.stop, trial.usage.calls) == ("finished", 0)


def test_no_answer_is_none():
    assert Trial("Why?", "zero-shot", FakeListChatModel(responses=["Hmm.\nHmm."])).run() is None


def test_the_budget_holds_and_a_second_run_pays_nothing(serve):
    server = serve(thinks)
    trial = Trial("2 + 2?", "tot", server.model, budget="calls=5")
    assert trial.run() == trial.run() == {"answer": "4"}
    assert (trial.search.stop, trial.usage.calls, len(server.requests)) == ("budget", 5, 5)


@pytest.mark.parametrize(
    ("strategy", "message"),
    [("tot:k=2|3", "one episode"), ("tto", "Did you mean 'tot'"), ("tot:judge=oracle", "oracle")],
)
def test_what_cannot_work_is_refused_at_once(strategy, message):
    with pytest.raises(InputError, match=message):
        Trial("2 + 2?", strategy, FakeListChatModel(responses=["4"]))


async def test_an_embedded_search_pauses_midway_and_ends_as_it_does_alone(serve):
    server = serve(thinks)
    alone, trial = (Trial("2 + 2?", "greedy", server.model, budget="calls=7") for _ in range(2))
    builder = StateGraph(dict, context_schema=Search)
    builder.add_node("search", trial.graph.compile(interrupt_before=["evaluate"]))
    app = builder.add_edge(START, "search").compile(checkpointer=InMemorySaver())
    config, paused_at = {"configurable": {"thread_id": "1"}}, []

    await app.ainvoke({}, config, context=trial.search)
    while (await app.aget_state(config)).next:
        paused_at.append(len(server.requests))
        await app.ainvoke(None, config, context=trial.search)

    assert paused_at == [1, 3, 5]
    assert await trial.finish() == await alone.arun() == {"answer": "4"}
    assert trial.search.nodes == alone.search.nodes


def test_it_takes_named_models_and_settings_and_keeps_the_answer_as_written(serve):
    solver = serve(
        lambda asked: r"Answer: \Delta ABC" if "Greek" in asked.prompt else "Answer: abc"
    )
    settings = {"verifier": lambda answer: ("Delta" in answer, "Use a Greek letter.")}
    options = {"models": {"big": solver.model}, "settings": settings}
    trial = Trial("Name the triangle.", "verify-all:proposer=@big,judge=rules", **options)
    assert (trial.run(), trial.usage.calls) == ({"answer": r"\Delta ABC"}, 2)


def test_it_streams_each_step_with_its_text(serve):
    def double(number: int):
        return 2 * number

    def script(asked):
        call = '<tool_call>{"name": "double", "arguments": {"number": 2}}</tool_call>'
        return "So it is four.\nAnswer: 4" if asked.prompt == "4" else f"Double it.{call}"

    trial = Trial("2 + 2?", "react", serve(script).model, settings={"tools": [double]})
    added = [(step.text, step.observation) for step in trial.stream() if step.kind == "add"]
    assert added == [("Double it.\ndouble(number=2)", "4"), ("So it is four.\nAnswer: 4", None)]
    assert (trial.run(), trial.usage.calls) == ({"answer": "4"}, 2)


def test_a_stream_that_is_left_stops_the_search(serve):
    trial = Trial("2 + 2?", "tot", serve(thinks).model)
    assert next(step for step in trial.stream() if step.kind == "add").text.startswith("Thought")
    assert trial.usage.calls < 20


async def test_the_graphs_custom_stream_has_the_same_steps(serve):
    trial = Trial("2 + 2?", "cot", serve(thinks).model)
    stream = trial.graph.compile().astream({}, context=trial.search, stream_mode="custom")
    assert [(step.kind, step.text) async for step in stream] == [("add", "Answer: 4")]
    assert await trial.finish() == {"answer": "4"}
