"""Least-to-most prompting (Zhou et al. 2022), in one completion as Knowledge Crosswords has it."""

from backtrail.search.controllers._prompting import Prompting


class LeastToMost(Prompting):
    """Settle smaller questions in order, then answer.

    From Zhou et al. 2022. It costs one call. Use it when the parts of a problem have an order.
    """

    style = "least_to_most"
