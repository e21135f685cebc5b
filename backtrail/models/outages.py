"""Notice a server that has stopped answering, before it fails every episode in turn."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field

from backtrail.models.base import TryAgain
from backtrail.records import Request
from backtrail.support.errors import RunHalted

_PROMPTS, _ATTEMPTS = 5, 20


@dataclass
class Silence:
    """What has failed at one endpoint since its last reply."""

    attempts: int = 0
    prompts: set[int] = field(default_factory=set)


class OutageWatch:
    """A few prompts may fail whenever they are sent, and must not hold up a run for good.

    So a call is evidence only if the endpoint answered nothing during all its attempts, and if
    it is not one of the `suspects`, which failed before the run was resumed.
    """

    def __init__(self, concurrency: int, suspects: Collection[str]) -> None:
        # Faults come back sooner than replies do, so a few of the first wave prove nothing.
        self._enough, self._suspects = max(_ATTEMPTS, concurrency), suspects
        self._silences: dict[object, Silence] = defaultdict(Silence)

    def silence(self, endpoint: object) -> Silence:
        return self._silences[endpoint]

    def failed(self, endpoint: object, key: str) -> None:
        self._silences[endpoint].attempts += key not in self._suspects

    def answered(self, endpoint: object) -> None:
        self._silences.pop(endpoint, None)

    def gave_up(
        self, endpoint: object, since: Silence, key: str, request: Request, fault: TryAgain
    ) -> None:
        """Raise if the endpoint is down. `since` was its silence when the call first failed."""
        if since is not self._silences.get(endpoint) or key in self._suspects:
            return
        since.prompts.add(hash(request.messages))
        if len(since.prompts) >= _PROMPTS and since.attempts >= self._enough:
            raise RunHalted(
                f"The last {since.attempts} requests to one model all failed. Check its server, "
                f"and resume when it answers. The last of them: {fault}"
            )
