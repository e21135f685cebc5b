"""Tell LangChain callbacks of each episode, its graph's nodes and its model calls.

Models report nothing themselves. A call is told by the episode that uses it, so a local, cached
or replayed one is seen like any other, and each arm shows all that it is charged for.
"""

import json
import os
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict
from typing import Any

from langchain_core.callbacks import AsyncCallbackManager
from langchain_core.messages import AIMessage, BaseMessage, ToolMessage, convert_to_messages
from langchain_core.outputs import ChatGeneration, LLMResult
from langchain_core.runnables import RunnableConfig
from langchain_core.runnables.config import (
    get_async_callback_manager_for_config,
    var_child_runnable_config,
)
from langsmith.utils import tracing_is_enabled

from backtrail.agents.caller import Caller, RoleModel
from backtrail.records import Arm, Call, Episode, Message, Request, Trace
from backtrail.support.errors import import_extra
from backtrail.support.tool_calls import ToolCall

Play = Callable[[RunnableConfig], Awaitable[tuple[Episode, Trace]]]


class Observers:
    """The user's callbacks, and OpenTelemetry spans if `BACKTRAIL_OTEL` asks for them."""

    def __init__(self, callbacks: Sequence[Any]) -> None:
        self._callbacks = list(callbacks)
        if os.environ.get("BACKTRAIL_OTEL", "").lower() in {"1", "true"}:
            import_extra("opentelemetry.sdk.trace", "otel")
            from backtrail.experiments.execution.spans import Spans

            self._callbacks.append(Spans())
        self.present = bool(self._callbacks or tracing_is_enabled())

    async def watch(
        self, arm: Arm, problem: str, repeat: int, caller: Caller, play: Play
    ) -> tuple[Episode, Trace]:
        """The episode is a chain, with the graph and any call outside the graph below it."""
        metadata = {
            "arm": arm.name,
            "problem": problem,
            "repeat": repeat,
            "oracle": arm.oracle,
            "simulated": arm.simulated,
        }
        manager = AsyncCallbackManager.configure(self._callbacks, inheritable_metadata=metadata)
        chain = await manager.on_chain_start(None, {"problem": problem}, name=arm.name)
        config: RunnableConfig = {"callbacks": chain.get_child(), "metadata": metadata}
        caller.watch, caller.watch_tool = _tell, _tell_of_tool
        # LangGraph puts a node's config in its place while the node runs.
        outer = var_child_runnable_config.set(config)
        try:
            episode, trace = await play(config)
        except BaseException as error:
            await chain.on_chain_error(error)
            raise
        finally:
            var_child_runnable_config.reset(outer)
        fields = ("answer", "outcome", "stop", "error", "metrics")
        await chain.on_chain_end({field: getattr(episode, field) for field in fields})
        return episode, trace


async def _tell(role_model: RoleModel, request: Request, pending: Awaitable[Call]) -> Call:
    spec = role_model.model.spec
    manager = get_async_callback_manager_for_config(var_child_runnable_config.get() or {})
    about = {"ls_provider": spec.provider, "ls_model_name": spec.name, "ls_model_type": "chat"}
    manager.add_metadata({"role": role_model.role, **about}, inherit=False)
    settings = {name: value for name, value in asdict(request).items() if name != "messages"}
    (run,) = await manager.on_chat_model_start(
        {"name": role_model.role, "id": ["backtrail", role_model.role]},
        [list(map(_message, request.messages))],
        name=role_model.role,
        invocation_params={"model": spec.name, **settings},
    )
    try:
        call = await pending
    except BaseException as error:
        await run.on_llm_error(error)
        raise
    await run.on_llm_end(_result(call, spec.name))
    return call


async def _tell_of_tool(asked: ToolCall, pending: Awaitable[Call]) -> Call:
    manager = get_async_callback_manager_for_config(var_child_runnable_config.get() or {})
    name, arguments = asked
    inputs = arguments if isinstance(arguments, dict) else None
    given = json.dumps(arguments, ensure_ascii=False)
    run = await manager.on_tool_start({"name": name}, given, name=name, inputs=inputs)
    try:
        call = await pending
    except BaseException as error:
        await run.on_tool_error(error)
        raise
    await run.on_tool_end(call.reply.text)
    return call


def _message(turn: Message) -> BaseMessage:
    is_result = turn.role == "tool"
    return (
        ToolMessage(turn.content, tool_call_id="") if is_result else convert_to_messages([turn])[0]
    )


def _result(call: Call, model: str) -> LLMResult:
    reply = call.reply
    about = {
        "model_name": reply.served_by or model,
        "finish_reason": reply.finish,
        "key": call.key,
        "seed": call.seed,
        "seconds": call.seconds,
        "retries": call.retries,
    }
    if reply.probabilities:
        about["probabilities"] = dict(zip(call.request.options, reply.probabilities, strict=False))
    if reply.scores:
        about["scores"] = reply.scores
    if reply.log_likelihood is not None:
        about["log_likelihood"] = reply.log_likelihood
    message = AIMessage(
        reply.text,
        additional_kwargs={"reasoning_content": reply.thinking} if reply.thinking else {},
        response_metadata=about,
        usage_metadata={
            "input_tokens": reply.input_tokens,
            "output_tokens": reply.output_tokens,
            "total_tokens": reply.input_tokens + reply.output_tokens,
            "input_token_details": {"cache_read": reply.cached_tokens},
        },
    )
    return LLMResult(
        generations=[[ChatGeneration(message=message)]],
        llm_output={"model_name": about["model_name"]},
    )
