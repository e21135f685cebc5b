"""The whole answers that a judge has rejected, in the forms that solvers need."""

from backtrail.agents.judge import Verdict
from backtrail.problem import Move, Problem, State


class Failures:
    """It only grows, so that a long series of attempts works nothing out twice."""

    def __init__(self) -> None:
        self.verdicts: dict[State, Verdict] = {}
        self.identity = 0
        """Equal for the same states in the same order."""
        self._unlisted: list[State] = []
        self._lines: dict[str, str] = {}
        self._conflicts: set[frozenset[tuple[int, Move]]] = set()
        """Moves, each at its position, that cannot stand together."""
        self._positions: set[frozenset[int]] = set()

    def add(self, state: State, verdict: Verdict) -> None:
        """Where no failed claim names its moves, all of them are to blame."""
        if state not in self.verdicts:
            self.identity = hash((self.identity, state))
        self.verdicts[state] = verdict
        self._unlisted.append(state)
        blamed = [claim.moves for claim in verdict.failed if claim.moves]
        for positions in map(frozenset, blamed or [tuple(range(len(state)))]):
            self._positions.add(positions)
            self._conflicts.add(_placed(state, positions))

    def rule_out(self, state: State) -> bool:
        return any(_placed(state, positions) in self._conflicts for positions in self._positions)

    def listing(self, problem: Problem) -> str:
        """Each answer on a line, with the judge's feedback."""
        for state in self._unlisted:
            answer = problem.write_answer(state).removeprefix("Answer:").strip()
            why = self.verdicts[state].feedback
            self._lines[answer] = f"- {answer} ({why})" if why else f"- {answer}"
        self._unlisted.clear()
        return "\n".join(self._lines.values())


def _placed(state: State, positions: frozenset[int]) -> frozenset[tuple[int, Move]]:
    return frozenset(pair for pair in enumerate(state) if pair[0] in positions)
