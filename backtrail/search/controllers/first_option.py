"""What the order of the options gives away."""

from collections.abc import Sequence
from random import Random

from backtrail import Move
from backtrail.search.controllers._controls import ListedControl


class FirstOption(ListedControl):
    """Control: the first listed move at every step."""

    def pick(self, moves: Sequence[Move], rng: Random) -> Move:
        return moves[0]
