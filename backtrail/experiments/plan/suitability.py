"""Whether an arm can run on its problems at all, and what a reader should know if it does."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from backtrail.agents import exemplars
from backtrail.agents.acting import Acting, has_tools
from backtrail.agents.scorers import sees_steps
from backtrail.experiments.plan.editions import declared_by
from backtrail.hooks import Hooked
from backtrail.problem import Example, GuidingKey, Problem
from backtrail.search.controller import Controller, Solving, Stepwise

if TYPE_CHECKING:
    from backtrail.experiments.plan.arm_runner import ArmRunner


def refusal(arm: "ArmRunner", example: Example) -> str | None:
    problem, roles, options = example.problem, arm.roles, arm.options
    if "oracle" in roles.values() and not isinstance(example.key, GuidingKey):
        return "an oracle needs an answer key that knows the steps to the answer"
    if acts := arm.acts(problem):
        if roles.get(arm.writer) == "oracle":
            return "an answer key does not know which tools to call"
        if arm.controller.may_branch and not problem.replayable:
            return "it branches, and this world cannot be replayed. `react` can run on it"
    if "listed" in roles.values() or options.by == "choose":
        searched = Acting(problem) if acts else problem
        if searched.moves(searched.start) is None:
            return "`listed` and `by=choose` need moves that can be listed"
    if roles.get("judge") == "rules" and type(problem).verify is Problem.verify:
        return "`judge=rules` needs a verifier, and this problem has none"
    return arm.controller.refusal(problem)


def misuse(arm: "ArmRunner") -> str | None:
    """What is wrong with its options or its class, whatever the problem."""
    roles, options, kind = arm.roles, arm.options, type(arm.controller)
    if kind.graph is Controller.graph and kind.run is Controller.run:
        return "it must define graph() or run()"
    if options.error and roles.get(arm.writer) != "oracle":
        return f"`error` applies only with `{arm.writer}=oracle`"
    if options.judge_error and roles.get("judge") != "oracle":
        return "`judge_error` applies only with `judge=oracle`"
    rewards = {
        role: each.model for role, each in arm.role_models.items() if each.model.gives_rewards
    }
    for role in rewards.keys() - {"judge"}:
        return f"{rewards[role].spec.model} only scores, so it cannot be the {role}"
    if rewards and (options.judges > 1 or options.judge_by in {"reason", "debate"}):
        return "judge_by and judges need a chat model, and this judge is a reward model"
    if options.combine != "last" and not (rewards and rewards["judge"].rewards_steps):
        return "`combine` applies only to a reward model that scores each step"
    return None


def warnings(arm: "ArmRunner", problem: Problem) -> Iterator[str]:
    if has_tools(problem) and arm.role_models and not arm.acts(problem):
        yield "no tools are given, so the model answers from the statement alone."
    if _misses_examples(arm, problem):
        yield "its solver gets no worked examples, unlike that of cot. exemplars=none gives them."
    if arm.judge_hook:
        blind = not sees_steps(arm.judge_hook)
    else:
        whole_only = isinstance(problem, Hooked) or arm.acts(problem)
        blind = whole_only and arm.roles.get("judge") == "rules"
    if blind and isinstance(arm.controller, Stepwise):
        yield (
            "the judge sees only whole answers, so every step scores 0.5. "
            "A judge=FILE.py:NAME that takes `steps` can rank them."
        )


def _misses_examples(arm: "ArmRunner", problem: Problem) -> bool:
    """Whether a user's controller has none only because it never said, which favours `cot`."""
    controller, kind = arm.controller, type(arm.controller)
    if not isinstance(controller, Solving) or kind.__module__.startswith("backtrail."):
        return False
    chosen = (
        "exemplars" in controller.model_fields_set or declared_by(kind, "exemplars") != "Writing"
    )
    if chosen or "solver" not in arm.role_models or controller.by == "choose":
        return False
    worked = arm.dataset.worked.before(problem, arm.dataset.environment.exemplars)
    return any(exemplars.turns(arm.prompts, example, "cot") for example in worked)
