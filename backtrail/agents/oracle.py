"""Simulated agents that read the answer key, and err at a set rate. Only the runner builds them."""

from collections import Counter
from collections.abc import AsyncIterator, Sequence

from backtrail.agents.acting import own_state
from backtrail.agents.judge import Verdict, Written
from backtrail.agents.proposer import DEFAULT_COUNT, Opening, Proposals, untried
from backtrail.problem import Claim, GuidingKey, Problem, State
from backtrail.support.seeds import seeded


class OracleProposer:
    """Proposes the right moves; when it errs, or none is right, wrong ones from those listed."""

    def __init__(self, problem: Problem, key: GuidingKey, error: float, seed: str) -> None:
        self._problem, self._key, self._error, self._seed = problem, key, error, seed
        self._draws: Counter[State] = Counter()

    async def propose(
        self, openings: Sequence[Opening], k: int | None, advice: str
    ) -> AsyncIterator[Proposals]:
        for position, opening in enumerate(openings):
            state = opening.state
            rng = seeded(self._seed, "proposer", state, self._draws[state])
            self._draws[state] += 1
            moves = [move for move in self._key.next_moves(state) if move not in opening.tried]
            if rng.random() < self._error or not moves:
                listed = untried(self._problem, opening)
                moves = [m for m in listed if not self._key.viable(self._problem.apply(state, m))]
                rng.shuffle(moves)
            yield Proposals(position, dict.fromkeys(moves[: k or self._few(state)]))

    def _few(self, state: State) -> int | None:
        return DEFAULT_COUNT if self._problem.moves(state) is None else None


class OracleJudge:
    """Accepts the states that lead to a right answer. It errs on the same states in every arm."""

    def __init__(self, problem: Problem, key: GuidingKey, error: float, seed: str) -> None:
        self._problem, self._key, self._error, self._seed = problem, key, error, seed

    async def judge(
        self, states: Sequence[State], written: Written | None = None
    ) -> AsyncIterator[tuple[int, Verdict]]:
        for position, state in enumerate(states):
            yield position, self._verdict(state)

    def _accepts(self, state: State) -> bool:
        errs = seeded(self._seed, "judge", state).random() < self._error
        return self._key.viable(own_state(self._problem, state)) != errs

    def _verdict(self, state: State) -> Verdict:
        # It knows how often it errs, but never so much that its scores would undo its verdicts.
        doubt = min(self._error, 0.49)
        if self._accepts(state):
            return Verdict("sound", 1 - doubt, 1 - doubt)
        # It blames by its own verdicts, or its feedback would give away more than they do.
        depth = next((d for d in range(1, len(state)) if not self._accepts(state[:d])), len(state))
        blamed = f"{'; '.join(state[depth - 1 : depth])} can lead to a right answer."
        failed = Claim(blamed, moves=tuple(range(depth)))
        return Verdict("broken", doubt, doubt, f"False: {blamed}", failed=(failed,))
