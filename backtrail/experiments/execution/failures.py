"""Notice an arm that fails on every problem, before a whole run is paid for."""

from collections import Counter, defaultdict

from backtrail.records import Episode
from backtrail.support.errors import RunHalted

_FIRST = 20


class FailureWatch:
    """It takes an arm's first problems to start, not to end, since failures end sooner."""

    def __init__(self) -> None:
        self._first: dict[str, set[str]] = defaultdict(set)
        self._failed, self._works = Counter[str](), set[str]()
        self._verdicts: dict[str, RunHalted] = {}

    def works(self, arm: str) -> None:
        self._works.add(arm)

    def starting(self, arm: str, problem: str) -> RunHalted | None:
        """Call it for an episode that was never tried. It gives the reason to stop, if any.

        Those that failed before do not count, so that each resume gets further.
        """
        if len(self._first[arm]) < _FIRST:
            self._first[arm].add(problem)
        return None if arm in self._works else self._verdicts.get(arm)

    def ended(self, episode: Episode) -> None:
        arm = episode.arm
        if episode.outcome != "failed":
            self.works(arm)
        elif episode.repeat == 0 and episode.problem in self._first[arm]:
            self._failed[arm] += 1
            if self._failed[arm] == _FIRST:
                self._verdicts[arm] = RunHalted(
                    f"{arm} has failed on {_FIRST} problems, and finished none. Mend the cause, "
                    f"or start a run without that arm. On {episode.problem}: {episode.error}"
                )
