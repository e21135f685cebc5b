"""A Hugging Face model in this process. Requests from all episodes share its batches."""

import math
from collections.abc import Awaitable, Callable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from backtrail.models.base import CallFailed, Model
from backtrail.models.chat.tools import ignores_choice, must_call
from backtrail.models.spec import ModelSpec
from backtrail.records import Reply, Request
from backtrail.support import tool_calls
from backtrail.support.batching import Batcher
from backtrail.support.errors import import_extra

if TYPE_CHECKING:
    from backtrail.models.local.transformer import Tokenized, Transformer

_BATCH_TOKENS = 2048
"""A CPU gains nothing from a larger batch of prompts to score."""
_LARGER = 8
"""Decoding is bound by memory traffic, and a GPU by launches, so both take larger batches."""


class LocalModel(Model):
    gives_likelihood = True

    def __init__(self, spec: ModelSpec) -> None:
        super().__init__(spec, folder_of(spec.name))
        self._batcher: Batcher[Tokenized, Any] = Batcher(self._run, self._batches)

    @cached_property
    def _transformer(self) -> "Transformer":
        module = import_extra("backtrail.models.local.transformer", "local")
        transformer: Transformer = module.load(self.spec.name)
        return transformer

    def check(self) -> None:
        self._transformer  # noqa: B018

    def prepare(self, request: Request) -> Request:
        if request.kind == "generate" or (request.kind == "choose" and self.thinks(request)):
            return request
        # Scoring samples nothing, so arms that differ only in sampling share these calls.
        thinking = False if _is_off(request) else None
        return Request(
            request.messages, request.kind, request.options, _longest(request), thinking=thinking
        )

    def second_try(self, request: Request) -> Request | None:
        return None if self.thinks(request) or _is_off(request) else request

    def input_bound(self, request: Request) -> int:
        return self._tokenize(request, 0).length

    async def generate(self, request: Request, seed: int) -> Reply:
        reply = await self._answer(request, seed, self._write)
        if request.tools and not request.prefill:
            reply = replace(reply, text=tool_calls.write(*tool_calls.read(reply.text)))
        if ignores_choice(request, reply):
            self.warn_once("tool_choice", f"did not keep to tool_choice={request.tool_choice}")
            return replace(reply, adapted=(*reply.adapted, "tool_choice ignored"))
        return reply

    async def choose(self, request: Request, seed: int) -> Reply:
        return await self._answer(request, seed, self._score)

    async def likelihood(self, request: Request, seed: int) -> Reply:
        return await self._answer(request, seed, self._score)

    async def close(self) -> None:
        await self._batcher.close(finish=False)

    def _tokenize(self, request: Request, seed: int) -> "Tokenized":
        """The request as tokens, unless it has a setting that the model cannot take."""
        transformer, variables = (
            self._transformer,
            dict(self.spec.body.get("chat_template_kwargs", {})),
        )
        if request.schema and request.needs_schema:
            raise self.cannot_take("schema")
        if request.kind != "generate":
            request = replace(request, prefill=None, stop=None, logprobs=None, tools=None)
        elif (
            must_call(request)
            and not request.prefill
            and (_is_off(request) or not transformer.tags)
        ):
            request = replace(request, prefill="<tool_call>")  # A model that thinks does so first.
        budget, effort = request.thinking_budget, request.reasoning_effort
        if _is_off(request):
            variables |= {"enable_thinking": False, "thinking": False}
            return transformer.tokenize(request, seed, variables, budget=0)
        if budget and not transformer.tags:
            raise self.cannot_take("thinking_budget")
        if request.thinking and not (transformer.tags or "thinking" in transformer.template):
            raise self.cannot_take("thinking")
        if request.needs_effort and effort and "reasoning_effort" not in transformer.template:
            raise self.cannot_take("reasoning_effort")
        if request.thinking or budget:
            variables |= {"enable_thinking": True, "thinking": True}
        if effort:
            variables["reasoning_effort"] = effort
        # A likelihood is that of an answer given at once.
        budget = 0 if request.kind == "likelihood" else budget
        return transformer.tokenize(request, seed, variables, budget)

    async def _answer(
        self, request: Request, seed: int, run: "Callable[[Tokenized], Awaitable[Reply]]"
    ) -> Reply:
        item, transformer = self._tokenize(request, seed), self._transformer
        if (length := item.length) >= transformer.context:
            said = f"The prompt has {length} tokens, and the model takes {transformer.context}."
            return Reply(said, finish="too_long")
        try:
            reply = await run(item)
        except RuntimeError as error:
            raise CallFailed(f"{self.spec.model}: {error}") from error
        adapted: tuple[str, ...] = ("schema",) if request.schema else ()
        if request.reasoning_effort not in {None, "none"} and (
            "reasoning_effort" not in transformer.template
        ):
            self.warn_once("effort", "takes no reasoning_effort; leaving it out")
            adapted += ("reasoning_effort",)
        reply = replace(reply, input_tokens=length, served_by=transformer.revision, adapted=adapted)
        # The thinking in a prefill is ours, and says nothing about the model's settings.
        return reply if request.prefill else self.noting_ignored(request, reply)

    async def _write(self, item: "Tokenized") -> Reply:
        return self._transformer.read(item, await self._batcher.submit(item))

    async def _score(self, item: "Tokenized") -> Reply:
        """Score the options where the answer begins, which for some models is after thinking."""
        transformer = self._transformer
        scored: Reply | None = None if item.opened else await self._batcher.submit(item)
        if scored:
            return scored
        thought, written = Reply(), None
        if item.budget != 0:
            most = min(item.request.max_tokens, transformer.context - len(item.prompt))
            room = most - _longest(item.request)
            if room <= 0:
                return Reply(finish="length")  # The caller asks again, with room to think.
            written = await self._batcher.submit(replace(item, cap=room))
            thought = transformer.read(item, written)
            if not written.closed:
                return thought
        reply: Reply = await self._batcher.submit(transformer.at_answer(item, written))
        spent = thought.output_tokens + reply.output_tokens
        return replace(reply, thinking=thought.thinking, output_tokens=spent)

    def _run(self, items: "list[Tokenized]") -> list[Any]:
        return self._transformer.write(items) if items[0].cap else self._transformer.score(items)

    def _batches(self, items: "list[Tokenized]") -> Iterator[list[int]]:
        """A batch either writes or scores."""
        for writes in (False, True):
            kind = {i: len(item.prompt) for i, item in enumerate(items) if bool(item.cap) == writes}
            yield from similar_lengths(kind, large=writes or self._transformer.accelerated)


def folder_of(name: str) -> str:
    """The full path if the name is a folder's, and otherwise nothing."""
    folder = Path(name).expanduser()
    return str(folder.resolve()) if folder.is_dir() else ""


def similar_lengths(lengths: Mapping[int, int], *, large: bool) -> Iterator[list[int]]:
    """Batches of positions whose texts are of similar length, so that little is padding."""
    limit, slack = (_BATCH_TOKENS * _LARGER, math.inf) if large else (_BATCH_TOKENS, 1.25)
    batch: list[int] = []
    for position, length in sorted(lengths.items(), key=lambda pair: pair[1]):
        if batch and (length * (len(batch) + 1) > limit or length > lengths[batch[0]] * slack + 8):
            yield batch
            batch = []
        batch.append(position)
    if batch:
        yield batch


def _is_off(request: Request) -> bool:
    return request.thinking is False or (
        not request.thinking and request.reasoning_effort == "none"
    )


def _longest(request: Request) -> int:
    """At least as many tokens as any option has."""
    return max(len(option.encode()) for option in request.options) + 2
