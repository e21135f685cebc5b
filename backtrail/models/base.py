"""What every kind of model offers, and the ways in which a call fails."""

from abc import ABC, abstractmethod
from dataclasses import replace
from string import ascii_letters

import structlog

from backtrail.models.prices import price_of
from backtrail.models.spec import ModelSpec
from backtrail.records import Reply, Request, Usage
from backtrail.support.errors import InputError

log = structlog.get_logger()

_PROSE = (ascii_letters + " ").encode()
_TEMPLATE_TOKENS, _TURN_TOKENS = 48, 8
_TOOLS_TOKENS, _RESULT_TOKENS = 512, 40
"""For the instructions that a server adds to tools, and for what it puts around a result."""


class CallFailed(Exception):
    """This call cannot be answered. Its episode fails, and the others go on."""

    refused = False
    """The server said no, so it charged nothing. Otherwise it may have written a whole reply."""


class TryAgain(CallFailed):
    """A temporary failure. `wait` is the pause asked for, and `crowded` means overload."""

    def __init__(self, message: str, *, wait: float = 0.0, crowded: bool = False) -> None:
        super().__init__(message)
        self.wait, self.crowded = wait, crowded


class TimedOut(TryAgain):
    """No reply came in time. The request may have waited in the server's queue."""


class Unreachable(TryAgain):
    """No connection could be made."""


class Model(ABC):
    """A model answers one request at a time. Only the door calls it."""

    gives_likelihood = False
    gives_rewards = False
    rewards_steps = False
    """It gives a reward for each step, and not one for the whole solution."""
    shows_thinking = True
    """A reply without thinking means that the model did none."""

    def __init__(self, spec: ModelSpec, address: str = "") -> None:
        self.spec = spec
        self.identity = [spec.model, spec.identity or address, spec.body]
        """Part of each call's key, so that models of one name on two servers share no calls."""
        self.price = price_of(spec, address)
        self._warned: set[str] = set()

    @abstractmethod
    async def generate(self, request: Request, seed: int) -> Reply:
        """One sample of text."""

    @abstractmethod
    async def choose(self, request: Request, seed: int) -> Reply:
        """Probabilities over the request's options."""

    async def likelihood(self, request: Request, seed: int) -> Reply:
        """The log-likelihood of the request's one option as the reply."""
        raise CallFailed(f"{self.spec.model} cannot give the likelihood of a text.")

    async def reward(self, request: Request, seed: int) -> Reply:
        """Scores for the solution that is the request's last message, or for its steps."""
        raise InputError(f"{self.spec.model} gives no rewards. A reward model is reward:NAME.")

    def thinks(self, request: Request) -> bool:
        """Whether the model is to think before it answers this request."""
        if request.thinking is not None:
            return request.thinking
        effort = request.reasoning_effort not in {None, "none"}
        return self.spec.thinks or effort or request.thinking_budget is not None

    def prepare(self, request: Request) -> Request:
        """The request as it will be sent, keyed and recorded."""
        return request

    def second_try(self, request: Request) -> Request | None:
        """What to send when a choice was cut off before it could be read."""
        return None

    def input_bound(self, request: Request) -> int:
        """At least as many tokens as the prompt has.

        Without the tokenizer, that is two letters a token and a token for every other byte:
        about twice the true count for English.
        """
        extras = (request.tools, request.schema, request.prefill)
        text = "".join(
            [*(turn.content for turn in request.messages), *filter(None, extras)]
        ).encode(errors="replace")
        others = len(text.translate(None, _PROSE))
        turns = _TEMPLATE_TOKENS + _TURN_TOKENS * len(request.messages)
        turns += _RESULT_TOKENS * sum(turn.role == "tool" for turn in request.messages)
        turns += _TOOLS_TOKENS if request.tools else 0
        return others + (len(text) - others + 1) // 2 + turns

    def reservation(self, request: Request) -> Usage:
        """The most that a request can cost."""
        return self._priced(self.input_bound(request), request.max_tokens)

    def charge(self, reply: Reply) -> Usage:
        """What an arm pays. A cache discount is left out, since it depends on who asked first."""
        return self._priced(reply.input_tokens, reply.output_tokens)

    def _priced(self, sent: int, written: int) -> Usage:
        return Usage(1, sent, written, self.price.of(sent, written) if self.price else None)

    def cannot_take(self, setting: str) -> InputError:
        return InputError(
            f"{self.spec.model} cannot take {setting}. Without it the arm would measure something "
            "else, so remove it or use another model."
        )

    def noting_ignored(self, request: Request, reply: Reply, thinking_tokens: int = 0) -> Reply:
        """The reply, marked if it shows that a thinking setting had no effect."""
        off = request.thinking is False or request.reasoning_effort == "none"
        budget = request.thinking_budget
        if not (off or request.thinking or budget) or reply.finish == "too_long":
            return reply
        share = len(reply.thinking) / max(1, len(reply.thinking + reply.text))
        thought = thinking_tokens or share * reply.output_tokens
        if off and thought:
            setting, sign = "thinking", "thought, though thinking is off"
        elif not off and not thought and reply.finish == "stop" and self.shows_thinking:
            setting, sign = "thinking", "did not think, though thinking is on"
        elif budget and thought > 1.5 * budget + 64:  # The count may be only an estimate.
            setting, sign = "thinking_budget", f"thought far past thinking_budget={budget}"
        else:
            return reply
        self.warn_once(setting, f"{sign}. It may be ignoring that setting.")
        return replace(reply, adapted=(*reply.adapted, f"{setting} ignored"))

    def warn_once(self, topic: str, warning: str) -> None:
        """Log the model's name and the warning, unless this topic has had one."""
        if topic not in self._warned:
            self._warned.add(topic)
            log.warning(f"{self.spec.model} {warning}")

    def check(self) -> None:  # noqa: B027
        """Raise InputError now, before any call, if this model cannot be used."""

    async def close(self) -> None:  # noqa: B027
        """Release connections and threads."""
