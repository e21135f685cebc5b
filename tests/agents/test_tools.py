"""Tool calls as moves: under every controller, in worlds with state, and for the user's agent."""

import asyncio
import json
import subprocess
import sys
import threading
from pathlib import Path
from typing import Literal, TypedDict

import pytest
from aiohttp import web
from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.output_parsers import StrOutputParser
from langchain_core.prompts import ChatPromptTemplate
from langchain_core.tools import tool
from langgraph.graph import START, StateGraph
from pydantic import BaseModel

import backtrail
from backtrail import Example, InputError, Question, RunHalted
from backtrail.agents.tools import MAX_OBSERVATION
from backtrail.search.controllers.agent import Agent
from backtrail.search.controllers.greedy import Greedy
from backtrail.support.tool_calls import ToolCall
from tests.search.agents import build
from tests.sums import Sums, Total

ROW = {"id": "q", "question": "What is the code of the door?", "answer": "42"}


def call(name, **arguments):
    return str(ToolCall(name, arguments))


def observed(asked):
    return [turn["content"] for turn in asked.body["messages"] if turn["role"] == "tool"]


def looks_up(asked):
    """Calls the tool, and answers what it saw. As a judge it wants the observation."""
    if "or impossible" in asked.prompt:
        return "Verdict: sure" if "Observation: 42" in asked.prompt else "Verdict: impossible"
    if not asked.body.get("tools"):
        return "Answer: 42" if "Observation: 42" in asked.prompt else "Answer: 0"
    seen = observed(asked)
    return f"Answer: {seen[-1]}" if seen else f"I must look.\n{call('code', of='door')}"


@pytest.fixture
def made():
    return []


@pytest.fixture
def code(made):
    def code(of: str) -> int:
        """The code of a thing."""
        made.append(of)
        return {"door": 42, "gate": 7}[of]

    return code


def qa(server, strategies, tools, **options):
    options = {"data": [ROW], "model": server.model, "progress": False, **options}
    return backtrail.run("qa", strategies=strategies, settings={"tools": tools}, **options)


def test_react_thinks_calls_observes_and_answers(serve, code, made, cli):
    server = serve(looks_up)
    run = qa(server, "react", code)

    (episode,) = run.episodes()
    _, step, answer = run.trace(episode).nodes
    assert (step.thought, step.moves, step.observation) == (
        "I must look.",
        ('code(of="door")',),
        "42",
    )
    assert (answer.parent, answer.observation, episode.outcome) == (step.id, None, "correct")
    assert (episode.usage.calls, episode.functions["tool"].calls) == (2, 1)
    described = server.requests[0].body["tools"][0]["function"]
    assert (described["name"], described["description"]) == ("code", "The code of a thing.")
    _, asked, result = server.requests[1].body["messages"]
    assert (
        asked["content"] == "I must look."
        and asked["tool_calls"][0]["id"] == result["tool_call_id"]
    )
    backtrail.replay(run, settings={"tools": code})
    assert made == ["door"]


SEARCHES = ["tot", "beam", "mcts:reflect=true", "greedy", "staged", "best-first", "backjump"]
SAMPLERS = ["particles:samples=2", "self-consistency:samples=2", "best-of-n:samples=2", "reflexion"]


def test_every_search_branches_over_tool_calls_and_an_identical_call_runs_once(serve, code, made):
    run = qa(serve(looks_up), [*SEARCHES, *SAMPLERS, "verify-all", "cot"], code)
    *searched, closed_book = run.episodes()
    assert {e.arm: e.moves for e in searched} == dict.fromkeys(
        [e.arm for e in searched], ('code(of="door")', "Answer: 42")
    )
    assert made == ["door"] and {e.functions["tool"].calls for e in searched} == {1}
    assert closed_book.outcome == "wrong" and "no tools" in run.arms[-1].warnings[0]


def test_the_judge_picks_among_calls_by_what_they_observed(serve, code):
    def script(asked):
        if asked.body.get("tools") and not observed(asked):
            return call("code", of="gate") + call("code", of="door")
        return looks_up(asked)

    run = qa(serve(script), "beam:width=1,k=2", code)
    nodes = run.trace(episode := run.episodes()[0]).nodes
    assert [(n.observation, n.pruned) for n in nodes if n.parent == 0] == [
        ("7", True),
        ("42", False),
    ]
    assert episode.outcome == "correct"


