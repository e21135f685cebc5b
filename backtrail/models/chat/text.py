"""A reply's thinking and text: joined to its prefill, and cut at its stop sequences."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from backtrail.records import Request
from backtrail.support.markers import THINKING_ENDS
from backtrail.support.replies import split_thinking

_KNOWN_TO_CONTINUE = {"llama.cpp", "vllm", "sglang", "anthropic"}
_NEVER_REPEAT = {"vllm", "sglang", "anthropic", "ollama"}


class Written(NamedTuple):
    thinking: str
    text: str
    confirmed: bool = True
    """The server is known to have continued the prefill, if there was one."""


def server_of(metadata: Mapping[str, Any]) -> str:
    """The kind of server that wrote a reply, where the reply tells."""
    if metadata.get("system_fingerprint") == "fp_ollama":
        return "ollama"
    return str(metadata.get("server") or metadata.get("model_provider") or "")


def read(prefill: str | None, apart: str, content: str, server: str) -> Written:
    """`apart` is the thinking that the server gave in a field of its own."""
    thinking, text = split_thinking(content)
    thinking = "\n".join(filter(None, [apart, thinking]))
    if not prefill:
        return Written(thinking, text)
    thought, said = split_thinking(prefill)
    repeated = (thought or said) and thinking.lstrip().startswith(thought) and text.startswith(said)
    if repeated and server not in _NEVER_REPEAT:
        return Written(thinking, text)
    if apart:  # The server saw only the new text, so its split may be wrong. We undo it.
        content = apart + (content and f"</think>{content}")
    if server == "anthropic" and prefill[-1].isspace():  # It was sent without that space.
        content = content.lstrip()
    thinking, text = split_thinking(prefill + content)
    return Written(thinking, text, server in _KNOWN_TO_CONTINUE and text.startswith(said))


def stop_at(request: Request, written: Written) -> int | None:
    """Where the text reaches a stop sequence that the server did not apply."""
    if not request.stop:
        return None
    prefill = request.prefill or ""
    thought, said = split_thinking(prefill)
    start = len(said) + (len(prefill) - len(prefill.rstrip()) if said else 0)
    thought_more = len(written.thinking.strip()) > len(thought)
    if written.text and thought_more and any(map(THINKING_ENDS.search, request.stop)):
        return start
    found = (written.text.find(stop, start) for stop in request.stop if stop)
    return min((at for at in found if at >= 0), default=None)
