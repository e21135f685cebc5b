"""Prefills, stop sequences, log-probabilities, tools and schemas, on tiny models."""

import asyncio
import json
from dataclasses import replace

import pytest
import torch
import transformers

from backtrail.models.connect import connect
from backtrail.models.spec import ModelSpec
from backtrail.records import Message
from backtrail.support.errors import InputError
from backtrail.support.tool_calls import ToolCall
from tests.models.local.test_local import FLAN, asking
from tests.models.local.test_thinking import TEMPLATES, THINKS
from tests.models.local.tiny import HARMONY, SIZES, TURNS, save_random, save_scripted

pytestmark = pytest.mark.model

COUNTS = {
    "<go>": {"One": 30},
    "One": {", two": 30},
    ", two": {". Three": 30},
    ". Three": {"<user>": 30},
    "<user>": {" four": 30},
    " four": {"<eos>": 30},
}


async def written(model, *requests):
    """The replies, from one batch."""
    model = connect(ModelSpec(model=model if isinstance(model, str) else f"hf:{model}"))
    try:
        replies = await asyncio.gather(*(model.generate(request, 0) for request in requests))
    finally:
        await model.close()
    assert [reply.input_tokens for reply in replies] == list(map(model.input_bound, requests))
    return replies


def shown(folder, request):
    model = connect(ModelSpec(model=f"hf:{folder}"))
    return model._transformer._tokenizer.decode(model._tokenize(request, 0).prompt)


async def test_a_prefill_is_continued_and_a_stop_sequence_left_out(tmp_path):
    save_scripted(tmp_path, TURNS, COUNTS, special=("<user>",))
    cases = [
        ({}, "One, two. Three four", 6),
        ({"prefill": "Zero, two"}, "Zero, two. Three four", 4),
        ({"stop": ("Thr", "four")}, "One, two.", 3),
        ({"stop": ("o. T",)}, "One, tw", 3),
        ({"stop": ("<user>",)}, "One, two. Three", 4),
        ({"stop": ("One",)}, "", 1),
        ({"stop": ("four",), "prefill": "four, two"}, "four, two. Three", 3),
        ({"stop": ("two",), "max_tokens": 2}, "One,", 2),
    ]
    replies = await written(tmp_path, *(asking("Count.", **fields) for fields, _, _ in cases))
    found = [(reply.text, reply.output_tokens, reply.finish) for reply in replies]
    assert found == [(text, spent, "stop") for _, text, spent in cases]
    assert replies[1].input_tokens == replies[0].input_tokens + len("Zero") + 1


@pytest.mark.parametrize("template", TEMPLATES)
async def test_a_prefill_may_open_the_thinking_close_it_or_skip_it(tmp_path, template):
    save_scripted(tmp_path, TEMPLATES[template], THINKS, special=("<think>", "</think>"))
    cases = [
        ({"prefill": "<think>Wait, so"}, "Wait, so then", "no"),
        ({"prefill": "<think>Wait, so", "stop": ("</think>",)}, "Wait, so then", ""),
        ({"prefill": "<think>WaitHm", "thinking_budget": 1}, "WaitHm, so", "no"),
        ({"prefill": "<think>Enough</think>So:\n"}, "Enough", "So:\nno"),
        ({"prefill": "So:\n"}, "", "So:\nno"),
    ]
    requests = [asking("Well?", **fields) for fields, _, _ in cases]
    found = [(r.thinking, r.text, r.adapted) for r in await written(tmp_path, *requests)]
    assert found == [(thinking, text, ()) for _, thinking, text in cases]
    assert shown(tmp_path, requests[0]) == "Well?<go><think>Wait, so"
    skipped = shown(tmp_path, requests[-1])
    assert skipped.count("<think>") == skipped.count("</think>")


async def test_think_tags_are_respelled_for_a_model_with_others(tmp_path):
    follows = {"Hm": {", so": 30}, ", so": {"[/THINK]": 30}, "[/THINK]": {"no": 30}}
    save_scripted(tmp_path, TURNS, follows, special=("[THINK]", "[/THINK]"))
    asked = asking("Well?", prefill="<think>Hm", stop=("</think>",), max_tokens=4)
    (reply,) = await written(tmp_path, asked)
    assert shown(tmp_path, asked) == "Well?<go>[THINK]Hm"
    assert (reply.thinking, reply.text, reply.finish) == ("Hm, so", "", "stop")


async def test_a_prefill_stands_in_a_channel_where_the_model_has_them(tmp_path):
    template = "{# <|channel|>final<|message|> #}" + TURNS
    save_scripted(tmp_path, template, {"no": {"<eos>": 30}}, special=HARMONY)
    asked = [asking("", prefill=prefill) for prefill in ("So no", "<think>Hm</think>no")]
    replies = await written(tmp_path, *asked)
    assert [(reply.thinking, reply.text) for reply in replies] == [("", "So no"), ("Hm", "no")]
    assert shown(tmp_path, asked[0]) == "<go><|channel|>final<|message|>So no"
    assert shown(tmp_path, asked[1]).startswith("<go><|channel|>analysis<|message|>Hm<|end|>")


async def test_tokens_that_we_force_have_no_log_probability(tmp_path):
    save_scripted(tmp_path, TURNS, THINKS, special=("<think>", "</think>"))
    (reply,) = await written(tmp_path, asking("Well?", thinking_budget=1, logprobs=0))
    assert [token.text for token in reply.logprobs] == ["<think>", "Hm", "no", ""]


