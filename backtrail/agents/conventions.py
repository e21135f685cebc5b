"""The defaults of an edition that are not options of a strategy."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Conventions:
    """These are the current edition's. Each arm stores its own, so a stored run keeps them."""

    max_tokens: int = 16_384
    """The cap on a reply where the user sets none. It leaves a reasoning model room to think."""
    fit_cap: bool = True
    """Lower that cap to fit the episode's budget, and to what the server accepts."""
    stop_when_cut_off: bool = True
    """Stop the run if nearly all of a role's first replies are cut off."""
    temperature: float | None = None
    """For a solver or proposer whose strategy does not sample. None leaves it to the model."""
    judge_temperature: float | None = None
    spare_thinkers: bool = True
    """Send no default temperature to a model that is known to think: a low one makes it loop."""
    choice_tokens: int = 4
    """The cap on a one-word verdict."""
    needs_effort: bool = True
    """Stop if a server rejects `reasoning_effort`, instead of leaving it out."""
    accept_unknown: bool = True
    """`verify-all` keeps an answer on which the judge gave no verdict."""
    time_limit: float = 60
    """Seconds for one call to a tool, or to the user's judge, verifier or grader."""
