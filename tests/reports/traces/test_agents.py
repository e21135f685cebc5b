"""Tool calls, free calls and failures, in a terminal and in the exports."""

import json
import re
from dataclasses import replace

from backtrail.records import Call, Message, Reply, Request, Token
from backtrail.reports.traces import calls
from backtrail.support.safe import for_terminal
from tests.reports import agents
from tests.reports.maze import HOSTILE


def test_a_tool_call_is_shown_with_its_thought_and_observation(acted, cli):
    tree = cli("show", acted.path, "ys", "--arm", "react").stdout
    node = cli("show", acted.path, "ys", "--arm", "react", "--node", 2).stdout

    assert re.search(
        rf'#1 look_up\(town="Is"\).*\n.*thought: {re.escape(agents.THOUGHT)}\n'
        r".*observation: No such town\.\n",
        tree,
    )
    assert f"observation: {for_terminal(HOSTILE)} $x$\\nA line" in tree
    assert "It has 14 people" not in tree and "more characters)" in tree
    assert "Observation of #2\n" in node and "│ It has 14 people.\n" in node
    assert re.search(r'Call 3  tool, look_up, [\d.]+ s\ngiven\n│ {"town": "Ys"}\nresult\n', node)
    assert '\ntools\n│ [{"type": "function"' in node


def test_a_users_judge_is_shown_as_a_score(acted, cli):
    shown = cli("show", acted.path, "ys", "--arm", "rated", "--calls").stdout

    assert re.search(r"Answer: 7  score 0.25", shown)
    assert re.search(r"judge, the judge agents.py:rate, [\d.]+ s\ngiven\n", shown)


def test_a_failed_episode_has_its_traceback_and_its_request(failed, cli):
    shown = cli("show", failed.path, "ys", "--calls").stdout
    trajectory = failed.trajectory(failed.episodes()[0])

    assert "Traceback\n│ " in shown and "CallFailed" in trajectory["traceback"]
    assert re.search(r"The request that failed\nuser\n│ What is", shown)
    assert "people of Ys" in trajectory["failed_request"]["messages"][-1]["content"]


def test_rewards_prefills_and_log_probabilities_are_put_in_words():
    asked = Request((Message("user", "Why?"),), prefill="Since", stop=("\n",))
    reply = Reply("Since so", logprobs=(Token(" s", -0.5), Token("o", -1.5)))
    written = Call("", "m", 0, asked, reply)
    scored = replace(written, request=Request(asked.messages, "reward", ("a", "b")))
    scored = replace(scored, reply=Reply(scores=(0.9, 0.25)))

    assert list(calls.asked(asked)) == [("user", "Why?"), ("prefill", "Since")]
    assert "stops at '\\n'" in calls.settings(written)
    assert list(calls.numbers(asked, reply)) == [
        ("log-probabilities", "2 tokens, mean -1.000, least -1.500 at 'o'")
    ]
    assert [text for _, text in calls.asked(scored.request)] == ["Why?", "a", "b"]
    assert (calls.settings(scored), list(calls.answered(scored))) == ("", [])
    assert list(calls.numbers(scored.request, scored.reply)) == [("scores", "0.90, 0.25")]


def test_a_tool_episode_is_exported_as_a_conversation(acted, cli):
    (chat,) = map(json.loads, cli("export", acted.path, "--format", "sft").stdout.splitlines())

    def calling(number, thought, town):
        function = {"name": "look_up", "arguments": json.dumps({"town": town})}
        made = [{"id": f"call_{number}", "type": "function", "function": function}]
        return {"role": "assistant", "content": thought, "tool_calls": made}

    assert chat["messages"][1:] == [
        calling(1, agents.THOUGHT, "Is"),
        {"role": "tool", "tool_call_id": "call_1", "content": "No such town."},
        calling(2, "", "Ys"),
        {"role": "tool", "tool_call_id": "call_2", "content": agents.OBSERVATION},
        {"role": "assistant", "content": agents.ANSWER},
    ]
    assert [tool["function"]["name"] for tool in chat["tools"]] == ["look_up"]


def test_a_refined_answer_is_exported_without_its_critic(refined, cli):
    chat = json.loads(cli("export", refined.path, "--format", "sft").stdout)

    assert chat["messages"][1:] == [{"role": "assistant", "content": agents.ANSWER}]