async def test_log_probabilities_are_the_networks_own_at_any_temperature(tmp_path):
    network = save_random(tmp_path, transformers.LlamaConfig(**SIZES))
    model = connect(ModelSpec(model=f"hf:{tmp_path}"))
    hot = asking("Go on.", max_tokens=8, temperature=3, top_p=0.5, logprobs=3, prefill="So")
    reply, plain, _ = await written(
        tmp_path, hot, replace(hot, logprobs=None), asking("Hi", max_tokens=2)
    )
    assert (reply.text, plain.logprobs) == (plain.text, ())

    item = model._tokenize(hot, 0)
    tokens = model._transformer.write([item])[0].tokens
    with torch.no_grad():
        logits = network(input_ids=torch.tensor([[*item.prompt, *tokens]])).logits[0]
    expected = logits[len(item.prompt) - 1 : -1].log_softmax(-1)
    assert len(reply.logprobs) == len(tokens) == 8
    for token, drawn, row in zip(reply.logprobs, tokens, expected, strict=True):
        assert token.logprob == pytest.approx(float(row[drawn]), abs=1e-3)
        assert token.top == pytest.approx(row.topk(3).values.tolist(), abs=1e-3)


async def test_a_character_of_two_tokens_stays_whole(tmp_path):
    save_random(tmp_path, transformers.LlamaConfig(**SIZES))
    model = connect(ModelSpec(model=f"hf:{tmp_path}"))
    transformer, item = model._transformer, model._tokenize(asking("", logprobs=0, stop=("ü",)), 0)
    draft = transformer._draft(item)
    for token in transformer._encode("aéü"):
        draft.add(token, torch.zeros(SIZES["vocab_size"]))
    reply = transformer.read(item, draft)
    assert (reply.text, [token.text for token in reply.logprobs]) == ("aé", ["a", "", "é"])


async def test_an_encoder_decoder_continues_in_its_decoder():
    asked = asking("Translate to German: The house is small.", max_tokens=8, logprobs=0)
    (whole,) = await written(FLAN, asked)
    first, second = (token.text for token in whole.logprobs[:2])
    assert second.startswith(" ")
    prefills = (first.strip(), first.strip() + " ", "Unser altes")
    same, spaced, other = await written(FLAN, *(replace(asked, prefill=p) for p in prefills))
    assert same.text == spaced.text == whole.text
    assert (same.input_tokens - 1, same.output_tokens + 1) == (
        whole.input_tokens,
        whole.output_tokens,
    )
    logprobs = [token.logprob for token in same.logprobs]
    assert logprobs == pytest.approx([token.logprob for token in whole.logprobs[1:]], abs=1e-3)
    assert other.text.startswith("Unser altes") and other.text.count("Unser") == 1


CALL = ToolCall("add", {"a": 1})
ADD = json.dumps([{"type": "function", "function": {"name": "add", "description": "Adds."}}])
CALLS = {
    "<go>": {"Hello": 30},
    "Hello": {"<eos>": 30},
    "<tool_call>": {' {"arguments":{"a":1},"name":"add"} ': 30},
    ' {"arguments":{"a":1},"name":"add"} ': {"</tool_call>": 30},
    "</tool_call>": {"<eos>": 30},
}
OURS = '<tool_call>{"name": "{{ c.function.name }}", "arguments": {{ c.function.arguments | tojson }}}</tool_call>'  # noqa: E501
WITH_TOOLS = (
    "{% for t in tools or [] %}TOOL {{ t.function.description }}{% endfor %}"
    "{% for turn in messages %}|{{ turn.role }} {{ turn.content }}"
    "{% for c in turn.tool_calls or [] %}FORM{% endfor %}{% endfor %}<go>"
)


@pytest.mark.parametrize("form", [OURS, "[CALL]{{ c.function.name }}", None])
async def test_tools_go_through_a_template_only_if_we_can_read_its_calls(tmp_path, form):
    template = WITH_TOOLS.replace("FORM", form) if form else TURNS
    save_scripted(tmp_path, template, CALLS, special=("<tool_call>", "</tool_call>"))
    turns = (Message("user", "Sum?"), Message("assistant", str(CALL)), Message("tool", "2"))
    asked = replace(asking("", tools=ADD, max_tokens=8), messages=turns)
    prompt = shown(tmp_path, asked)
    if form == OURS:
        assert prompt == f"TOOL Adds.|user Sum?|assistant {CALL}|tool 2<go>"
    else:
        assert all(part in prompt for part in ('"Adds."', str(CALL), "<tool_response>\n2\n"))
        assert "TOOL " not in prompt
    assert "Adds." not in shown(tmp_path, replace(asked, tool_choice="none"))

    free, required = await written(tmp_path, asked, replace(asked, tool_choice="required"))
    assert (free.text, required.text, required.adapted) == ("Hello", str(CALL), ())


async def test_a_required_call_that_does_not_follow_the_thinking_is_marked(tmp_path):
    save_scripted(tmp_path, TURNS, THINKS, special=("<think>", "</think>"))
    (reply,) = await written(tmp_path, asking("Well?", tools=ADD, tool_choice="add"))
    assert (reply.thinking, reply.adapted) == ("Hm, so then", ("tool_choice ignored",))


async def test_a_schema_that_is_needed_is_refused_by_name(tmp_path):
    save_scripted(tmp_path, TURNS, COUNTS)
    (reply,) = await written(tmp_path, asking("Count.", schema="{}"))
    assert reply.adapted == ("schema",)
    with pytest.raises(InputError, match="cannot take schema"):
        await written(tmp_path, asking("Count.", schema="{}", needs_schema=True))
