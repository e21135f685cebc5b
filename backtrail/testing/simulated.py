"""A script that plays every role on any environment, by reading the answer keys."""

from collections.abc import Iterable
from typing import Any

from backtrail.agents.prompts import Prompts
from backtrail.problem import Example, Problem, State
from backtrail.support.seeds import seeded
from backtrail.support.tool_calls import ToolCall
from backtrail.testing.server import Asked, completion

_CHOICE_TOKENS = 16


class SimulatedModel:
    """A script for `ScriptedServer` that solves `examples` from their keys, and accepts any state.

    It knows only the built-in templates. A share `lapses` of its replies, chosen by the request's
    seed, says nothing useful.
    """

    def __init__(self, examples: Iterable[Example], lapses: float = 0.0) -> None:
        tasks = [(Prompts({}).fill("task", example.problem), example) for example in examples]
        self._tasks = sorted(tasks, key=lambda pair: -len(pair[0]))
        self._lapses = lapses

    def __call__(self, asked: Asked) -> Any:
        text = self._text(asked)
        # A one-word verdict stays bare, so that it is read from its text.
        if not asked.body.get("logprobs") or asked.body.get("max_tokens", 0) <= _CHOICE_TOKENS:
            return text
        top = [
            {"token": str(n), "logprob": -1.0 - n} for n in range(asked.body.get("top_logprobs", 0))
        ]
        return completion(
            asked,
            text,
            logprobs={"content": [{"token": text, "logprob": -1.0, "top_logprobs": top}]},
        )

    def _text(self, asked: Asked) -> str:
        """With a prefill, it repeats that first, as llama-server does."""
        turns = asked.body["messages"]
        prefill = f"{asked.prompt}\n" if turns[-1]["role"] == "assistant" else ""
        return prefill + self._reply(asked)

    def _reply(self, asked: Asked) -> str:
        prompt = asked.prompt
        if seeded(asked.body.get("seed")).random() < self._lapses:
            return "Hmm.\nLet me see."
        if '"Verdict: ..."' in prompt[-1000:]:
            first = prompt.rpartition("one of: ")[2].partition(",")[0]
            return f"I see nothing against it.\nVerdict: {first}"
        for cue, verdict in (("yes or no", "Yes"), ("or impossible", "Sure"), ("label of", "A")):
            if cue in prompt[-200:]:
                return verdict
        if '"Verdict: correct"' in prompt[-200:]:
            return "I find no mistake.\nVerdict: correct"
        if call := _first_call(asked):
            return f"I will look first.\n{call}"
        example = self._example(asked)
        if "Do not answer yet." in prompt:
            return "Do as the solved examples do."
        solution = example.key.solution() if example and example.key else None
        if not example or not solution:
            return "I would begin at the beginning."
        if '"Move:' not in prompt:
            return example.problem.write_answer(solution)
        return f"Move: {solution[_depth(example, solution, prompt)]} (high)"

    def _place(self, asked: Asked) -> tuple[Problem, State, int]:
        """For a request that it answers with a move: the problem, its solution, and the depth."""
        example = self._example(asked)
        solution = example.key.solution() if example and example.key else None
        assert example and solution
        return example.problem, solution, _depth(example, solution, asked.prompt)

    def _example(self, asked: Asked) -> Example | None:
        """Problems can share their last turn, so earlier turns decide among them."""
        turns = {message["content"] for message in asked.body["messages"]}
        for prompt in (m["content"] for m in asked.body["messages"][::-1] if m["role"] == "user"):
            if found := [
                e for t, e in self._tasks if t in prompt and {*e.problem.lead_in} <= turns
            ]:
                return max(found, key=lambda example: len(example.problem.lead_in))
        return None


def _first_call(asked: Asked) -> ToolCall | None:
    """Where tools are offered it calls the first, once, with any arguments that fit."""
    body = asked.body
    if not body.get("tools") or body.get("tool_choice") == "none":
        return None
    if any(turn["role"] == "tool" for turn in body["messages"]):
        return None
    tool = body["tools"][0]["function"]
    parameters = tool["parameters"].get("properties", {}).items()
    arguments = {
        n: p.get("enum", ["a" if p.get("type") == "string" else 1])[0] for n, p in parameters
    }
    return ToolCall(tool["name"], arguments)


def _depth(example: Example, solution: State, prompt: str) -> int:
    """How far along the solution the steps in a prompt are."""
    steps = prompt.rpartition("Steps so far:\n")[2] if "Steps so far:\n" in prompt else ""
    depths = range(len(solution) - 1, 0, -1)
    return next((d for d in depths if steps.startswith(example.problem.describe(solution[:d]))), 0)
