"""A scripted model that never satisfies a search, so that every search takes all its steps."""

import json
from typing import Any

LONG = "Everything considered, something remains. " * 2400
"""100 KB."""


def choice(body: dict[str, Any]) -> dict[str, Any]:
    """The model named `long` writes long answers, and `harsh` rejects every state."""
    prompt, seed, harsh = body["messages"][-1]["content"], body["seed"], body["model"] == "harsh"
    if body.get("tools") and body.get("tool_choice") != "none":
        call = {"name": "look", "arguments": json.dumps({"number": seed})}
        return {"message": {"content": "I look.", "tool_calls": [{"id": "x", "function": call}]}}
    if "likely or impossible" in prompt:
        said = "impossible" if "Answer:" in prompt or seed % 5 == 0 or harsh else "likely"
        return {"message": {"content": f"Verdict: {said}" if "Verdict" in prompt else said}}
    if '"Move:"' in prompt:
        return {"message": {"content": "\n".join(f"Move: Try {seed}.{n}" for n in range(3))}}
    working = LONG if body["model"] == "long" else "I work it out."
    token = {"token": "I", "logprob": -1 - seed % 7}
    logprobs = {"content": [token | {"top_logprobs": [token] * body.get("top_logprobs", 0)}]}
    return {"message": {"content": f"{working}\nAnswer: {seed}"}, "logprobs": logprobs}
