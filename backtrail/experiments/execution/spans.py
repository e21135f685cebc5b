"""Episodes, steps and calls as OpenTelemetry spans, under the conventions for generative AI."""

import json
import os
from collections.abc import Mapping
from typing import Any
from uuid import UUID

from langchain_core.callbacks import BaseCallbackHandler
from langchain_core.messages import BaseMessage
from opentelemetry import trace
from opentelemetry.sdk.resources import Resource
from opentelemetry.sdk.trace import TracerProvider
from opentelemetry.sdk.trace.export import BatchSpanProcessor
from opentelemetry.trace import Span, SpanKind, StatusCode

from backtrail.support.errors import import_extra

CONTENT = "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT"
_ROLES = {"human": "user", "ai": "assistant"}
_PROVIDERS = {
    "azure_openai": "azure.ai.openai",
    "bedrock": "aws.bedrock",
    "bedrock_converse": "aws.bedrock",
    "google_genai": "gcp.gemini",
    "google_vertexai": "gcp.vertex_ai",
    "mistralai": "mistral_ai",
    "xai": "x_ai",
}
"""Where the conventions and LangChain name one differently."""


class Spans(BaseCallbackHandler):
    """It hears what any callback hears. Prompts and replies are left out unless asked for."""

    run_inline = True

    def __init__(self) -> None:
        self._tracer = _provider().get_tracer("backtrail")
        self._content = os.environ.get(CONTENT, "").lower() in {"true", "span_only"}
        self._open: dict[UUID, Span] = {}
        self._within: dict[UUID | None, Span] = {}
        """For every run under way, its own span or the nearest above it."""
        self._episodes: set[UUID] = set()

    def on_chain_start(
        self, serialized: Any, inputs: Any, *, run_id: UUID, parent_run_id: Any = None, **about: Any
    ) -> None:
        metadata, name = about.get("metadata") or {}, about.get("name")
        if parent_run_id not in self._within:
            attributes = {
                "gen_ai.operation.name": "invoke_agent",
                "gen_ai.provider.name": "backtrail",
                "gen_ai.agent.name": name,
                **_ours(metadata, "problem", "repeat", "oracle", "simulated"),
            }
            self._episodes.add(run_id)
            self._start(f"invoke_agent {name}", run_id, None, attributes)
        elif any(tag.startswith("graph:step:") for tag in about.get("tags") or ()):
            step = {"backtrail.step": metadata.get("langgraph_step")}
            self._start(f"step {name}", run_id, parent_run_id, step)
        else:
            self._within[run_id] = self._within[parent_run_id]

    def on_chain_end(self, outputs: Any, *, run_id: UUID, **_: Any) -> None:
        if run_id in self._episodes:
            span = self._open[run_id]
            metrics = {f"backtrail.metric.{n}": value for n, value in outputs["metrics"].items()}
            span.set_attributes(_ours(outputs, "outcome", "stop") | metrics)
            if outputs["outcome"] == "failed":
                span.set_attribute("error.type", "failed")
                span.set_status(StatusCode.ERROR, outputs["error"])
        self._end(run_id)

    def on_chat_model_start(
        self,
        serialized: Any,
        messages: list[list[BaseMessage]],
        *,
        run_id: UUID,
        parent_run_id: Any = None,
        **about: Any,
    ) -> None:
        metadata, asked = about.get("metadata") or {}, about.get("invocation_params") or {}
        provider, model = metadata.get("ls_provider", ""), metadata.get("ls_model_name")
        attributes = {
            "gen_ai.operation.name": "chat",
            "gen_ai.provider.name": _PROVIDERS.get(provider, provider),
            "gen_ai.request.model": model,
            **{f"gen_ai.request.{n}": asked.get(n) for n in ("max_tokens", "temperature", "top_p")},
            **_ours(metadata | asked, "role", "kind"),
        }
        if self._content:
            turns = [_message(turn) for turn in messages[0]]
            attributes["gen_ai.input.messages"] = json.dumps(turns)
        kind = SpanKind.INTERNAL if provider == "hf" else SpanKind.CLIENT
        self._start(f"chat {model}", run_id, parent_run_id, attributes, kind)

    def on_llm_end(self, response: Any, *, run_id: UUID, **_: Any) -> None:
        message = response.generations[0][0].message
        about, usage = message.response_metadata, message.usage_metadata or {}
        finish, details = about.get("finish_reason", "stop"), usage.get("input_token_details", {})
        attributes = {
            "gen_ai.request.seed": about.get("seed"),
            "gen_ai.response.model": about.get("model_name"),
            "gen_ai.response.finish_reasons": [finish],
            "gen_ai.usage.input_tokens": usage.get("input_tokens"),
            "gen_ai.usage.output_tokens": usage.get("output_tokens"),
            "gen_ai.usage.cache_read.input_tokens": details.get("cache_read"),
            **_ours(about, "key", "retries"),
        }
        if self._content:
            reply = _message(message) | {"finish_reason": finish}
            attributes["gen_ai.output.messages"] = json.dumps([reply])
        self._open[run_id].set_attributes(_known(attributes))
        self._end(run_id)

    def on_tool_start(
        self, serialized: Any, input_str: str, *, run_id: UUID, parent_run_id: Any = None, **_: Any
    ) -> None:
        attributes = {
            "gen_ai.operation.name": "execute_tool",
            "gen_ai.tool.name": serialized["name"],
            "gen_ai.tool.call.arguments": input_str if self._content else None,
        }
        self._start(f"execute_tool {serialized['name']}", run_id, parent_run_id, attributes)

    def on_tool_end(self, output: Any, *, run_id: UUID, **_: Any) -> None:
        if self._content:
            result = str(getattr(output, "content", output))
            self._open[run_id].set_attribute("gen_ai.tool.call.result", result)
        self._end(run_id)

    def on_chain_error(self, error: BaseException, *, run_id: UUID, **_: Any) -> None:
        if span := self._open.get(run_id):
            span.set_attribute("error.type", type(error).__name__)
            span.set_status(StatusCode.ERROR, str(error))
        self._end(run_id)

    on_llm_error = on_tool_error = on_chain_error

    def _start(
        self,
        name: str,
        run: UUID,
        parent: UUID | None,
        attributes: Mapping[str, Any],
        kind: SpanKind = SpanKind.INTERNAL,
    ) -> None:
        above = self._within.get(parent)
        context = trace.set_span_in_context(above) if above else None
        span = self._tracer.start_span(name, context, kind, _known(attributes))
        self._open[run] = self._within[run] = span

    def _end(self, run: UUID) -> None:
        self._within.pop(run, None)
        self._episodes.discard(run)
        if span := self._open.pop(run, None):
            span.end()


def _provider() -> trace.TracerProvider:
    """The host program's; without one, OTLP over HTTP as the `OTEL_*` variables direct."""
    if isinstance(trace.get_tracer_provider(), trace.ProxyTracerProvider):
        otlp = import_extra("opentelemetry.exporter.otlp.proto.http.trace_exporter", "otel")
        service = os.environ.get("OTEL_SERVICE_NAME", "backtrail")
        provider = TracerProvider(resource=Resource.create({"service.name": service}))
        provider.add_span_processor(BatchSpanProcessor(otlp.OTLPSpanExporter()))
        trace.set_tracer_provider(provider)
    return trace.get_tracer_provider()


def _ours(values: Mapping[str, Any], *names: str) -> dict[str, Any]:
    return {f"backtrail.{name}": values.get(name) for name in names}


def _known(attributes: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in attributes.items() if value is not None}


def _message(message: BaseMessage) -> dict[str, Any]:
    thinking = message.additional_kwargs.get("reasoning_content")
    parts = [{"type": "reasoning", "content": thinking}] if thinking else []
    parts.append({"type": "text", "content": str(message.text)})
    return {"role": _ROLES.get(message.type, message.type), "parts": parts}
