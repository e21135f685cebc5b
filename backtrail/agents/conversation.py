"""Turn a template into the messages of a request, after any system message and earlier turns."""

from collections.abc import Sequence

from backtrail.agents.caller import Caller, RoleModel
from backtrail.agents.prompts import Prompts
from backtrail.problem import Problem, State
from backtrail.records import Message


class Conversation:
    """Builds one episode's prompts. Shared text comes first, so a server's prefix cache helps."""

    def __init__(self, problem: Problem, prompts: Prompts, caller: Caller) -> None:
        self.problem, self.prompts, self.caller = problem, prompts, caller
        system = prompts.fill("system", problem)
        self._system = [Message("system", system)] if system else []
        self._lead_in: list[Message] = []

    def task(self) -> str:
        """All that the user says of the problem, as one text."""
        return "\n\n".join([*self.problem.lead_in, self.prompts.fill("task", self.problem)])

    def alone(self, template: str, state: State = (), **fields: str) -> list[Message]:
        """For a question that carries all that it needs, as a claim with its evidence does."""
        asked = self.prompts.fill(template, self.problem, state, **fields)
        return [*self._system, Message("user", asked)]

    async def messages(
        self,
        role_model: RoleModel,
        template: str,
        state: State = (),
        examples: Sequence[Message] = (),
        **fields: str,
    ) -> list[Message]:
        """The first role that needs the problem's lead-in answers it, once for the episode."""
        for turn in self.problem.lead_in[len(self._lead_in) // 2 :]:
            turns = [*self._lead_in, Message("user", turn)]
            async for response in self.caller.ask(
                role_model, [role_model.request([*self._system, *turns])]
            ):
                # Some providers refuse an empty turn.
                self._lead_in = [*turns, Message("assistant", response.reply.text or "(no reply)")]
        *system, asked = self.alone(template, state, **fields)
        return [*system, *examples, *self._lead_in, asked]