@tool
async def halved(number: int) -> str:
    """Half of a number."""
    await asyncio.sleep(0)
    return f"<b>{number // 2}</b>"


def test_whatever_goes_wrong_is_an_observation(serve, code):
    release = threading.Event()

    def hang():
        release.wait(60)

    def flood():
        return "\ud800" + "x" * 100_000

    def leave():
        raise SystemExit(3)

    turn = [
        *(call("code", of="roof"), call("code"), call("code", of="door", colour="red")),
        *(str(ToolCall("code", "{of: door")), call("cde", of="door"), call("hang")),
        *(call("flood"), call("leave"), call("halved", number="many"), call("halved", number=84)),
    ]
    server = serve(lambda asked: "Answer: 42" if observed(asked) else "".join(turn))
    run = qa(server, "react", [code, hang, flood, leave, halved], time_limit=1)
    release.set()

    said = [
        *("KeyError: 'roof'", "of: Field required", "no argument 'colour'. code takes of"),
        *("not a JSON object", "no tool 'cde'", "no result within 1 seconds"),
        *("[Cut: 92,001 more characters.]", "SystemExit", "valid integer", "<b>42</b>"),
    ]
    seen = [node.observation for node in run.trace(run.episodes()[0]).nodes[1:-1]]
    assert all(json.dumps(text)[1:-1] in json.dumps(server.requests[1].body) for text in seen)
    assert [part in text for part, text in zip(said, seen, strict=True)] == [True] * 10
    assert max(map(len, seen)) < MAX_OBSERVATION + 50 and run.episodes()[0].outcome == "correct"


def test_a_server_with_no_tool_calling_gets_a_text_form(serve, code):
    def script(asked):
        if "tools" in asked.body:
            return web.json_response(
                {"error": {"message": "It does not support tools"}}, status=400
            )
        return "Answer: 42" if "42" in asked.prompt else call("code", of="door")

    run = qa(serve(script), "react", code)
    assert run.episodes()[0].moves == ('code(of="door")', "Answer: 42")


@pytest.mark.parametrize("strategy", ["react", "beam:k=3"])
@pytest.mark.parametrize(
    ("budget", "calls"), [("tool_calls=2", 2), ("tool_calls=0", 0), (None, 12)]
)
def test_a_model_that_never_stops_calling_is_made_to_answer(serve, strategy, budget, calls):
    made = []

    def peek(at: int):
        made.append(at)

    def script(asked):
        calling = asked.body.get("tools") and asked.body.get("tool_choice") != "none"
        return call("peek", at=len(observed(asked))) if calling else "Answer: 42\nVerdict: sure"

    (episode,) = qa(serve(script), strategy, peek, budgets=budget).episodes()
    assert (len(made), episode.outcome) == (calls, "correct")


def test_where_arguments_can_be_listed_so_can_the_moves(serve, code):
    def sign(on: Literal["door", "gate"]):
        return {"door": 42, "gate": 7}[on]

    def judge(reply, answer):
        return ("Observation: 42" in reply) * 0.5 + (answer == "B") * 0.4

    Path("q.json").write_text(json.dumps([ROW | {"choices": ["7", "42"]}]))
    greedy = Greedy(proposer="listed", judge=judge)
    run = backtrail.run("qa", data="q.json", strategies=greedy, settings={"tools": sign})
    assert run.episodes()[0].moves == ('sign(on="door")', "Answer: B")
    with pytest.raises(InputError, match="need moves that can be listed"):
        backtrail.run("qa", data="q.json", strategies=greedy, settings={"tools": code})


def test_changing_the_gold_changes_no_request_and_no_observation(serve, code):
    seen = []
    for gold in ("42", "7"):
        server = serve(looks_up)
        qa(server, ["react", "mcts", Agent(build=build)], code, data=[ROW | {"answer": gold}])
        seen.append(sorted(json.dumps(asked.body) for asked in server.requests))
    assert seen[0] == seen[1]


class Counter:
    def __init__(self, log):
        self.total, self.log = 0, log

    def add(self, amount: int) -> int:
        """Add to the total, and give it."""
        self.log.append(amount)
        self.total += amount
        return self.total


