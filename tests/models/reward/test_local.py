"""Reward models in this process: tiny random ones, and a real cross-encoder."""

import asyncio

import pytest
import torch
import transformers
from tokenizers import processors

from backtrail.models.connect import connect
from backtrail.support.errors import InputError
from tests.models.local.tiny import SIZES, save_random, save_tokenizer
from tests.models.reward.test_served import judging, rewarded, spec

pytestmark = pytest.mark.model

TEMPLATE = "{% for turn in messages %}{{ turn.role }}: {{ turn.content }}<go>{% endfor %}"
SOLUTIONS = ("It is 4.", "", "Four, I say.", "5")


def save_classifier(folder, family, template, **changes):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(family, **SIZES | changes, initializer_range=0.3)
    network = transformers.AutoModelForSequenceClassification.from_config(config).eval()
    network.save_pretrained(folder)
    tokenizer = save_tokenizer(folder, template)
    if not template:
        tokenizer.backend_tokenizer.post_processor = processors.TemplateProcessing(
            "<go> $A", "<go> $A <go> $B:1 <go>:1", [("<go>", 257)]
        )
        tokenizer.save_pretrained(folder)
    return network, tokenizer


@pytest.mark.parametrize(
    ("family", "template", "changes", "positive"),
    [
        ("llama", TEMPLATE, {"num_labels": 1, "pad_token_id": 270}, None),
        ("llama", TEMPLATE, {"num_labels": 2, "pad_token_id": None}, 1),
        ("bert", None, {"id2label": {0: "good", 1: "bad"}}, 0),
    ],
)
async def test_batched_equals_a_plain_forward_pass(tmp_path, family, template, changes, positive):
    network, tokenizer = save_classifier(tmp_path, family, template, **changes)
    model = connect(spec(f"reward:{tmp_path}"))
    together = await asyncio.gather(*(model.reward(judging(text), 0) for text in SOLUTIONS))
    await model.close()

    for text, reply in zip(SOLUTIONS, together, strict=True):
        whole = [f"user: 2 + 2?<go>assistant: {text}<go>"]
        inputs = tokenizer(*([whole] if template else [["2 + 2?"], [text]]), return_tensors="pt")
        with torch.no_grad():
            (logits,) = network(**inputs).logits
        expected = logits.sigmoid() if positive is None else logits.softmax(0)[positive]
        assert reply.scores == pytest.approx((float(expected),), abs=1e-5)
        assert (reply.input_tokens, reply.output_tokens) == (inputs.input_ids.numel(), 0)
    assert len({round(reply.scores[0], 3) for reply in together}) == len(SOLUTIONS)
    assert model.charge(together[0]).usd == 0


async def test_a_text_is_never_cut_to_fit(tmp_path):
    save_classifier(tmp_path, "bert", None, max_position_embeddings=20)
    fits, over = await rewarded(f"reward:hf:{tmp_path}", judging("x" * 11), judging("x" * 12))
    assert (fits.finish, fits.input_tokens) == ("stop", 20)
    assert (over.finish, over.scores) == ("too_long", ())


def test_a_model_without_a_trained_head_is_refused(tmp_path):
    save_random(tmp_path, transformers.LlamaConfig(**SIZES))
    with pytest.raises(InputError, match=r"no sequence classifier.*score\.weight"):
        connect(spec(f"reward:{tmp_path}")).check()
    with pytest.raises(InputError, match="Serve a model of steps"):
        connect(spec(f"reward:{tmp_path},step_token=<extra_0>"))


async def test_a_real_cross_encoder_prefers_the_answer():
    model = connect(spec("reward:cross-encoder/ms-marco-MiniLM-L6-v2"))
    answers = ("The capital of France is Paris.", "Bananas are yellow and grow in bunches.")
    requests = [judging(text, question="What is the capital of France?") for text in answers]
    together = await asyncio.gather(*(model.reward(request, 0) for request in requests))
    alone = await model.reward(requests[0], 0)
    long = await model.reward(judging("word " * 600), 0)
    await model.close()
    assert together[0].scores[0] > 0.9 > 0.1 > together[1].scores[0] > 0
    assert alone.scores == pytest.approx(together[0].scores, abs=1e-6)
    assert long.finish == "too_long"
