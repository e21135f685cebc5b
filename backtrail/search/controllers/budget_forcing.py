"""Budget forcing, from s1 (Muennighoff et al. 2025, arXiv 2501.19393, section 3.1)."""

import re
from collections.abc import Mapping
from typing import ClassVar

from pydantic import Field

from backtrail import Reply, Search
from backtrail.search.controllers._sampling import Chatting

_ANSWER = re.compile(r"^\W{0,9}(?:final )?answer\b|\\boxed", re.IGNORECASE | re.MULTILINE)


class BudgetForcing(Chatting):
    """When the model stops reasoning, write "Wait" for it. At a limit, make it answer.

    From Muennighoff et al., arXiv 2501.19393. If the model does not think, its reasoning is all
    that comes before its answer. Answers that are taken back count towards `limit`.

    It costs up to `waits` + 2 calls, and needs a server that takes a prefill.
    """

    waits: int = Field(default=2, ge=0, le=100)
    """How often the end of its reasoning is taken back."""
    limit: int | None = Field(default=None, ge=1)
    """The most tokens before the answer is forced. By default, when a reply reaches its cap."""
    default_temperature = None
    wording: ClassVar[Mapping[str, str]] = {"wait": "Wait,", "force": "Answer:"}

    def most_steps(self, depth: int) -> int:
        return self.waits + 2

    async def run(self, search: Search) -> None:
        messages, prefill, left = await search.prompt(), "", self.limit
        for _ in range(1 + self.waits):
            (reply,) = await search.chat(messages, prefill=prefill, max_tokens=left)
            if done := reply.finish == "stop" and search[node := search.read(reply)].complete:
                search.select(node)
            left = None if left is None else left - reply.output_tokens
            if reply.finish == "length" or (left is not None and left <= 0):
                break
            prefill = f"{reasoning(reply)}\n\n{search.fill('wait')}".lstrip()
        if not done:
            close = "\n</think>" if reply.thinking else ""
            prefill = f"{reasoning(reply)}{close}\n\n{search.fill('force')}".lstrip()
            (reply,) = await search.chat(messages, prefill=prefill)
            if search[node := search.read(reply)].complete:
                search.select(node)


def reasoning(reply: Reply) -> str:
    """The reply without its end: its thinking, left open, or all before its answer's line."""
    if reply.thinking:
        return f"<think>\n{reply.thinking.strip()}"
    starts = [reply.text.rfind("\n", 0, found.end()) + 1 for found in _ANSWER.finditer(reply.text)]
    return reply.text[: starts[-1] if starts else None].rstrip()
