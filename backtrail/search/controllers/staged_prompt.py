"""Staged Prompting in the form of the Knowledge Crosswords paper, section 4.1."""

from backtrail.search.controllers._prompting import Prompting


class StagedPrompt(Prompting):
    """The model acts out `staged` in one completion, backtracking included.

    It costs one call. This is the form that the Knowledge Crosswords paper measured.
    """

    style = "staged"
