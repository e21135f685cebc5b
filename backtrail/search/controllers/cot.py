"""Chain-of-thought prompting (Wei et al. 2022, arXiv 2201.11903)."""

from backtrail.search.controllers._prompting import Prompting


class ChainOfThought(Prompting):
    """Reason step by step, then answer.

    From Wei et al., arXiv 2201.11903. It costs one call. Use it as the baseline for any search.
    """

    style = "cot"
