"""Searches whose judge is a reward model."""

import json
import math
from itertools import cycle

import pytest

import backtrail
from tests.models.reward.vllm import RewardServer

pytestmark = pytest.mark.slow


def run(rows, strategy, writer, rewards, **options):
    return backtrail.run(
        "qa",
        data=rows,
        strategies=strategy,
        model=[writer, f"rm={rewards}"],
        progress=False,
        **options,
    )


def picked(result, episode):
    """The reply that the chosen node was read from."""
    trace, calls = result.trace(episode), result.calls(episode)
    made = (calls[position] for position in trace.nodes[trace.chosen].calls)
    return next(call.reply.text for call in made if call.request.kind == "generate")


def test_best_of_n_picks_what_the_recorded_rewards_pick(data, serve):
    file = data / "benchmarks/replies/math-with-rewards.jsonl"
    rows = [json.loads(line) for line in file.read_text(encoding="utf-8").splitlines()]
    rewards = {row["id"]: {} for row in rows}
    for row in rows:  # Copies of one reply may differ a little in reward, and get their highest.
        for reward, reply in sorted(zip(row["rewards"], row["replies"], strict=True)):
            rewards[row["id"]][reply.strip()] = reward
    replies = {row["id"]: cycle(row["replies"]) for row in rows}

    def problem(asked):
        text = "".join(turn["content"] for turn in asked.body["messages"] if turn["role"] == "user")
        (found,) = (row["id"] for row in rows if row["question"].strip() in text)
        return found

    writer = serve(lambda asked: next(replies[problem(asked)]))
    questions = [{name: row[name] for name in ("id", "question", "answer")} for row in rows]
    with RewardServer(lambda asked: [rewards[problem(asked)][asked.prompt]]) as judge:
        strategy = "best-of-n:samples=8,judge=@rm,max_tokens=8000"
        result = run(questions, strategy, writer.model, judge.model)

    chosen = {e.problem: rewards[e.problem][picked(result, e)] for e in result.episodes()}
    assert chosen == {row["id"]: max(row["rewards"]) for row in rows}
    assert (len(chosen), len(writer.requests)) == (100, 800)
    # Taking the first sample would not have passed.
    assert sum(row["rewards"][0] < max(row["rewards"]) for row in rows) > 50


PATHS = {
    "Add them.": (0.1, "Answer: 7", 0.1),
    "Divide them.": (0.55, "Answer: 1", 0.99),
    "Multiply them.": (0.9, "Answer: 12", 0.8),
    "Subtract them.": (0.75, "Answer: -1", 0.98),
}
"""For each first step: its score, the step that follows, and that one's score."""


@pytest.mark.parametrize(("combine", "answer"), [("last", "1"), ("least", "12"), ("product", "-1")])
def test_beam_follows_the_scores_of_steps(serve, combine, answer):
    scores = {step: score for step, (score, _, _) in PATHS.items()}
    scores |= {last: score for _, last, score in PATHS.values()}

    def proposes(asked):
        after = [last for first, (_, last, _) in PATHS.items() if first in asked.prompt]
        return "\n".join(f"Move: {move}" for move in after or PATHS)

    def by_step(asked):
        *steps, rest = asked.prompt.split("<extra_0>")
        assert not rest
        return [[math.log(1 - scores[step]), math.log(scores[step])] for step in steps]

    writer, rows = serve(proposes), [{"question": "What is 3 times 4?", "answer": "12"}]
    with RewardServer(by_step, "token_classify") as judge:
        strategy = f"beam:k=4,width=3,judge=@rm,combine={combine}"
        result = run(rows, strategy, writer.model, f"{judge.model},step_token=<extra_0>")

    (episode,) = result.episodes()
    assert episode.answer == {"answer": answer}
    assert not any("Add them." in asked.prompt for asked in writer.requests)
    judged = episode.roles["judge"]
    assert (judged.calls, judged.output_tokens) == (len(judge.requests), 0) == (7, 0)
    # The servers are gone, and a replay needs neither.
    assert backtrail.replay(result).episodes() == [episode]
