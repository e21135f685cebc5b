"""What all chat models share: choosing, adapting to a server, and reading its reply."""

from abc import abstractmethod
from collections.abc import Collection, Sequence
from dataclasses import replace
from typing import Any

from langchain_core.messages import AIMessage

from backtrail.models import choices, tool_text
from backtrail.models.base import Model, TryAgain
from backtrail.models.chat import caps, context, dialects, endings, faults, logprobs, text, tools
from backtrail.models.chat.parameters import Parameters
from backtrail.models.chat.usage import counted
from backtrail.models.secrets import scrubbed
from backtrail.models.spec import ModelSpec
from backtrail.records import Reply, Request, Usage
from backtrail.support import tool_calls
from backtrail.support.errors import BacktrailError
from backtrail.support.replies import split_thinking
from backtrail.support.safe import well_formed


class ChatModel(Model):
    def __init__(
        self,
        spec: ModelSpec,
        address: str = "",
        secrets: Sequence[str] = (),
        lacking: Collection[str] = (),
    ) -> None:
        super().__init__(spec, address)
        self._secrets = secrets
        self._parameters = Parameters(spec.model, self.warn_once, lacking)
        self._caps = caps.Caps()

    @abstractmethod
    async def _send(self, turns: list[dict[str, Any]], parameters: dict[str, Any]) -> AIMessage: ...

    def prepare(self, request: Request) -> Request:
        if request.kind != "choose":
            return request
        request = choices.with_menu(request)
        if self.thinks(request):
            return request
        cap = min(request.max_tokens, request.choice_tokens)
        temperature = 0.0 if request.temperature is None else request.temperature
        return replace(request, max_tokens=cap, temperature=temperature)

    def reservation(self, request: Request) -> Usage:
        return self._priced(self.input_bound(request), caps.largest(request))

    def second_try(self, request: Request) -> Request | None:
        uncapped = choices.with_menu(request)
        return None if uncapped == self.prepare(request) else uncapped

    async def generate(self, request: Request, seed: int) -> Reply:
        extra = tools.parameters(request) if request.tools else {}
        extra |= {"prefill": request.prefill or None, "stop": list(request.stop or ()) or None}
        if request.logprobs is not None:  # With no top tokens, llama-server gives nothing at all.
            extra |= {"logprobs": True, "top_logprobs": max(1, request.logprobs)}
        reply = (await self._ask(request, seed, **extra))[0]
        if tools.ignores_choice(request, reply):
            self.warn_once("tool_choice", f"did not keep to tool_choice={request.tool_choice}")
            return replace(reply, adapted=(*reply.adapted, "tool_choice ignored"))
        return reply

    async def choose(self, request: Request, seed: int) -> Reply:
        direct = request.max_tokens <= request.choice_tokens and len(request.options) <= 26
        extra = {"logprobs": True, "top_logprobs": 20} if direct else {}
        reply, given = await self._ask(request, seed, **extra)
        return choices.read(reply, given, request.options)

    async def _ask(self, request: Request, seed: int, **extra: Any) -> tuple[Reply, Any]:
        wanted: dict[str, Any] = {
            "max_tokens": self._caps.first(request),
            "temperature": request.temperature,
            "top_p": request.top_p,
            "reasoning_effort": request.reasoning_effort,
            "thinking": request.thinking,
            "thinking_budget": request.thinking_budget,
            "seed": seed,
            "schema": request.schema,
            **extra,
        }
        while True:
            parameters, adapted = self._parameters.accepted(wanted)
            if adapted:
                self._refuse_if_needed(request, parameters, adapted)
            try:
                message = await self._send(_turns(request, parameters), parameters)
            except (BacktrailError, TryAgain):
                raise
            except dialects.CannotSend as setting:
                raise self.cannot_take(str(setting)) from None
            except Exception as error:
                said = self._said(error)
                if cap := self._caps.after(error, request, wanted["max_tokens"]):
                    wanted["max_tokens"] = cap
                    continue
                if faults.is_too_long(error):
                    return Reply(said, finish="too_long"), None
                if cut_off := endings.from_error(error, wanted["max_tokens"]):
                    message = cut_off
                    break
                try:
                    if not self._parameters.learn(error, said, wanted, parameters):
                        raise faults.classify(error, said, self.spec.model)
                except dialects.CannotSend as setting:
                    raise self.cannot_take(f"{setting} ({said})") from None
                except Exception as ours:
                    raise ours from None  # The provider's own error may hold a key.
            else:
                break
        if (cap := wanted["max_tokens"]) != request.max_tokens:
            self._caps.accepted(request, cap)
            self.warn_once(
                "cap" if cap < request.max_tokens else "short cap",
                f"rejects max_tokens={request.max_tokens}; sending {cap}",
            )
            request, adapted = replace(request, max_tokens=cap), (*adapted, f"max_tokens={cap}")
        return self._reply(request, message, adapted), message.response_metadata.get("logprobs")

    def _refuse_if_needed(
        self, request: Request, sent: dict[str, Any], adapted: tuple[str, ...]
    ) -> None:
        if request.needs_effort and "reasoning_effort" in adapted:
            raise self.cannot_take("reasoning_effort")
        if request.needs_schema and "schema" in adapted:
            raise self.cannot_take("schema")
        top = request.logprobs
        if top is not None and ("logprobs" in adapted or top > (sent.get("top_logprobs") or 0)):
            raise self.cannot_take(f"logprobs={top}")

    def _reply(self, request: Request, message: AIMessage, adapted: tuple[str, ...]) -> Reply:
        about, usage = message.response_metadata, message.usage_metadata
        blocks = message.content if isinstance(message.content, list) else []
        parts = [b.get("thinking") or b.get("reasoning") for b in blocks if isinstance(b, dict)]
        parts.append(message.additional_kwargs.get("reasoning_content"))
        apart = self._clean("\n".join(str(part) for part in parts if part)) if any(parts) else ""
        written = text.read(
            request.prefill, apart, self._clean(message.text), text.server_of(about)
        )
        if not written.confirmed and not self.spec.simulated:
            self.warn_once("prefill", "may have taken the prefill for an earlier turn")
            adapted = (*adapted, "prefill unconfirmed")
        said = written.text
        if calls := tools.calls_in(message):
            said = self._clean(tool_calls.write(said, calls))
        ending = endings.ending(about)
        finish: Any = "stop" if ending == "whole" else "length"
        name = self._clean(str(about.get("model_name") or about.get("model") or ""))
        cost = counted(len(said + written.thinking), request, message, self, at_cap=ending == "cap")
        reply = Reply(said, written.thinking, finish, served_by=name, adapted=adapted, **cost)
        read = usage["input_tokens"] if usage else 0
        if context.was_cut(request.messages, read):
            said = f"The server read only {read} tokens of a longer prompt."
            return replace(reply, text=said, finish="too_long")
        if warning := context.suspected_cut(read, about):
            self.warn_once("cut", warning)
        if request.logprobs is not None and (ending != "server" or about.get("logprobs")):
            reply = self._with_logprobs(request, reply, about.get("logprobs"))
        if (end := text.stop_at(request, written)) is not None:
            tokens = logprobs.before(reply.logprobs, written.text[end:])
            reply = replace(reply, text=said[:end].rstrip(), finish="stop", logprobs=tokens)
        hidden = usage.get("output_token_details", {}).get("reasoning") if usage else None
        # The thinking in a prefill is ours, and says nothing about the model's settings.
        return reply if request.prefill else self.noting_ignored(request, reply, hidden or 0)

    def _with_logprobs(self, request: Request, reply: Reply, given: object) -> Reply:
        top = request.logprobs or 0
        tokens = logprobs.read(given, top, self._clean)
        # OpenAI may give fewer at a rare position, so the longest list is what the server allows.
        most = max((len(token.top) for token in tokens), default=0)
        wrote = (reply.thinking, reply.text) != split_thinking(request.prefill or "")
        if (tokens and most < top) or (not tokens and wrote):
            gave = f"only {most} top tokens" if tokens else "none"
            raise self.cannot_take(f"logprobs={top} (it gave {gave})")
        return replace(reply, logprobs=tokens)

    def _said(self, error: Exception) -> str:
        return self._clean(faults.described(error, self.spec.timeout))[:500]

    def _clean(self, said: str) -> str:
        return scrubbed(well_formed(said), self._secrets)


def _turns(request: Request, parameters: dict[str, Any]) -> list[dict[str, Any]]:
    if parameters.get("tools"):
        turns = tools.native(request.messages)
    else:
        plain = not request.tools and all(turn.role != "tool" for turn in request.messages)
        messages = (request if plain else tool_text.as_text(request)).messages
        turns = [{"role": role, "content": content} for role, content in messages]
    if parameters.get("prefill"):
        turns.append({"role": "assistant", "content": request.prefill})
    return turns
