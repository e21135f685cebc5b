"""Answers without a model, which show how much of a score needs no planning."""

import random

from backtrail.environments.planning.choices import FirstStep
from backtrail.environments.planning.rules import Told, Walk
from backtrail.problem import State


def direct_hop(problem: Told, rng: random.Random) -> State:
    """Control: one step from the start to the goal, whether or not an edge leads there."""
    if isinstance(problem, Walk):
        return problem.state_of([problem.world.start, min(problem.world.targets)])
    return _guess(problem, rng)


def first_map(problem: Told, rng: random.Random) -> State:
    """Control: a best plan for the map as it was first told, whatever has changed since."""
    before = problem.story.first_map
    if isinstance(problem, Walk):
        return problem.state_of(before.best_route())
    if isinstance(problem, FirstStep):
        return (problem.go(before.best_route()[1]),)
    return (str(len(before.clusters())),)


def random_walk(problem: Told, rng: random.Random) -> State:
    """Control: any real edge to a new place, until the goal or a dead end."""
    if not isinstance(problem, Walk):
        return _guess(problem, rng)
    world, place = problem.world, problem.world.start
    route = {place: None}
    while place not in world.targets and (new := [p for p in world.exits(place) if p not in route]):
        route[place := rng.choice(new)] = None
    return problem.state_of(list(route))


def _guess(problem: Told, rng: random.Random) -> State:
    states = [(move,) for move in problem.moves(()) or ()]
    if isinstance(problem, FirstStep):
        states = [state for state in states if problem.world.allows(problem.route(state))]
    return rng.choice(states)
