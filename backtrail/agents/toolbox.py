"""Make one episode's tool calls: each once, within its budget, and in the right world."""

from collections.abc import Sequence
from functools import partial

from backtrail.agents.acting import Acting
from backtrail.agents.caller import Caller, Stopped
from backtrail.agents.effects import Effects
from backtrail.agents.tools import Tool, by_name
from backtrail.models.base import CallFailed
from backtrail.problem import Move, State


class Toolbox:
    def __init__(self, problem: Acting, caller: Caller, effects: Effects, episode: str) -> None:
        self.problem, self._caller, self._effects = problem, caller, effects
        # What a world that cannot be replayed says to one episode, it may not say to another.
        self._episode = "" if problem.original.replayable else episode
        self._results: dict[State, tuple[str, tuple[int, ...]]] = {}
        self._worlds: dict[State, dict[str, Tool]] = {}
        """Each live world, by the calls that it has had."""

    async def observe(
        self, state: State, moves: Sequence[Move], *, watched: bool = True
    ) -> dict[Move, tuple[int, ...]]:
        """Make the tool calls among the moves. Give each move that can be made, with its use."""
        calls = [move for move in dict.fromkeys(moves) if move in self.problem.calls]
        new = [move for move in calls if self._path(state, move) not in self._results]
        admitted = new[: self._caller.tool_calls_left]
        pending = [
            self._effects.call(
                "tool",
                tool.code if (tool := self.problem.offered.get(name)) else Tool,
                name,
                arguments,
                partial(self._make, state, move),
                self._path(state, move),
                self._episode,
            )
            for move in admitted
            for name, arguments in [self.problem.calls[move]]
        ]
        told = [self.problem.calls[move] for move in admitted] if watched else []
        made = await self._caller.await_effects("tool", pending, watched=told)
        for move, (call, uses) in zip(admitted, made, strict=True):
            self._results[self._path(state, move)] = call.reply.text, uses
        kept: dict[Move, tuple[int, ...]] = {}
        for move in moves:
            if move not in calls:
                kept[move] = ()
            elif result := self._results.get(self._path(state, move)):
                self.problem.observations[*state, move], kept[move] = result
        if moves and not kept:
            raise Stopped("budget")
        return kept

    def _path(self, state: State, move: Move) -> State:
        """All that the call's result depends on."""
        return (*state, move) if self.problem.stateful else (move,)

    async def _make(self, state: State, move: Move) -> str:
        if not self.problem.stateful:
            return await self._call(self.problem.offered, move)
        world = self._worlds.pop(state, None) or await self._replayed(state)
        observation = await self._call(world, move)
        self._worlds[*state, move] = world
        return observation

    async def _call(self, tools: dict[str, Tool], move: Move) -> str:
        name, arguments = self.problem.calls[move]
        if name not in tools:
            return f"Error: there is no tool {name!r:.100}. The tools are: {', '.join(tools)}."
        return await tools[name].observe(arguments, self._effects.run)

    async def _replayed(self, state: State) -> dict[str, Tool]:
        original = self.problem.original
        if state and not original.replayable:
            raise CallFailed("Its world was lost when the run stopped, and cannot be replayed.")
        world = by_name(await self._effects.run(original.reset))
        for move, (_, before) in zip(state, self.problem.observed(state), strict=True):
            if (now := await self._call(world, move)) != before:
                raise CallFailed(
                    f"Replayed after reset(), {move:.200} gave {now!r:.100}, not {before!r:.100}. "
                    "Seed the world, or set replayable = False."
                )
        return world
