"""Write a worked example in the style that the model is asked to follow."""

from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from backtrail.agents.prompts import Prompts
from backtrail.problem import Check, Problem, Stage, State, Worked
from backtrail.records import Message

Style = Literal["direct", "cot", "least_to_most", "staged", "verify_all"]


@lru_cache(maxsize=256)
def turns(prompts: Prompts, worked: Worked, style: Style) -> tuple[Message, ...]:
    """A question and its reply; or nothing, rather than teach a model to skip its reasoning."""
    problem, reasoning = worked.problem, _STYLES[style](worked)
    if style != "direct" and not problem.explain(worked.solution):
        return ()
    method = prompts.fill(f"method_{style}", problem)
    asked = prompts.fill("solver", problem, method=method, advice="", tried="", mistake="")
    reply = f"{reasoning}\n{problem.write_answer(worked.solution)}".strip()
    return Message("user", "\n\n".join([*problem.lead_in, asked])), Message("assistant", reply)


def _path(worked: Worked) -> list[State]:
    return [worked.solution[:depth] for depth in range(1, len(worked.solution) + 1)]


def _least_to_most(worked: Worked) -> str:
    lines = []
    for state in _path(worked):
        given = f"Given {'; '.join(state[:-1])}, what" if state[:-1] else "What"
        reasons = [claim.text for claim in worked.problem.new_claims(state)]
        lines.append(f"Question {len(state)}: {given} can be settled next?")
        lines.append(" ".join([*reasons, f"So: {state[-1]}"]))
    return "\n".join(lines)


def _staged(worked: Worked) -> str:
    return "\n".join(map(_stage, worked.stages())) or _move_by_move(worked)


def _stage(stage: Stage) -> str:
    parts = {"status": stage.status, "propose": stage.proposal}
    if stage.update:
        parts["update"] = stage.update
        parts["verify"] = f"Error. {stage.error} Try another." if stage.error else "No error."
    elif stage.number > 1:
        parts["verify"] = f"Error. Go back to stage {stage.number - 1}."
    else:
        parts["verify"] = "There is no stage to go back to, so nothing fits."
    return "\n".join(f"Stage {stage.number}, {name}: {text}" for name, text in parts.items())


def _move_by_move(worked: Worked) -> str:
    steps = [(state, Check("sound")) for state in _path(worked)]
    detour = worked.detour()
    fork = len(detour[0][0]) - 1 if detour else 0
    steps[fork:fork] = detour
    lines, depth = [], 0
    for state, check in steps:
        if len(state) < depth:
            lines.append(f"Nothing is left to try in stage {depth}. Back to stage {len(state)}.")
        depth = len(state)
        settled = " ".join(claim.text for claim in worked.problem.new_claims(state))
        lines.append(f"Stage {depth}, propose: {state[-1]}")
        lines.append(f"Stage {depth}, update: {settled or 'Nothing new to check.'}")
        lines.append(f"Stage {depth}, verify: {_outcome(check)}")
    return "\n".join(lines)


def _verify_all(worked: Worked) -> str:
    attempts = [*filter(None, [worked.rejected()]), (worked.solution, Check("sound"))]
    return "\n".join(
        f"Candidate {number}: {'; '.join(state)}\n"
        f"{_requirements(worked.problem, state)}Verify: {_outcome(check)}"
        for number, (state, check) in enumerate(attempts, 1)
    )


def _requirements(problem: Problem, state: State) -> str:
    claims = " ".join(claim.text for claim in problem.claims(state) or ())
    return f"It needs: {claims}\n" if claims else ""


def _outcome(check: Check) -> str:
    return f"Error. {check.feedback} Try another." if check.status == "broken" else "No error."


_STYLES: dict[Style, Callable[[Worked], str]] = {
    "direct": lambda worked: "",
    "cot": lambda worked: worked.problem.explain(worked.solution),
    "least_to_most": _least_to_most,
    "staged": _staged,
    "verify_all": _verify_all,
}
