"""The agents of one episode, together."""

from collections.abc import Mapping
from dataclasses import dataclass

from backtrail.agents.caller import RoleModel
from backtrail.agents.conventions import Conventions
from backtrail.agents.conversation import Conversation
from backtrail.agents.exemplars import Style
from backtrail.agents.judge import Judge
from backtrail.agents.proposer import Proposer
from backtrail.agents.solver import Solver, WritingSolver
from backtrail.agents.toolbox import Toolbox


@dataclass(frozen=True)
class Agents:
    conversation: Conversation
    solver: Solver
    proposer: Proposer
    judge: Judge | None
    role_model: RoleModel | None
    """The model behind the solver and the proposer, if there is one."""
    temperature: float
    """For drawing among ranked moves."""
    style: Style
    """Of a whole answer, as the option `reasoning` has it."""
    concludes: bool
    merges: bool
    conventions: Conventions
    role_models: Mapping[str, RoleModel]
    writers: Mapping[str, WritingSolver]
    """For each role with a model, a solver that asks that model."""
    toolbox: Toolbox | None
