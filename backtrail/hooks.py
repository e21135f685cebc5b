"""Call a function of the user's with the values that its parameters name, and check its result."""

import inspect
from collections.abc import Awaitable, Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from backtrail.problem import Check
from backtrail.support.errors import InputError
from backtrail.support.functions import loaded, name_of

PRIVATE = ("gold", "golds", "row")


class Score(Check):
    """A score with no verdict. It ranks a state, and never refutes it."""


class Hook:
    def __init__(self, role: str, reference: object, offered: Collection[str]) -> None:
        self.function, reference = loaded(reference), name_of(reference)
        self.name = f"the {role} {Path(reference).name}"
        if not callable(self.function) or inspect.isclass(self.function):
            raise InputError(f"{reference}: a {role} must be a function, or an object to call.")
        parameters = inspect.signature(self.function).parameters.values()
        named = [p for p in parameters if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)]
        needed = [p.name for p in named if p.default is p.empty and p.name not in offered]
        self.takes = {p.name: p.name for p in named if p.name in offered}
        if role == "parser" and len(needed) == 1 and "reply" not in self.takes:
            self.takes[needed.pop()] = "reply"  # Its first need can only be the reply.
        if needed:
            private = " Only a grader sees the gold." if needed[0] in PRIVATE else ""
            raise InputError(
                f"{reference}: a {role} cannot take {needed[0]!r}.{private} "
                f"Name its parameters from: {', '.join(offered)}."
            )

    def call(self, then: Callable[[Any], Any], /, **values: Any) -> Any:
        """`then` of what the function returns. For an async function, an awaitable of that."""

        async def awaited(pending: Awaitable[Any]) -> Any:
            with self._named_in_errors():
                result = await pending
            return then(result)

        with self._named_in_errors():
            result = self.function(**{name: values[of] for name, of in self.takes.items()})
        return awaited(result) if inspect.isawaitable(result) else then(result)

    def share(self, value: Any) -> float:
        # A forgotten `return`, or the word "no", must not pass for a verdict.
        if not hasattr(value, "__float__") or not 0 <= float(value) <= 1:
            raise TypeError(
                f"{self.name} returned {value!r:.80}, not True, False or a number from 0 to 1"
            )
        return float(value)

    def check(self, said: Any) -> Check:
        """Read a verdict or a score, alone or with feedback."""
        if isinstance(said, Check):
            return said
        value, feedback = said if isinstance(said, tuple) and len(said) == 2 else (said, "")
        score, feedback = self.share(value), str(feedback or "")
        is_verdict = isinstance(getattr(value, "item", lambda: value)(), bool)  # Or NumPy's.
        if is_verdict or score == 1:
            return Check("sound" if score else "broken", feedback, score)
        return Score("unknown", feedback, score)

    @contextmanager
    def _named_in_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            failure = RuntimeError(f"{self.name} raised {type(error).__name__}: {error}")
            raise failure.with_traceback(error.__traceback__) from None


class Hooked:
    """A problem or a key of ours whose `verify` or `grade` calls a function of the user's."""

    hook: Hook


def users_code(owner: object, method: str) -> object | None:
    """The code of the user's that this method runs, if there is any."""
    if isinstance(owner, Hooked):
        return cast(object, owner.hook.function)
    ours = getattr(type(owner), method).__module__.startswith("backtrail.")
    return None if ours else getattr(owner, method)
