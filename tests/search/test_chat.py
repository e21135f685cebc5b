"""A controller as one method, and its free calls."""

import asyncio
import json
from dataclasses import dataclass

import pytest
from langgraph.types import Command
from pydantic import BaseModel

import backtrail
from backtrail import InputError, RunHalted, flow
from backtrail.testing import check_controller
from tests.sums import SUMS, adds, run_sums


class SelfRefine(backtrail.Solving):
    """Answer, hear a critic, and answer again."""

    rounds: int = 2
    critic: backtrail.Role = "model"

    async def run(self, search):
        (node,) = await search.solve(style="cot")
        for _ in range(self.rounds):
            asked = [
                ("user", f"{search.problem.statement}\n\n{search.text(node)}\n\nFind the flaw.")
            ]
            (review,) = await search.chat(asked, role="critic", node=node)
            (node,) = await search.solve(style="cot", advice=review.text)
        search.select(node)


def method(function, base=backtrail.Solving):
    """A controller that runs `function(search)`."""

    class Method(base):
        async def run(self, search):
            await function(search)

    return Method()


def test_a_plain_method_has_budget_resume_replay_and_viewer(serve, cli, tmp_path):
    solver, critic = serve(adds), serve(lambda asked: "<b>Look</b> again.")
    objects = {"strategies": SelfRefine(critic="@critic")}
    options = {"model": solver.model, "models": {"critic": critic.model}, "limit": 2, **objects}
    with pytest.raises(RunHalted):
        backtrail.run(SUMS, out="run", cap="calls=3", budgets="calls=4", **options)
    run = backtrail.resume("run", cap="calls=99", **objects)

    assert (len(solver.requests), len(critic.requests)) == (4, 4)
    for episode in run.episodes():
        assert (episode.outcome, episode.stop, episode.usage.calls) == ("correct", "budget", 4)
        assert episode.roles["critic"].calls == 2 and not episode.diagnosis.closing_answer
    backtrail.replay(run, **objects)
    assert run.arms[0].graph == [("__start__", "run", False), ("run", "__end__", True)]
    assert "Look</b> again" in cli("show", "run", "p0", "--calls").stdout
    assert cli("view", "run", "--export", "run.html").returncode == 0


def test_a_critic_reads_a_reply_that_gave_no_answer_as_it_was_written(serve):
    server = serve(lambda asked: "I give up.")
    backtrail.run("game24", strategies=SelfRefine(rounds=1), model=server.model, limit=1)
    assert server.requests[1].prompt.endswith("\n\nI give up.\n\nFind the flaw.")


def test_the_report_says_when_a_method_lacks_the_worked_examples_of_cot(serve):
    class Declared(SelfRefine):
        exemplars: int | None = None

    server = serve(lambda asked: "I give up.")
    arms = [SelfRefine(), SelfRefine(exemplars=0), SelfRefine(exemplars=None), Declared(), "react"]
    options = {"model": server.model, "limit": 1, "budgets": "calls=1"}
    run = backtrail.run("game24", strategies=arms, **options)

    assert [bool(arm.warnings) for arm in run.arms] == [True, False, False, False, False]
    assert "SelfRefine: its solver gets no worked examples" in str(run.report())
    none = backtrail.run("game24", strategies=SelfRefine(), settings={"exemplars": 0}, **options)
    assert not none.arms[0].warnings
    rows = [{"question": f"What is {n} + 1?", "answer": str(n + 1)} for n in range(9)]
    bare = backtrail.run("qa", data=rows, strategies=["cot", SelfRefine()], **options)
    assert len(server.requests[-1].body["messages"]) == 1, "with no reasoning, cot gets none either"
    assert not bare.arms[1].warnings


@pytest.mark.slow
def test_a_plain_method_keeps_the_contract():
    check_controller(SelfRefine)


def test_chat_sends_what_it_is_given_and_read_makes_an_answer_of_it(serve):
    class Form(BaseModel):
        answer: int

    async def ask(search):
        messages = [("system", "Be brief."), {"role": "user", "content": "Hello"}]
        replies = await search.chat(messages, n=2, schema=Form, temperature=0.3, max_tokens=50)
        search.select(search.read(replies[1]))

    server = serve(lambda asked: '{"answer": 7}')
    run = run_sums(server, method(ask))

    first, second = (asked.body for asked in server.requests)
    assert [turn["role"] for turn in first["messages"]] == ["system", "user"]
    assert (first["temperature"], first["max_tokens"]) == (0.3, 50)
    assert "answer" in json.dumps(first["response_format"]) and first["seed"] != second["seed"]
    (episode,) = run.episodes()
    assert episode.outcome == "correct"
    assert [node.calls for node in run.trace(episode).nodes] == [[0], [1]]


