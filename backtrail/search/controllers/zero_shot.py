"""The plain baseline."""

from pydantic import Field

from backtrail.search.controllers._prompting import Prompting


class ZeroShot(Prompting):
    """Answer at once.

    It costs one call. Use it as the baseline.
    """

    exemplars: int | None = Field(default=0, ge=0, le=0)
    """Always 0: with worked examples it is `few-shot`."""
    style = "direct"
