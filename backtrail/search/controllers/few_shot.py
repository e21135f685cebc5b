"""Few-shot prompting (Brown et al. 2020, arXiv 2005.14165)."""

from backtrail.search.controllers._prompting import Prompting


class FewShot(Prompting):
    """Answer at once, after worked examples.

    From Brown et al., arXiv 2005.14165. It costs one call. Use it when the form of the answer is
    the difficulty.
    """

    style = "direct"
