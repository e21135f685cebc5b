"""Tool calls in the servers' own form, and as text where a server has none."""

import json
from dataclasses import replace

import pytest
from langchain_core.language_models import FakeListChatModel
from pydantic import BaseModel

import backtrail
from backtrail.models.base import CallFailed
from backtrail.models.connect import connect
from backtrail.models.spec import ModelSpec
from backtrail.models.tool_text import as_text
from backtrail.records import Message, Request
from backtrail.support.tool_calls import ToolCall, write
from backtrail.testing import completion
from tests.models.chat.test_dialects import ask, request
from tests.models.chat.test_langchain import KEY
from tests.models.chat.test_requests import by_object, by_provider
from tests.models.chat.test_servers import error


def tool(name):
    parameters = {"type": "object", "properties": {"a": {"type": "integer"}}}
    described = {"name": name, "description": f"Does {name}.", "parameters": parameters}
    return {"type": "function", "function": described}


TOOLS = json.dumps([tool("add"), tool("halve")])
ADD, HALVE = ToolCall("add", {"a": 1}), ToolCall("halve", {"a": 8})
HISTORY = (
    Message("system", "Be exact."),
    Message("user", "What is 1 + 7?"),
    Message("assistant", write("Two calls.", [ADD, HALVE])),
    Message("tool", "8"),
    Message("tool", "4"),
)
WITH_TOOLS = Request(HISTORY, tools=TOOLS)


def roles(asked):
    return [turn["role"] for turn in asked.body["messages"]]


async def test_calls_go_out_and_come_back_in_the_servers_form(serve):
    said = write("Again.", [ToolCall("add", "{a: oops"), HALVE])
    server = serve(lambda asked: said)
    (reply,) = await ask(server, WITH_TOOLS)
    (asked,) = server.requests
    _, _, calling, *results = asked.body["messages"]
    assert (reply.text, reply.finish, reply.adapted) == (said, "stop", ())
    assert completion(asked, said)["choices"][0]["message"]["content"] == "Again."
    assert (asked.body["tools"], calling["content"]) == (json.loads(TOOLS), "Two calls.")
    answers = {result["tool_call_id"]: result["content"] for result in results}
    assert [(c["function"], answers[c["id"]]) for c in calling["tool_calls"]] == [
        ({"name": "add", "arguments": '{"a": 1}'}, "8"),
        ({"name": "halve", "arguments": '{"a": 8}'}, "4"),
    ]


@pytest.mark.parametrize(("given", "read"), [({"a": 1}, {"a": 1}), (None, {}), ("[1]", "[1]")])
async def test_arguments_in_any_shape(serve, given, read):
    message = {"content": None, "tool_calls": [{"function": {"name": "add", "arguments": given}}]}
    (reply,) = await ask(serve(lambda a: completion(a, "", message=message)), WITH_TOOLS)
    assert reply.text == str(ToolCall("add", read))


@pytest.mark.parametrize(
    "asked",
    [
        Request(HISTORY),
        Request(HISTORY[:-1], tools=TOOLS),
        Request((*HISTORY, Message("tool", "one too many")), tools=TOOLS),
        Request(
            (*HISTORY[:2], Message("assistant", str(ToolCall("add", "{"))), HISTORY[3]), tools=TOOLS
        ),
    ],
)
async def test_an_exchange_that_a_server_would_reject_is_sent_as_text(serve, asked):
    (reply,) = await ask(server := serve(lambda asked: "8"), asked)
    (got,) = server.requests
    assert (roles(got), reply.adapted) == (["system", "user", "assistant", "user"], ())
    assert got.body["messages"][2] == asked.messages[2]._asdict()
    assert got.prompt.startswith("<tool_response>\n8\n</tool_response>")


@pytest.mark.parametrize(
    ("status", "words"),
    [
        (400, "registry.ollama.ai/library/gemma:2b does not support tools"),
        (400, '"auto" tool choice requires --enable-auto-tool-choice and --tool-call-parser'),
        (500, "tools param requires --jinja flag"),
        (404, "No endpoints found that support tool use."),
    ],
)
async def test_a_server_without_tools_gets_them_as_text(serve, status, words):
    server = serve(lambda asked: error(status, words) if "tools" in asked.body else str(ADD))
    replies = await ask(server, WITH_TOOLS, WITH_TOOLS)
    assert {(reply.text, reply.adapted) for reply in replies} == {(str(ADD), ("tools",))}
    assert len(server.requests) == 3
    system = server.requests[-1].body["messages"][0]["content"]
    assert system.startswith("Be exact.") and "Does halve." in system


