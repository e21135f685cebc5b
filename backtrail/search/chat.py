"""A controller's free calls, and the answers that it reads from them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from backtrail.agents.caller import Response, RoleModel
from backtrail.agents.solver import read_attempt
from backtrail.agents.team import Agents
from backtrail.models.chat.messages import as_turns
from backtrail.records import Message, Reply, Request
from backtrail.search.allowance import Allowance
from backtrail.search.tree import ROOT, Tree
from backtrail.support.errors import InputError, unknown

Messages = str | Sequence[Any]


class Chat:
    def __init__(self, tree: Tree, agents: Agents, limits: Sequence[Allowance]) -> None:
        self._tree, self._agents, self._limits = tree, agents, limits
        self._caller = agents.conversation.caller
        self._heard: list[tuple[Response, RoleModel, int]] = []
        """Each reply, with its model and the node that holds its call."""
        self._unshown = tree.problem.describe(tree.state(ROOT)).strip() if tree.forked else ""
        """The steps that a fork begins with, until a request has shown them to a model."""

    def role_model(self, role: str | None) -> RoleModel:
        """By default the model that writes, or else the only one."""
        models = self._agents.role_models
        if role is None and (self._agents.role_model or len(models) == 1):
            return self._agents.role_model or next(iter(models.values()))
        if role is None:
            raise InputError("No model plays the solver or proposer, so there is none to ask.")
        if role not in models:
            raise InputError(f"{unknown('role', role, models)} A role is a field of type Role.")
        return models[role]

    def request(self, role_model: RoleModel, messages: Messages, **given: Any) -> Request:
        """`given` has fields of the request. None leaves one as the role has it."""
        fields = {name: value for name, value in given.items() if value is not None}
        if "max_tokens" in fields:
            fields["max_tokens"] = min(max(1, fields["max_tokens"]), role_model.cap)
            fields["default_cap"] = False
        if "schema" in fields:
            schema = fields["schema"]
            schema = schema if isinstance(schema, Mapping) else schema.model_json_schema()
            fields |= {"schema": json.dumps(schema, ensure_ascii=False), "needs_schema": True}
        if stop := fields.pop("stop", None):
            fields["stop"] = (stop,) if isinstance(stop, str) else tuple(stop)
        if not (turns := _turns(messages)):
            raise InputError("There is nothing to send: the messages are empty.")
        return replace(role_model.request(turns), **fields)

    async def send(self, role_model: RoleModel, request: Request, node: int, n: int) -> list[Reply]:
        for limit in self._limits:
            limit.spend(n)
        if any(self._unshown in turn.content for turn in request.messages):
            self._unshown = ""
        replies = []
        async for response in self._caller.ask(role_model, [request] * n):
            self._tree[node].calls += response.calls
            self._tree.log("note", node, response.reply.text)
            self._heard.append((response, role_model, node))
            replies.append(response.reply)
        return replies

    def take(self, reply: Reply | str) -> tuple[Reply, tuple[int, ...], RoleModel | None]:
        """The reply with its call, which leaves the node that held it for one of its own."""
        for at in reversed(range(len(self._heard))):
            response, role_model, node = self._heard[at]
            if response.reply is reply or response.reply.text == reply:
                del self._heard[at]
                held = self._tree[node]
                held.calls = [call for call in held.calls if call not in response.calls]
                return response.reply, response.calls, role_model
        return Reply(reply) if isinstance(reply, str) else reply, (), None

    def latest(self) -> Reply | None:
        return self._heard[-1][0].reply if self._heard else None

    def read(self, given: Reply | str, parent: int) -> int:
        reply, calls, role_model = self.take(given)
        if role_model and self._unshown:
            raise InputError(
                "This strategy cannot go on from a fork's node: its prompts leave out the node's "
                "steps. Begin them with search.prompt()."
            )
        attempt = read_attempt(self._tree.problem, reply, calls)
        if role_model:
            self._caller.count(role_model, attempt.fault)
        return self._tree.add_after(parent, attempt)


def _turns(messages: Messages) -> list[Message]:
    if isinstance(messages, str):
        return [Message("user", messages)] if messages.strip() else []
    ours = [turn for turn in messages if isinstance(turn, Message)]
    return ours if len(ours) == len(messages) else as_turns(messages)
