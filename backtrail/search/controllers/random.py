"""Chance."""

from collections.abc import Sequence
from random import Random

from backtrail import Move
from backtrail.search.controllers._controls import ListedControl


class RandomMoves(ListedControl):
    """Control: any listed move at every step."""

    def pick(self, moves: Sequence[Move], rng: Random) -> Move:
        return rng.choice(moves)