def counting(log, *, replayable=True, drift=0):
    class Counting(Question):
        tools = (Counter([]).add,)

        def reset(self):
            log.append("reset")
            counter = Counter(log)
            counter.total = drift * log.count("reset")
            return [counter.add]

    class World(Sums):
        def generate(self, seed, count):
            problem = Counting("Reach 4.")
            problem.replayable = replayable
            yield Example("p", problem, Total(4))

    return World()


def adds_up(asked):
    if not asked.body.get("tools"):
        return "Verdict: likely" if "Answer: 4" not in asked.prompt else "Verdict: sure"
    if len(seen := observed(asked)) < 2:
        return call("add", amount=1) + call("add", amount=2)
    return f"Answer: {seen[-1]}"


def test_a_world_with_state_is_branched_by_replay(serve):
    log = []
    run = backtrail.run(counting(log), strategies="beam:k=2,width=4", model=serve(adds_up).model)
    nodes = run.trace(episode := run.episodes()[0]).nodes
    assert [node.observation for node in nodes[1:7]] == ["1", "2", "2", "3", "3", "4"]
    assert episode.outcome == "correct" and log.count("reset") == 4
    log.clear()
    backtrail.replay(run, environment=counting(log))
    assert log == []


def test_a_world_that_cannot_be_replayed_is_refused_by_a_search_and_played_by_react(serve):
    log, model = [], serve(adds_up).model
    with pytest.raises(InputError, match="it branches, and this world cannot be replayed"):
        backtrail.run(counting(log, replayable=False), strategies="mcts", model=model)
    backtrail.run(counting(log, replayable=False), strategies="react", model=model)
    assert log == ["reset", 1, 2]


def test_a_world_that_replays_otherwise_fails_the_episode(serve):
    run = backtrail.run(counting([], drift=10), strategies="beam:k=2", model=serve(adds_up).model)
    assert "Seed the world, or set replayable = False" in run.episodes()[0].error


def test_a_search_that_is_stopped_resumes_to_the_same_tree(serve, code, made):
    def script(asked):
        if asked.body.get("tools") and not observed(asked):
            return call("code", of="gate") + call("code", of="door")
        return looks_up(asked)

    server = serve(script)
    whole = qa(server, "mcts", code)
    made.clear()
    with pytest.raises(RunHalted):
        qa(server, "mcts", code, cap="calls=4", out="run")
    run = backtrail.resume("run", cap="calls=99", settings={"tools": code})
    assert run.trace(run.episodes()[0]) == whole.trace(whole.episodes()[0])
    assert sorted(made) == ["door", "gate"]


@pytest.mark.slow
def test_a_search_that_is_killed_runs_no_recorded_tool_call_again(serve):
    async def script(asked):
        if len(server.requests) == 5 and not stuck.is_set():
            stuck.set()
            await asyncio.sleep(600)
        first = asked.body.get("tools") and not observed(asked)
        return call("code", of="gate") + call("code", of="door") if first else looks_up(asked)

    Path("row.jsonl").write_text(json.dumps(ROW))
    Path("codes.py").write_text(
        "def code(of: str):\n"
        "    with open('made', 'a') as made:\n"
        "        print(of, file=made)\n"
        "    return {'door': 42, 'gate': 7}[of]\n"
    )
    server, stuck = serve(script), threading.Event()
    flags = f"--data row.jsonl --set tools=codes.py:code --strategy mcts --model {server.model}"
    command = [sys.executable, "-m", "backtrail", "run", "qa", *flags.split(), "--out", "run"]
    with subprocess.Popen(command) as process:
        reached = stuck.wait(120)
        process.kill()
    before = Path("made").read_text()

    run = backtrail.resume("run")

    assert reached and sorted(before.split()) == ["door", "gate"]
    assert Path("made").read_text() == before
    whole = qa(server, "mcts", "codes.py:code")
    assert run.trace(run.episodes()[0]) == whole.trace(whole.episodes()[0])


class Listener(BaseCallbackHandler):
    def __init__(self):
        self.heard = []

    def on_chat_model_start(self, *_, **__):
        self.heard.append("model")

    def on_tool_end(self, output, **_):
        self.heard.append(getattr(output, "content", output))