async def test_a_broken_tool_does_not_switch_tool_calling_off(serve):
    server = serve(lambda asked: error(400, "Invalid 'tools[0].function.name': empty string."))
    with pytest.raises(CallFailed, match="empty string"):
        await ask(server, WITH_TOOLS)


@pytest.mark.parametrize(
    ("choice", "sent", "names", "said", "ignored"),
    [
        ("halve", "required", ["halve"], str(HALVE), False),
        ("required", "required", ["add", "halve"], "No need.", True),
        ("none", "none", ["add", "halve"], str(ADD), True),
        (None, None, ["add", "halve"], "No need.", False),
    ],
)
async def test_tool_choice(serve, choice, sent, names, said, ignored):
    (reply,) = await ask(server := serve(lambda a: said), replace(WITH_TOOLS, tool_choice=choice))
    body = server.requests[0].body
    assert [each["function"]["name"] for each in body["tools"]] == names
    assert (body.get("tool_choice"), reply.adapted) == (sent, ("tool_choice ignored",) * ignored)


def test_the_text_form_keeps_to_the_choice_and_alternates_roles():
    asked = replace(WITH_TOOLS, messages=(*HISTORY[1:], Message("user", "Go on.")))
    named = as_text(replace(asked, tool_choice="halve"))
    assert [turn.role for turn in named.messages] == ["system", "user", "assistant", "user"]
    assert "must call" in named.messages[0].content and "add" not in named.messages[0].content
    assert (named.tools, named.tool_choice) == (None, None)
    assert as_text(replace(asked, tool_choice="none")).messages == named.messages[1:]


@pytest.mark.parametrize("field", ["tools", "schema", "prefill"])
def test_the_bound_counts_all_that_is_sent(field):
    model = connect(ModelSpec(model="openai:x"), offline=True)
    assert model.input_bound(request(**{field: "{}" * 500})) >= model.input_bound(request()) + 1000


@pytest.mark.slow
async def test_anthropic_tools(serve, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", KEY)
    use = {"type": "tool_use", "id": "toolu_random", "name": "add", "input": {"a": 1}}
    empty = {"type": "message", "role": "assistant", "id": "1", "model": "m"}
    usage = {"input_tokens": 9, "output_tokens": 9}
    server = serve(lambda a: empty | {"content": [use], "stop_reason": "tool_use", "usage": usage})
    forced, never = (replace(WITH_TOOLS, tool_choice=each) for each in ("required", "none"))
    reply, _ = await by_provider(server, "anthropic", forced, never)
    body, without = (asked.body for asked in server.requests)
    assert (reply.text, body["tool_choice"]["type"]) == (str(ADD), "any")
    assert [block["type"] for block in body["messages"][-1]["content"]] == ["tool_result"] * 2
    assert "tools" not in without and "tool_use" not in json.dumps(without)


@pytest.mark.slow
async def test_ollama_tools(serve):
    calls = [{"function": {"name": "add", "arguments": {"a": 1}}}]
    message = {"role": "assistant", "content": "", "tool_calls": calls}
    server = serve(lambda asked: {"model": "m", "message": message, "done": True})
    (reply,) = await by_provider(server, "ollama", WITH_TOOLS)
    assert (reply.text, roles(server.requests[0])[-2:]) == (str(ADD), ["tool", "tool"])
    assert len(server.requests[0].body["tools"]) == 2


async def test_a_class_without_tool_calling_gets_the_text_form():
    reply = await by_object(FakeListChatModel(responses=[str(ADD)]), WITH_TOOLS)
    assert reply.text == str(ADD) and "tools" in reply.adapted


async def test_our_chat_model_binds_tools_and_gives_structured_output(serve):
    class Sum(BaseModel):
        """A sum."""

        a: int

    server = serve(lambda asked: str(ToolCall("Sum", {"a": 8})))
    chat = backtrail.ChatEndpoint(model="m", base_url=server.url)
    (call,) = (await chat.bind_tools([Sum]).ainvoke("Add.")).tool_calls
    assert (call["name"], call["args"]) == ("Sum", {"a": 8})
    assert await chat.with_structured_output(Sum).ainvoke("Add.") == Sum(a=8)
    assert server.requests[1].body.keys() == {"model", "messages", "tools", "tool_choice"}
    assert server.requests[1].body["tool_choice"] == "required"
