"""A reply as a local model writes it: its thinking budget, its stop sequences and its tokens."""

from collections import deque
from collections.abc import Collection, Sequence
from itertools import accumulate
from typing import Any

from torch import Tensor

from backtrail.models.local.thinking import Tags
from backtrail.records import Request, Token

_TAIL = 16
"""Tokens that are enough to hold any tag."""
_LONGEST_CHARACTER = 4
"""In bytes, and so in tokens."""
_LOWEST = -9999.0
"""For minus infinity, which JSON lacks."""


class Draft:
    """The tokens of one reply so far."""

    def __init__(
        self, tokenizer: Any, request: Request, tags: Tags | None, opened: bool, budget: int | None
    ) -> None:
        self.tokens: list[int] = []
        self.forced: deque[int] = deque()
        """Tokens to write next, in place of the model's own."""
        self.closed = False
        """The thinking has ended."""
        self.stop_at: int | None = None
        """Where a stop sequence begins, in the text of all the tokens."""
        self._tokenizer, self._tags, self._thinking, self._left = tokenizer, tags, opened, budget
        self._stops = [tags.respell(stop) if tags else stop for stop in request.stop or () if stop]
        self._top = request.logprobs
        self._anchor: list[int] = tokenizer.encode("a", add_special_tokens=False)
        self._pieces: list[str] = []
        self._unfinished: list[int] = []
        self._logprobs: dict[int, tuple[float, tuple[float, ...]]] = {}

    def add(self, token: int, logits: Tensor | None = None) -> None:
        """`logits` are those that the token was drawn from. A forced token has none."""
        if logits is not None and self._top is not None:
            logprobs = logits.log_softmax(0).clamp(min=_LOWEST)
            top = logprobs.topk(min(self._top, len(logprobs))).values
            self._logprobs[len(self.tokens)] = float(logprobs[token]), tuple(top.tolist())
        self.tokens.append(token)
        if self._stops or self._top is not None:
            self._follow_text(token)
        if self._tags and not self.closed:
            self._follow_thinking(self._tags)

    def read(self, hidden: Collection[int]) -> tuple[str, tuple[Token, ...]]:
        """The text and tokens before any stop sequence. `hidden` tokens have no text."""
        tokens, beyond = self.tokens, 0
        if self.stop_at is not None:
            starts = list(accumulate(map(len, self._pieces), initial=0))
            tokens = tokens[: sum(start < self.stop_at for start in starts)]
            # The stop sequence may begin inside the last token.
            beyond = 0 if tokens and tokens[-1] in hidden else starts[len(tokens)] - self.stop_at
        text = self._decode([token for token in tokens if token not in hidden])
        logprobs = tuple(
            Token("" if tokens[at] in hidden else self._pieces[at], *found)
            for at, found in self._logprobs.items()
            if at < len(tokens)
        )
        return text[: len(text) - beyond], logprobs

    def _decode(self, tokens: Sequence[int]) -> str:
        """After other text, since many tokenizers drop the space that a first word begins with."""
        text: str = self._tokenizer.decode([*self._anchor, *tokens])
        return text.removeprefix(self._tokenizer.decode(self._anchor))

    def _follow_text(self, token: int) -> None:
        """A character of several tokens is the text of the last of them."""
        self._unfinished.append(token)
        piece = self._decode(self._unfinished)
        if piece.endswith("\ufffd") and len(self._unfinished) < _LONGEST_CHARACTER:
            piece = ""
        else:
            self._unfinished = []
        self._pieces.append(piece)
        if self._stops:
            text = "".join(self._pieces)
            self.stop_at = min((text.find(s) for s in self._stops if s in text), default=None)

    def _follow_thinking(self, tags: Tags) -> None:
        tail = self._tokenizer.decode(self.tokens[-_TAIL:])
        if tags.ending in tail:
            self.closed = True
        elif self._left is not None:
            self._left -= self._thinking
            self._thinking = self._thinking or tags.opening in tail
            if self._thinking and self._left <= 0:
                self._left = None
                self.forced += self._tokenizer.encode(tags.closing, add_special_tokens=False)
