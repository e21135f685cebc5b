"""What an environment is: settings, examples, and the names of its metrics."""

import pkgutil
import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar

from pydantic import Field

from backtrail.environments.downloads import Published
from backtrail.problem import Check, Example, Problem, Stage, State
from backtrail.support.errors import InputError
from backtrail.support.options import Options
from backtrail.support.plugins import Catalogue


class Environment(Options):
    """A family of tasks. Its fields are its settings, and its docstring's first line its help."""

    exemplars: int = Field(default=5, ge=0, le=100)
    """Worked examples, for the strategies that use them."""
    metrics: ClassVar[tuple[str, ...]] = ("correct",)
    """The names of the scores that its keys give. Arms are ranked by the first."""
    plain_mean: ClassVar[bool] = True
    """Whether the first is always from 0 to 1, and weighs all problems alike."""
    controls: ClassVar[Mapping[str, Callable[[Any, random.Random], State]]] = {}
    """Ways to answer a problem without a model. Each is a strategy of that name."""
    published: ClassVar[Mapping[str, Published]] = {}
    """What `--data published:NAME` downloads."""

    @property
    def oracle(self) -> bool:
        """Whether these settings show the model part of the gold. Such arms are ranked apart."""
        return False

    def load(self, path: Path) -> Iterable[Example]:
        """The examples in a user's file or folder."""
        raise InputError("This environment reads no file. Leave out --data.")

    def generate(self, seed: int, count: int) -> Iterable[Example]:
        """`count` examples, or all of a fixed set. A smaller count must give the first of them."""
        raise InputError("This environment generates no problems. Give it some with --data.")

    def specimen(self) -> Problem:
        """Any one problem, for `backtrail prompts` to take its templates from."""
        return next(iter(self.generate(0, 1))).problem

    def records(self, source: Path | None, seed: int, count: int) -> Iterable[Mapping[str, Any]]:
        """What `backtrail generate` writes, as JSON Lines that `load` reads.

        If `source` cannot yield `count`, it gives what it can and then raises InputError.
        """
        raise InputError("This environment writes no benchmark file.")

    def shown(self, tested: Problem, pool: Iterable[Example], count: int) -> list[Example]:
        """Worked examples for `tested`, chosen without its key so that they cannot leak it."""
        return list(islice((e for e in pool if not self.overlaps(e, tested)), count))

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        """Whether the solution of `shown` might give away a part of the answer to `tested`."""
        return shown.problem.fields() == tested.fields()

    def asks(self, tested: Problem) -> str:
        """The text by which to know `tested` among a user's own worked examples."""
        return max(tested.fields().values(), key=len)

    def referee(self, shown: Example) -> Callable[[State], Check]:
        """The check that finds the mistakes in a worked example."""
        return shown.problem.verify

    def staged(self, shown: Example, solution: State, *, errs: bool) -> Sequence[Stage]:
        """A worked example's stages, with a mistake if it `errs`. Without any, its moves serve."""
        return ()


ENVIRONMENTS: Catalogue[Environment] = Catalogue(
    "environment",
    Environment,
    {
        package.name.replace("_", "-"): f"{__package__}.{package.name}.environment"
        for package in pkgutil.iter_modules([str(Path(__file__).parent)])
        if (Path(__file__).parent / package.name / "environment.py").exists()
    },
    "backtrail.environments",
)
