"""Get the grades that take more than our own rules: from the user's code, or from a model."""

import asyncio
import json
from dataclasses import asdict, replace
from functools import partial

from backtrail.agents.caller import Caller, RoleModel
from backtrail.agents.conversation import Conversation
from backtrail.agents.effects import Effects
from backtrail.agents.panel import Panel
from backtrail.agents.prompts import Prompts
from backtrail.environments.qa.rules import ModelKey, scored
from backtrail.experiments.execution.grading import Ending, Grades, checked, to_grade
from backtrail.hooks import users_code
from backtrail.models.base import CallFailed
from backtrail.models.budget import Budget
from backtrail.models.verdicts import YES_NO
from backtrail.problem import Grade, Key, State
from backtrail.records import Message, total
from backtrail.search.tree import Tree
from backtrail.support.errors import BacktrailError
from backtrail.support.functions import name_of


def takes_effects(key: Key | None) -> bool:
    return isinstance(key, ModelKey) or bool(key and users_code(key, "grade"))


class Grader:
    """Grades the states of one episode."""

    def __init__(
        self, key: Key, effects: Effects, prompts: Prompts, role_model: RoleModel | None
    ) -> None:
        self._key, self._effects = key, effects
        self._prompts, self._role_model = prompts, role_model
        # With one seed, an answer gets the same grade whichever arm gave it.
        self._caller = Caller(effects.door, Budget(), "grader")

    async def grades_for(self, tree: Tree, ending: Ending) -> Grades:
        """A failure stands in place of its grade, since only the chosen answer's may count."""
        states = to_grade(tree, ending)
        grade = self._by_model if isinstance(self._key, ModelKey) else self._by_code
        results = await asyncio.gather(*map(grade, states), return_exceptions=True)
        graded: dict[State, Grade | Exception] = {}
        for state, result in zip(states, results, strict=True):
            halts = isinstance(result, BacktrailError) and self._effects.door.halted
            if isinstance(result, BaseException) and (halts or not isinstance(result, Exception)):
                raise result
            graded[state] = result
        ending.uses += self._caller.uses
        ending.grading = total(self._caller.charged.values())
        return graded

    async def _by_code(self, state: State) -> Grade:
        effects, code = self._effects, users_code(self._key, "grade")

        async def work() -> str:
            return json.dumps(asdict(checked(await effects.run(partial(self._key.grade, state)))))

        # The scope stands for the gold, which may differ between choices of settings.
        name = f"the grader {name_of(code)}"
        call = effects.call("grade", code, name, {"state": state}, work, effects.scope)
        return Grade(**json.loads((await asyncio.shield(call)).reply.text))

    async def _by_model(self, state: State) -> Grade:
        key, role_model = self._key, self._role_model
        assert isinstance(key, ModelKey) and role_model
        if (answer := key.problem.answer(state)) is None:
            return scored(0)
        fields = {"gold": "\nor: ".join(key.item.golds), "answer": answer["answer"]}
        asked = self._prompts.fill(
            "grader", key.problem, (), question=key.problem.statement, **fields
        )
        request = role_model.request([Message("user", asked)], "choose", YES_NO)
        panel = Panel(Conversation(key.problem, self._prompts, self._caller), role_model)
        for way in (panel, replace(panel, reasons=True)):
            async for response in way.ask([request]):
                if shares := response.reply.probabilities:
                    return scored(shares[0] > shares[1])
        raise CallFailed(f"The grader {role_model.model.spec.model} said neither yes nor no.")
