"""Verify-All in the form of the Knowledge Crosswords paper, section 4.2."""

from backtrail.search.controllers._prompting import Prompting


class VerifyAllPrompt(Prompting):
    """The model acts out `verify-all` in one completion, revisions included."""

    style = "verify_all"
