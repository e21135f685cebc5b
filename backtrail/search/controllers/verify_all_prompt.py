"""Verify-All in the form of the Knowledge Crosswords paper, section 4.2."""

from backtrail.search.controllers._prompting import Prompting


class VerifyAllPrompt(Prompting):
    """The model acts out `verify-all` in one completion, revisions included.

    It costs one call. This is the form that the Knowledge Crosswords paper measured.
    """

    style = "verify_all"
