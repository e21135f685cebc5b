"""A reward model behind vLLM's `/classify` or `/pooling` route."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import aiohttp
from pydantic import BaseModel, StrictFloat, ValidationError

from backtrail.models.base import CallFailed
from backtrail.models.chat import context, faults
from backtrail.models.chat.http import ChatEndpoint
from backtrail.models.reward.model import RewardModel
from backtrail.models.secrets import expanded_all, scrubbed
from backtrail.models.spec import ModelSpec
from backtrail.records import Message, Reply, Request
from backtrail.support.errors import InputError
from backtrail.support.safe import well_formed

_BY_TOKEN = ("pooling", "token_classify")
_ROUTES = (("classify", None), ("pooling", "classify"), _BY_TOKEN)
"""Paths with their tasks. The task is always named: some versions give embeddings by default."""
_NOT_SERVED = re.compile(
    r"does not support \w+ api|task \w+ is not supported|unsupported task|pooling_task"
)
_IGNORES_ACTIVATION = ((0, 6, 6), (0, 11, 1))
"""From the first vLLM with `/pooling`, up to the first that reads `use_activation`."""


class _Output(BaseModel):
    """`/classify` calls its numbers `probs` even if they are logits, and names the largest."""

    probs: list[StrictFloat] | None = None
    label: str | None = None
    data: list[list[StrictFloat]] | list[StrictFloat] | StrictFloat | None = None


class _Usage(BaseModel):
    prompt_tokens: int | None = None


class _Answer(BaseModel):
    data: tuple[_Output]
    usage: _Usage | None = None
    model: str | None = None


def root_of(url: str) -> str:
    """The routes are at the server's root, whichever of its addresses is given."""
    return re.sub(r"(?<=[^/])(/v1)?(/pooling|/classify)?/*(?=\?|$)", "", url, count=1)


class ServedRewardModel(RewardModel):
    def __init__(
        self, spec: ModelSpec, endpoint: ChatEndpoint | None, address: str, secrets: Sequence[str]
    ) -> None:
        super().__init__(spec, address)
        self._endpoint, self._secrets = endpoint, secrets
        self._body = expanded_all(spec.body) if endpoint else {}
        self._routes: Sequence[tuple[str, str | None]] = _ROUTES
        if self.rewards_steps:
            self._routes = (_BY_TOKEN,)
        self._version_read = False

    def input_bound(self, request: Request) -> int:
        return super().input_bound(replace(request, messages=self._messages(request)))

    async def reward(self, request: Request, seed: int) -> Reply:
        assert self._endpoint
        self._endpoint.keep_alive()
        messages = self._messages(request)
        try:
            await self._check_version(self._endpoint)
            answer = await self._ask(self._endpoint, messages)
        except (aiohttp.ClientError, TimeoutError, faults.ServerError) as error:
            said = self._clean(str(error) or type(error).__name__)
            if faults.is_too_long(error):
                return Reply(said, finish="too_long")
            if faults.is_refusal(error) and "chat template" in faults.complaint(error):
                advice = "Start its server with --chat-template."
                raise InputError(f"{self.spec.model} has no chat template. {advice}") from None
            raise faults.classify(error, said, self.spec.model) from None
        read = max(0, answer.usage.prompt_tokens or 0) if answer.usage else 0
        if context.was_cut(messages, read):
            said = f"The server read only {read} tokens of a longer text."
            return Reply(said, finish="too_long", input_tokens=read)
        return Reply(
            scores=self._scores(answer.data[0], len(request.options)),
            input_tokens=read or sum(len(turn.content) // 4 + 4 for turn in messages),
            estimated=not read,
            served_by=self._clean(answer.model or ""),
        )

    async def close(self) -> None:
        if self._endpoint:
            await self._endpoint.aclose()

    def _messages(self, request: Request) -> tuple[Message, ...]:
        """For a model of steps, the step token stands after each step and nowhere else."""
        if not (token := self.spec.step_token):
            return request.messages
        solution = "".join(step.replace(token, " ") + token for step in request.options)
        before = (Message(role, text.replace(token, " ")) for role, text in request.messages[:-1])
        return (*before, Message("assistant", solution))

    async def _check_version(self, endpoint: ChatEndpoint) -> None:
        """Nothing in a reply tells logits from probabilities, so the server has to heed us."""
        if self._version_read:
            return
        about = None
        with suppress(faults.ServerError):  # A gateway need not pass this route on.
            about = await endpoint.fetch("version")
        found = re.search(r"'version': '((\d+)\.(\d+)\.(\d+))", str(about))
        first, mended = _IGNORES_ACTIVATION
        if found and first <= tuple(map(int, found.groups()[1:])) < mended:
            raise InputError(
                f"{self.spec.model} is served by vLLM {found[1]}, which cannot be asked for raw "
                "rewards. Use vLLM 0.11.1 or later."
            )
        self._version_read = True

    async def _ask(self, endpoint: ChatEndpoint, messages: Sequence[Message]) -> _Answer:
        """Try the routes in turn. The first that answers is kept, so that scores never mix."""
        turns, refusals = [turn._asdict() for turn in messages], []
        body = self._body | {"model": self.spec.name, "messages": turns, "use_activation": False}
        for path, task in self._routes:
            try:
                data = await endpoint.fetch(path, body | ({"task": task} if task else {}))
            except faults.ServerError as error:
                absent = error.status_code in {404, 405}
                if not (absent or _NOT_SERVED.search(faults.complaint(error))):
                    raise
                refusals.append(f"/{path}: {self._clean(str(error))[:200]}")
                continue
            self._routes = ((path, task),)
            try:
                return _Answer.model_validate(data)
            except ValidationError:
                raise faults.Garbled(200, f"not a reward: {data}", {}) from None
        raise InputError(
            f"The server gives no rewards for {self.spec.model}. Check its name and base_url, or "
            f"write reward:hf:{self.spec.name} to run it in this process. "
            f"({'; '.join(dict.fromkeys(refusals))})"
        )

    def _scores(self, output: _Output, steps: int) -> tuple[float, ...]:
        """A reply has one row of logits, one for each token, or one for each step token."""
        data: Any = output.data if output.probs is None else output.probs
        if data is None:
            raise CallFailed(f"{self.spec.model} answered with neither data nor probs.")
        rows = data if isinstance(data, list) else [data]
        if rows and not isinstance(rows[0], list):
            by_token = self._routes == (_BY_TOKEN,)
            rows = [[logit] for logit in rows] if by_token else [rows]
        if self.rewards_steps:
            if len(rows) != steps:
                raise CallFailed(
                    f"{self.spec.model} gave {len(rows)} scores for {steps} steps. Check "
                    "step_token, and that the server pools by STEP with that token's step_tag_id."
                )
            return tuple(self.score(row, {}) for row in rows)
        if not rows:
            raise InputError(
                f"{self.spec.model} gave no score. If it scores steps, add the token that it "
                "expects after each, as in step_token=<extra_0>."
            )
        last = rows[-1]
        names = {last.index(max(last)): output.label} if output.label and last else {}
        return (self.score(last, names),)

    def _clean(self, text: str) -> str:
        return scrubbed(well_formed(text), self._secrets)[:500]
