"""Learn from a server's refusals which of our parameters it takes."""

import re
from collections.abc import Callable, Collection, Mapping
from typing import Any

from backtrail.models.chat import faults
from backtrail.models.chat.dialects import CannotSend
from backtrail.support.errors import InputError

_FEWER_LOGPROBS = 5
_NAMES = re.compile(
    r"\b(?:(?P<max_tokens>max_tokens)|(?P<temperature>temperature)|(?P<top_p>top_p)|(?P<seed>seed)"
    r"|(?P<logprobs>(?:top_)?logprobs|log probabilities)"
    r"|(?P<reasoning_effort>(?:reasoning_?)?effort|support thinking|(?:think|reasoning) value))\b"
)
_NO_SUCH = re.compile(
    r"unsupported|(?:not|n't) (?:\w+ )?(?:support|permit|allow|enable|available)|unrecognized"
    r"|unknown|unexpected|deprecated|\bonly\b|cannot both|extra_forbidden"
)
_BAD_VALUE = re.compile(
    r"(?:unsupported|invalid|supported) (?:\w+ )?value|(?:must|should) be|range|too large"
    r"|maximum|max allowed|greater than|support effort level"
)
_ONE_VALUE = re.compile(r"only (?:the default|be set|[\d.]+ is)")
_SCHEMA = re.compile(
    r"response[_ ]?format|schema|structured[_ ]output|json[_ ](?:mode|validate)|grammar"
    r"|guided[_ ]|output_config\.format|chatrequest\.format"
)
_THIS_SCHEMA = re.compile(
    r"invalid (?:json )?schema|json_validate_failed|too (?:complex|large|many)|format\.schema"
    r"|schema conversion|features not supported"
)
"""The server takes schemas, but not this one."""
_THINKING = re.compile(r"think|reasoning|chat_template_kwargs|custom_params")
_PREFILL = re.compile(
    r"prefill|continue_final_message|add_generation_prompt|(?:last|final) (?:message|role|turn)"
)
_STOP = re.compile(r"\bstop(?:\b|_?sequences)")
_TOOLS = re.compile(r"\btools\b|tool[_ -](?:choice|call|use)|function[_ ]call")
_NO_TOOLS = re.compile(rf"{_NO_SUCH.pattern}|requires --|no endpoints found|forces tool use")
_REMEDIES = {
    "tools": "describing them in the prompt",
    "stop": "cutting the reply ourselves",
    "schema": "asking for plain text",
    "max_tokens": "sending max_completion_tokens",
    "top_logprobs": f"asking for {_FEWER_LOGPROBS}",
}


class Parameters:
    """What one model takes. `lacking` names the parameters that its client cannot send."""

    def __init__(
        self, model: str, warn_once: Callable[[str, str], None], lacking: Collection[str]
    ) -> None:
        self._model, self._warn_once, self._lacking = model, warn_once, frozenset(lacking)
        self._rejected: dict[object, set[str]] = {}
        self._rejected_schemas: set[int] = set()

    def accepted(self, wanted: Mapping[str, Any]) -> tuple[dict[str, Any], tuple[str, ...]]:
        """What to send, with None for what is left out, and the names that were adapted."""
        sent = {name: value for name, value in wanted.items() if value is not None}
        if not (self._rejected or self._lacking or self._rejected_schemas):
            return sent, ()
        adapted = sent.keys() & self._lacking.union(self._rejected.get(_combination(wanted), ()))
        if hash(wanted["schema"]) in self._rejected_schemas:
            adapted.add("schema")
        sent |= dict.fromkeys(adapted)
        if "max_tokens" in adapted and "max_tokens" not in self._lacking:
            sent["max_completion_tokens"] = wanted["max_tokens"]
        if "tools" in adapted:
            sent["tool_choice"] = None
        if "logprobs" in adapted:
            sent["top_logprobs"] = None
            adapted.discard("top_logprobs")
        elif "top_logprobs" in adapted:
            sent["top_logprobs"] = _FEWER_LOGPROBS
        for name in sorted(adapted):
            remedy = None if name in self._lacking - {"tools"} else _REMEDIES.get(name)
            self._warn_once(name, f"rejects {name}; {remedy or 'leaving it out'}")
        return sent, tuple(sorted(adapted))

    def learn(
        self, error: Exception, said: str, wanted: Mapping[str, Any], sent: Mapping[str, Any]
    ) -> bool:
        """Whether the error rejects a parameter, so that the request is worth sending again."""
        text, refused = faults.complaint(error), faults.is_refusal(error)
        # llama-server refuses tools with a 500 and OpenRouter with a 404.
        by_status = refused or faults.status_of(error) in {404, 500}
        if sent.get("prefill") and by_status and _PREFILL.search(text):
            raise CannotSend("prefill")
        no_tools = (
            sent.get("tools") and by_status and _TOOLS.search(text) and _NO_TOOLS.search(text)
        )
        if no_tools or (sent.get("stop") and refused and _STOP.search(text)):
            name = "tools" if no_tools else "stop"
            self._rejected.setdefault(_combination(wanted), set()).add(name)
            return True
        # Some llama.cpp servers refuse a schema with a 500.
        if (
            sent.get("schema")
            and _SCHEMA.search(text)
            and (refused or faults.status_of(error) == 500)
        ):
            if _THIS_SCHEMA.search(text):
                self._rejected_schemas.add(hash(sent["schema"]))
            else:
                self._rejected.setdefault(_combination(wanted), set()).add("schema")
            return True
        if not refused:
            return False
        named = (str(found.lastgroup) for found in _NAMES.finditer(text))
        if not (name := next((name for name in named if sent.get(name) is not None), "")):
            given = [
                f"{name}={sent[name]}" for name in ("thinking", "thinking_budget") if name in sent
            ]
            if given and _THINKING.search(text):
                raise InputError(f"{self._model} rejects {' or '.join(given).lower()}. {said}")
            return False
        if _BAD_VALUE.search(text) and not _ONE_VALUE.search(text):
            if name == "logprobs":
                name = "top_logprobs" if sent["top_logprobs"] > _FEWER_LOGPROBS else name
            elif name != "seed":
                # Without it, the arm would measure the server's default under another label.
                thinks = name == "max_tokens" and "thinking" in text
                hint = " A model that thinks needs thinks=true and a larger cap." * thinks
                raise InputError(f"{self._model} rejects {name}={sent[name]}.{hint} {said}")
        elif not _NO_SUCH.search(text):
            return False
        self._rejected.setdefault(_combination(wanted), set()).add(name)
        return True


def _combination(wanted: Mapping[str, Any]) -> object:
    """What a refusal is remembered under: a temperature may be refused only beside these."""
    return (
        wanted["reasoning_effort"],
        wanted["thinking"],
        wanted["thinking_budget"],
        not wanted["top_p"],
        wanted.get("tool_choice"),
    )
