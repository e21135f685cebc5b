"""Deep Think with Confidence, offline (Fu et al. 2025, arXiv 2508.15260, algorithm 1)."""

import asyncio
import math
from itertools import accumulate
from statistics import fmean
from typing import Literal

from pydantic import Field

from backtrail import Reply, Search
from backtrail.search.controllers._sampling import Chatting, Sampler


class DeepConf(Chatting, Sampler):
    """Sample answers, keep those written most confidently, and let them vote by confidence.

    From Fu et al., arXiv 2508.15260. It costs `samples` calls, and needs log-probabilities.
    """

    samples: int = Field(default=16, ge=1, le=10_000)
    """Whole answers to draw."""
    keep: float = Field(default=0.9, gt=0, le=1)
    """The share of them that votes: the paper's eta, 0.1 or 0.9."""
    measure: Literal["bottom", "lowest", "tail", "mean"] = "bottom"
    """An answer's confidence: that of its worst tenth of windows, worst, last, or all tokens."""
    window: int = Field(default=2048, ge=1)
    """Tokens in a window. Windows overlap. The default suits long thinking."""
    top: int = Field(default=20, ge=1, le=100)
    """A token's confidence is minus the mean log-probability of this many likeliest tokens."""

    async def run(self, search: Search) -> None:
        messages = await search.prompt()
        confidence: dict[int, float] = {}

        async def sample() -> None:
            (reply,) = await search.chat(messages, logprobs=self.top)
            if search[node := search.read(reply)].complete:
                confidence[node] = self.confidence(reply)

        with search.until_stopped():
            await asyncio.gather(*(sample() for _ in range(self.samples)))
        ranked = sorted(confidence, key=confidence.__getitem__, reverse=True)
        kept = ranked[: math.ceil(round(self.keep * len(ranked), 9))]
        search.select(search.vote(kept, weights=confidence))

    def confidence(self, reply: Reply) -> float:
        tokens = [-fmean(token.top) for token in reply.logprobs if token.top] or [0.0]
        size = len(tokens) if self.measure == "mean" else min(self.window, len(tokens))
        sums = [0.0, *accumulate(tokens)]
        windows = [(end - start) / size for start, end in zip(sums, sums[size:], strict=False)]
        if self.measure in {"tail", "mean"}:
            return windows[-1]
        worst = 1 if self.measure == "lowest" else max(1, len(windows) // 10)
        return fmean(sorted(windows)[:worst])
