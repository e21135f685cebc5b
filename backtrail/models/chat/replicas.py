"""A model on OpenAI-compatible servers. Requests spread over its replicas, and avoid dead ones."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import aiohttp
from langchain_core.messages import AIMessage

from backtrail.models.base import TimedOut, TryAgain
from backtrail.models.chat import dialects, faults, llama_server
from backtrail.models.chat.http import OPENAI, ChatEndpoint
from backtrail.models.chat.model import ChatModel
from backtrail.models.secrets import expanded_all
from backtrail.models.spec import ModelSpec
from backtrail.support.errors import InputError

_LONGEST_REST = 60
_COMPRESSION = "context-compression"


@dataclass
class Replica:
    endpoint: ChatEndpoint
    in_flight: int = 0
    sent: int = 0
    rest: float = 0.0
    rests_until: float = 0.0
    before_thinking: dict[object, str | None] = field(default_factory=dict)
    """What its template writes there, for each setting of `thinking`."""

    @property
    def available(self) -> bool:
        """After a rest it gets a single request, until it has answered again."""
        return not self.rest or (self.rests_until <= time.monotonic() and not self.in_flight)

    def failed(self) -> None:
        """It rests for a second, and twice as long each time that it fails again afterwards."""
        if (now := time.monotonic()) >= self.rests_until:
            self.rest = min(2 * self.rest or 1, _LONGEST_REST)
            self.rests_until = now + self.rest


class EndpointModel(ChatModel):
    def __init__(
        self,
        spec: ModelSpec,
        endpoints: Sequence[ChatEndpoint],
        address: str,
        secrets: Sequence[str],
    ) -> None:
        super().__init__(spec, address, secrets)
        self._replicas = [Replica(endpoint) for endpoint in endpoints]
        self._body = expanded_all(spec.body) if endpoints else {}
        self._dialect = dialects.self_hosted
        self._on_openai = address == OPENAI
        if endpoints and address.startswith("https://openrouter.ai/"):
            self._dialect = dialects.openrouter
            self._on_openai = spec.name.startswith("openai/") and "gpt-oss" not in spec.name
            # Or it drops the middle of a prompt that is too long for a small model.
            plugins = {plugin.get("id"): plugin for plugin in self._body.get("plugins", ())}
            plugins.setdefault(_COMPRESSION, {"id": _COMPRESSION, "enabled": False})
            if "transforms" not in self._body:  # The older way to choose for oneself.
                self._body["plugins"] = list(plugins.values())

    async def _send(self, turns: list[dict[str, Any]], parameters: dict[str, Any]) -> AIMessage:
        if parameters.get("prefill") and self._on_openai:
            raise dialects.CannotSend("prefill")
        body = self._body | dialects.translate(self._dialect, parameters, self._body)
        # The least busy available replica, or else the one with the shortest rest.
        replica = min(
            self._replicas, key=lambda r: (0 if r.available else r.rest, r.in_flight, r.sent)
        )
        replica.endpoint.keep_alive()
        replica.in_flight, replica.sent = replica.in_flight + 1, replica.sent + 1
        try:
            if "continue_final_message" in body and llama_server.opens_thinking(
                turns[-1]["content"]
            ):
                await _move_thinking(replica, turns, body, parameters.get("thinking"))
            message = await replica.endpoint.complete(turns, **body)
        except (aiohttp.ClientError, TimeoutError, faults.ServerError) as error:
            await self._diagnose(replica, error)
            raise
        finally:
            replica.in_flight -= 1
        replica.rest = 0
        return message

    async def _diagnose(self, replica: Replica, error: Exception) -> None:
        """Rest a replica that is down, and raise a clearer error where there is one."""
        status = faults.status_of(error)
        if status is None or status >= 500:
            replica.failed()
            if status is None and any(other.available for other in self._replicas):
                said = f"A replica of {self.spec.model} failed: {self._said(error)}"
                if faults.is_timeout(error):
                    raise TimedOut(said, crowded=True) from None
                again = TryAgain(said)
                again.refused = isinstance(error, aiohttp.ClientConnectorError)
                raise again from None
        served = await replica.endpoint.served_models() if status == 404 else []
        if served and self.spec.name not in served:
            names = self._clean(", ".join(served[:40]))
            said = f"The server has no {self.spec.name!r}. Valid: {names}."
            raise InputError(f"{said} Another name needs a new run.") from None

    async def close(self) -> None:
        for replica in self._replicas:
            await replica.endpoint.aclose()


async def _move_thinking(
    replica: Replica, turns: list[dict[str, Any]], body: dict[str, Any], setting: object
) -> None:
    """Put the prefill's thinking into its own field, if this replica needs it there."""
    known = replica.before_thinking
    if setting not in known:
        known[setting] = await llama_server.before_thinking(replica.endpoint, body)
    if (before := known[setting]) is not None:
        turns[-1], continued = llama_server.last_turn(turns[-1]["content"], before)
        body["continue_final_message"] = continued
