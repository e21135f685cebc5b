"""Self-consistency as a user would write it: a controller with a plain `run` method."""

from backtrail import Search, Solving


class Vote(Solving):
    """Sample answers, and take the most common one."""

    samples: int = 5
    default_temperature = 0.7

    async def run(self, search: Search) -> None:
        search.select(search.vote(await search.solve(self.samples, style="cot")))