@pytest.mark.parametrize("strategy", ["react", Agent(build=build)], ids=["react", "agent"])
def test_callbacks_hear_of_each_call_once(serve, code, strategy):
    qa(serve(looks_up), strategy, code, callbacks=[listener := Listener()])
    assert listener.heard == ["model", "42", "model"]


def test_create_agent_is_charged_for_what_the_server_got_and_replays(serve, code, made):
    server, objects = (
        serve(looks_up),
        {"strategies": Agent(build=build), "settings": {"tools": code}},
    )
    run = qa(server, objects["strategies"], code)
    (episode,) = run.episodes()
    assert episode.moves == ('code(of="door")', "Answer: 42") and not episode.unmetered
    assert episode.usage.calls == len(server.requests) == 2
    assert [(n.thought, n.calls) for n in run.trace(episode).nodes] == [
        ("", []),
        ("I must look.", [0, 1]),
        ("", [2]),
    ]
    backtrail.replay(run, **objects)
    assert (len(server.requests), made) == (2, ["door"])


@pytest.mark.parametrize(
    ("budget", "requests", "calls"), [("calls=1", 1, 1), ("tool_calls=0", 1, 0)]
)
def test_a_budget_binds_create_agent(serve, code, made, budget, requests, calls):
    server = serve(looks_up)
    strategy = f"agent:build={Path(__file__).parents[1] / 'search' / 'agents.py'}:build"
    (episode,) = qa(server, strategy, code, budgets=budget).episodes()
    assert (episode.arm, episode.outcome) == ("agent:build=agents.py:build", "out_of_budget")
    assert (len(server.requests), len(made)) == (requests, calls)


def test_match_sets_self_consistency_with_the_same_tools_against_it(serve, code):
    run = qa(serve(looks_up), Agent(build=build), code, match="tokens")
    assert [(e.outcome, e.functions["tool"].calls) for e in run.episodes()] == [("correct", 1)] * 2
    assert run.arms[1].matches == run.arms[0].name


def graph_of_plain_nodes(model, tools):
    class State(TypedDict, total=False):
        question: str
        answer: str

    def think(state):
        seen = tools[0].invoke({"of": "door"})
        return {"answer": model.invoke(f"{state['question']} Observation: {seen}").text}

    return StateGraph(State).add_node(think).add_edge(START, "think")


def chain(model):
    return ChatPromptTemplate.from_template("{input} Observation: 42") | model | StrOutputParser()


def structured(model):
    class Code(BaseModel):
        answer: int

    return model.with_structured_output(Code)


@pytest.mark.parametrize("own", [graph_of_plain_nodes, chain, structured])
def test_graphs_and_runnables_of_other_shapes_are_arms_too(serve, code, own):
    server = serve(lambda a: call("Code", answer=42) if a.body.get("tools") else looks_up(a))
    (episode,) = qa(server, Agent(build=own), code).episodes()
    assert (episode.error, episode.outcome, episode.usage.calls) == ("", "correct", 1)


def test_an_agent_that_brings_its_own_model_is_of_unknown_cost(serve, code):
    own = backtrail.ChatEndpoint(model="m", base_url=serve(lambda asked: "Answer: 42").url)
    run = qa(serve(looks_up), Agent(build=lambda model: own), code)
    assert [(e.outcome, e.unmetered) for e in run.episodes()] == [("correct", True)]


def test_a_curve_prices_each_sample_with_its_turns_and_shows_no_agent_as_free(serve, code):
    own = backtrail.ChatEndpoint(model="m", base_url=serve(lambda asked: "Answer: 42").url)
    arms = ["react", "self-consistency:samples=4", Agent(build=lambda model: own)]
    curves = qa(serve(looks_up), arms, code).curves()
    react, agent = curves.data["points"]
    tokens = {each["k"]: each["tokens"] for each in curves.data["curves"]}
    assert tokens == {k: k * react["tokens"] for k in (1, 2, 4)}
    assert (agent["calls"], agent["tokens"], agent["usd"]) == (None, None, None)
    curves.plot("curves.svg")


def test_an_unreadable_turn_keeps_its_text(serve, code):
    said = '<tool_call>{"name":'
    server = serve(lambda asked: said)
    trial = backtrail.Trial(ROW["question"], "react", server.model, settings={"tools": code})

    assert trial.run() is None
    assert (trial.search[1].fault, trial.search.text(1)) == ("unparseable", said)