@pytest.mark.parametrize("budget", ["calls=3", "tokens=700"])
def test_calls_made_side_by_side_keep_to_the_budget(serve, budget):
    async def many(search):
        async with asyncio.TaskGroup() as group:
            for _ in range(20):
                group.create_task(search.chat("What is 1 + 6?"))

    server = serve(lambda asked: "Well " * 200)
    (episode,) = run_sums(server, method(many), "max_tokens=150", budgets=budget).episodes()
    assert episode.stop == "budget" and 2 < len(server.requests) == episode.usage.calls <= 4
    assert episode.usage.tokens <= 700


def test_a_timeout_in_one_arm_cancels_no_shared_call_and_is_still_charged(serve):
    async def impatient(search):
        try:
            await asyncio.wait_for(search.solve(style="cot"), 0.01)
        except TimeoutError:
            search.select(search.read("Answer: 0"))

    async def slowly(asked):
        await asyncio.sleep(0.1)
        return adds(asked)

    server = serve(slowly)
    gave_up, waited = run_sums(server, [method(impatient), "cot"]).episodes()
    assert (waited.outcome, len(server.requests)) == ("correct", 1)
    assert (gave_up.outcome, gave_up.usage.calls) == ("wrong", 1)


def test_a_controller_cannot_turn_the_cap_into_a_wrong_answer(serve):
    async def careless(search):
        try:
            await search.chat("What is 1 + 6?", n=2)
        except Exception:
            search.select(search.read("Answer: 0"))

    with pytest.raises(RunHalted):
        run_sums(serve(adds), method(careless), cap="calls=1", out="run")
    assert backtrail.Run("run").episodes() == []


@pytest.mark.parametrize(
    ("slip", "said"),
    [
        (lambda search: search.ask("reflektion"), "Unknown template 'reflektion'"),
        (lambda search: search.ask("judge"), "template judge needs a value for 'evidence'"),
        (lambda search: search.chat("Hi", role="critik"), "Unknown role 'critik'"),
        (lambda search: search.chat(" "), "messages are empty"),
        (lambda search: search.evaluate(search.read("Answer: 1")), "no judge to ask"),
    ],
)
def test_a_slip_is_named_before_anything_is_paid(serve, slip, said):
    server = serve(adds)
    (episode,) = run_sums(server, method(slip)).episodes()
    assert episode.outcome == "failed" and said in episode.error and not server.requests


def test_asking_without_a_model_is_an_error():
    class Asks(backtrail.Stepwise):
        async def run(self, search):
            await search.ask("task")

    run = backtrail.run("game24", strategies=Asks(proposer="listed", judge="rules"), limit=1)
    assert "No model plays" in run.episodes()[0].error


@pytest.mark.parametrize(
    ("command", "said"),
    [
        (Command(goto="secnod"), "Unknown step 'secnod'. Did you mean 'second'?"),
        (Command(goto="second", update={"cuont": 1}), "Unknown field 'cuont'"),
    ],
)
def test_a_mistyped_name_in_a_command_fails_the_episode(serve, command, said):
    @dataclass
    class State:
        count: int = 0

    async def first(search, state):
        return command

    async def second(search, state):
        await search.solve()

    class Typo(backtrail.Solving):
        def graph(self):
            return flow(State, first, second)

    assert said in run_sums(serve(adds), Typo()).episodes()[0].error


def test_fields_that_only_have_the_names_of_ours_are_no_limits_or_roles(serve):
    class Own(backtrail.Solving):
        steps: int = 1
        judge: str = "strict"

        async def run(self, search):
            await search.solve(3)

    run = run_sums(serve(adds), Own())
    assert (run.episodes()[0].usage.calls, run.arms[0].agents) == (3, {"solver": "model"})


def test_a_stated_bound_prices_a_dry_run_and_binds(serve):
    class Bounded(backtrail.Controller):
        writer: backtrail.Role = "model"

        def most_steps(self, depth):
            return 3

        async def run(self, search):
            while True:
                await search.chat("What is 1 + 6?")

    server = serve(adds)
    (bound,) = backtrail.dry_run(SUMS, strategies=Bounded, model=server.model, limit=1)
    assert run_sums(server, Bounded).episodes()[0].stop == "step_limit"
    assert bound.calls == len(server.requests) == 3


def test_an_answer_that_cost_no_call_is_of_unknown_cost_unless_it_is_a_control():
    class Wrapped(backtrail.Controller):
        async def run(self, search):
            search.select(search.read("Answer: 7"))

    class Guess(Wrapped):
        is_control = True

    run = backtrail.run(SUMS, strategies=[Wrapped, Guess], limit=1)
    assert [episode.unmetered for episode in run.episodes()] == [True, False]
    assert [arm.control for arm in run.arms] == [False, True]


def test_a_controller_with_no_algorithm_is_refused(serve):
    with pytest.raises(InputError, match=r"must define graph\(\) or run\(\)"):
        run_sums(serve(adds), backtrail.Solving())
