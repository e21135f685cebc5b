"""What a controller works with: the episode's tree, and the agents that grow it."""

import asyncio
import random
import weakref
from collections.abc import AsyncIterator, Container, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from backtrail.agents.actor import Actor
from backtrail.agents.caller import Stopped
from backtrail.agents.conversation import Conversation
from backtrail.agents.exemplars import Style
from backtrail.agents.judge import Judge, ModelJudge, RulesJudge, Verdict
from backtrail.agents.proposer import Proposals, drawn
from backtrail.agents.solver import Brief, WritingSolver
from backtrail.agents.team import Agents
from backtrail.agents.writing_proposer import WritingProposer
from backtrail.problem import Move, Problem, State
from backtrail.records import History, Message, Reply, Stop
from backtrail.search.allowance import Allowance
from backtrail.search.bridge import EpisodeModel, episode_tools
from backtrail.search.chat import Chat, Messages
from backtrail.search.closing import Closing
from backtrail.search.expansion import Expansion
from backtrail.search.rejected import Rejected
from backtrail.search.rollout import Rollout
from backtrail.search.tree import ROOT, Tree
from backtrail.support import tool_calls
from backtrail.support.errors import InputError, unknown
from backtrail.support.waiting import off_loop

if TYPE_CHECKING:
    from langchain_core.language_models import BaseChatModel
    from langchain_core.tools import BaseTool

MAX_IDLE_STEPS = 1000


class Search(Tree):
    """One episode: its tree, and its models, judge and tools. A graph has it as its context.

    When the budget or a step limit ends, its methods keep what they have and raise `Stopped`.
    """

    def __init__(
        self,
        agents: Agents,
        rng: random.Random,
        *,
        steps: int | None = None,
        retries: int = 0,
        judge_steps: int | None = None,
        chats: int | None = None,
        start: State | None = None,
    ) -> None:
        super().__init__(agents.conversation.problem, rng, start)
        self.agents, self.history = agents, agents.conversation.caller.history
        self.stop: Stop | None = None
        """Why the search ended. A controller that gives up may set it to "exhausted"."""
        self.error = ""
        self._steps, self._judge_steps = Allowance(steps), Allowance(judge_steps)
        self._retries = retries
        # With no cycle, an episode's texts are freed as it ends, not at the next full collection.
        tree = weakref.proxy(self)
        self._expansion = Expansion(tree, agents, retries)
        self._closing = Closing(tree, agents, retries)
        self._chat = Chat(tree, agents, [self._steps, Allowance(chats)])
        self._rollout = agents.toolbox and Rollout(tree, agents.toolbox, self._closing, retries)
        self._cursor, self._moving = ROOT, asyncio.Lock()
        """The last call that was made through `tools`."""
        self._stops = 0
        self._rejected = Rejected(tree)

    async def solve(
        self,
        n: int = 1,
        *,
        style: Style = "direct",
        rejected: Sequence[int] = (),
        advice: str | Sequence[str] = "",
    ) -> list[int]:
        """`n` whole answers, told what was wrong with the `rejected` ones.

        With a list of `advice` there are `n` for each item. A reply that gives no answer becomes a
        node with a fault. Where the problem has tools, the model may call them on its way.
        """
        self._closing.release()
        texts, start = [advice] if isinstance(advice, str) else advice, self.state(ROOT)
        with self._rejected.failures(rejected) as failures:
            return await self._solve(
                [b for t in texts for b in [Brief(style, t, failures, start)] * n]
            )

    async def _solve(self, briefs: list[Brief]) -> list[int]:
        made: list[int] = []
        with self._steps.spent_on(briefs) as briefs:
            if self._rollout:
                if not isinstance(actor := self.agents.proposer, Actor):
                    raise InputError("With tools, a whole answer needs a model that writes.")
                return [await self._rollout.attempt(actor, brief) for brief in briefs]
            # A written answer leaves out the thoughts that it was shown. A walk has its start.
            follows = self.forked and isinstance(self.agents.solver, WritingSolver)
            add = self.add_after if follows else self.add_attempt
            for _ in range(1 + self._retries):
                first = len(made)
                async for attempt in self.agents.solver.solve(briefs):
                    made.append(add(ROOT, attempt))
                    await self._compare_early(made[-1])
                faults = zip(briefs, (self[node].fault for node in made[first:]), strict=False)
                briefs = [replace(brief, fault=fault) for brief, fault in faults if fault]
        return made

    async def expand(
        self, *nodes: int, k: int | None = None, advice: str = "", fresh: bool = True
    ) -> list[int]:
        """Up to `k` children for each node that can have any, in the proposer's order.

        They are new ones, and the proposer is told how the others fared. Without `fresh` it is
        told nothing, and may give a child that is already there.
        """
        made: list[int] = []
        async for parent, found in self._proposals(nodes, k, advice, fresh=fresh):
            count = len(self.nodes)
            children = await self._children_by(parent, list(found.moves), found)
            made += [n for n in dict.fromkeys(children) if n >= count] if fresh else children
        return made

    async def draw(self, *nodes: int) -> list[int]:
        """One child at random for each node: a model's sample, or a draw from the ranked moves."""
        made = []
        k = 1 if isinstance(self.agents.proposer, WritingProposer | Actor) else None
        async for parent, found in self._proposals(nodes, k, "", fresh=False):
            moves = drawn(found.moves, self.rng, self.agents.temperature)[:1]
            made += await self._children_by(parent, moves, found)
        return made

    async def evaluate(self, *nodes: int) -> list[int]:
        """Have the judge look at the nodes that it has not seen, and return them best first."""
        readable = [node for node in nodes if not self[node].fault]
        new = [node for node in dict.fromkeys(readable) if not self[node].verdict]
        with self._judge_steps.spent_on(new) as new:
            states = [self.state(node) for node in new]
            verdicts = self._judge.judge(states, lambda at: self.solution(new[at]))
            async for position, verdict in verdicts:
                self.record(new[position], verdict)
        return self.ranked(readable)

    def accepted(self, node: int) -> bool:
        """Whether the judge has nothing against it. No verdict is no failure; a low score is."""
        lenient = self.agents.conventions.accept_unknown
        return self[node].verdict == "sound" or (self[node].verdict == "unknown" and lenient)

    async def check(self, node: int, excused: Container[str] = ()) -> Verdict:
        """Like `evaluate`, but a model stops at the first failed claim that is not `excused`."""
        judge, claims = self._judge, self.problem.claims(self.state(node))
        if claims is None or not isinstance(judge, ModelJudge):
            await self.evaluate(node)
            return self.verdict(node)
        self._judge_steps.spend(0 if self[node].verdict else 1)
        verdict = await judge.check(claims, excused)
        if not self[node].verdict or verdict.claims != self.verdict(node).claims:
            self.record(node, verdict)
        return verdict

    async def compare(self, *nodes: int) -> list[int]:
        """Score nodes by a model judge's votes among them, and return them best first."""
        judge, rivals = self._judge, list(dict.fromkeys(nodes))
        if not isinstance(judge, ModelJudge):
            raise InputError("A vote among states needs a judge that is a chat model.")
        if not rivals:
            return []
        self._judge_steps.spend(len(rivals))
        verdicts = await judge.compare([self.state(node) for node in rivals])
        for node, verdict in zip(rivals, verdicts, strict=True):
            self.record(node, verdict)
        return self.ranked(nodes)

    async def chat(
        self,
        messages: Messages,
        *,
        role: str | None = None,
        node: int = ROOT,
        n: int = 1,
        prefill: str | None = None,
        logprobs: int | bool | None = None,
        schema: Any = None,
        stop: str | Sequence[str] | None = None,
        max_tokens: int | None = None,
        temperature: float | None = None,
    ) -> list[Reply]:
        """`n` replies to your own messages from the model in `role`, traced at `node`.

        `messages` is a text, or pairs of role and text, or LangChain's. Each reply begins with
        `prefill`, and keeps to `schema`: a JSON schema or a pydantic class. With `logprobs`, it has
        its tokens' log-probabilities, and those of that many top tokens. `max_tokens` can lower
        the role's cap. A server that cannot do what is asked stops the run.
        """
        role_model = self._chat.role_model(role)
        request = self._chat.request(
            role_model,
            messages,
            prefill=prefill or None,
            logprobs={True: 0, False: None}[logprobs] if isinstance(logprobs, bool) else logprobs,
            schema=schema,
            stop=stop,
            max_tokens=max_tokens,
            temperature=temperature,
        )
        return await self._chat.send(role_model, request, node, n)

    async def prompt(
        self, *, style: Style = "cot", advice: str = "", role: str | None = None
    ) -> list[Message]:
        """The messages that ask for a whole answer, worked examples included, to give to `chat`."""
        writer = self.agents.writers[self._chat.role_model(role).role]
        return list((await writer.request(Brief(style, advice, start=self.state(ROOT)))).messages)

    def read(self, reply: Reply | str) -> int:
        """The node for the answer in a reply, or in any text. Without one, it has a fault."""
        return self._chat.read(reply, self._cursor)

    def place(self, state: State) -> int:
        """A node for a state that the controller has worked out by itself."""
        if self.forked and state[: len(steps := self.state(ROOT))] != steps:
            raise InputError(
                "This strategy cannot go on from a fork's node: it placed a state that does not "
                "begin with the node's steps, which are search.state(ROOT)."
            )
        return self.add(ROOT, state, "control")

    def model(self, role: str | None = None) -> "BaseChatModel":
        """The role's model as a LangChain chat model. Its calls count as those of `chat` do."""
        role_model = self._chat.role_model(role)

        async def send(messages: Messages, **fields: Any) -> Reply:
            request = self._chat.request(role_model, messages, **fields)
            with self._noting_stop():
                return (await self._chat.send(role_model, request, self._cursor, 1))[0]

        return EpisodeModel(send=send)

    def tools(self) -> "list[BaseTool]":
        """The problem's tools as LangChain's. Each call is recorded, and adds a node."""
        if not (rollout := self._rollout):
            return []

        async def use(call: tool_calls.ToolCall) -> str:
            async with self._moving:
                latest = self._chat.latest()
                thought, asked = tool_calls.read(latest.text) if latest else ("", [])
                calls = self._chat.take(latest)[1] if latest and asked else ()
                move = rollout.problem.call_move(call)
                with self._noting_stop():
                    self._cursor = await rollout.call(
                        self._cursor, move, thought if asked else "", calls, watched=False
                    )
                return self[self._cursor].observation or ""

        return list(episode_tools(list(rollout.problem.offered.values()), use))

    async def ask(self, template: str, node: int = ROOT, **fields: str) -> str:
        """The model's free reply to one of the controller's own templates, about a node."""
        role_model, conversation = self._chat.role_model(None), self.agents.conversation
        self.fill(template, node, **fields)  # A slip is found before anything is paid for.
        self._steps.spend(1)
        messages = await conversation.messages(role_model, template, self.state(node), (), **fields)
        said = ""
        async for response in conversation.caller.ask(role_model, [role_model.request(messages)]):
            self[node].calls += response.calls
            self.log("note", node, said := response.reply.text)
        return said

    def fill(self, template: str, node: int = ROOT, **fields: str) -> str:
        """One of the controller's own templates as text, to give as `advice` or to `chat`."""
        prompts = self.agents.conversation.prompts
        if not prompts.has(template, self.problem):
            raise unknown("template", template, prompts.templates(self.problem))
        try:
            return prompts.fill(template, self.problem, self.state(node), **fields)
        except KeyError as missing:
            raise InputError(f"The template {template} needs a value for {missing}.") from None

    @contextmanager
    def practice(self, problem: Problem) -> Iterator["Search"]:
        """A search on another problem, with this one's model, budget and steps.

        Its nodes stay out of this tree, where they would pass for answers. The root gets its calls.
        """
        role_model, caller = self.agents.role_model, self.agents.conversation.caller
        assert role_model, "practice needs a model that writes"
        conversation = Conversation(problem, self.agents.conversation.prompts, caller)
        solver = WritingSolver(conversation, role_model, lambda style: ())
        proposer = WritingProposer(conversation, role_model, sampled=False)
        agents = replace(self.agents, conversation=conversation, solver=solver, proposer=proposer)
        writers = {role_model.role: solver}
        agents = replace(agents, judge=RulesJudge(problem), writers=writers, toolbox=None)
        other = Search(agents, self.rng, retries=self._retries)
        other._steps, other.history, before = self._steps, History(), len(caller.uses)
        try:
            yield other
        finally:
            self[ROOT].calls += range(before, len(caller.uses))
            self.log("note", ROOT)

    async def keep_back(self, node: int = ROOT, advice: str = "") -> None:
        """Hold back the price of a final answer, to be written if the search ends without one."""
        await self._closing.keep_back(node, advice)

    def can_grow(self, node: int) -> bool:
        """Whether `expand` could give the node children."""
        ended = self[node].complete or self[node].fault
        return not ended and len(self.state(node)) < self.problem.max_depth

    @contextmanager
    def until_stopped(self) -> Iterator[None]:
        """Note why the search must stop, and go on after the block with what there is."""
        try:
            with self._noting_stop():
                yield
        except* Stopped:
            if (stops := self._stops + 1) > MAX_IDLE_STEPS * len(self.nodes):
                raise RuntimeError(f"it was stopped {stops} times and did not end") from None
            self._stops = stops

    async def finish(self) -> None:
        """Settle the answer and the stop reason, whatever the controller left."""
        caller, self.step = self.agents.conversation.caller, ""
        if not caller.fault:
            chosen = self.best() if self.chosen is None else self.chosen
            if self._unanswered(chosen):
                chosen = await self._closing.conclude(chosen)
            if chosen != self.chosen:
                self.select(chosen)
            self.stop = self.stop or ("exhausted" if self._unanswered(chosen) else "finished")
        await caller.close()
        if caller.fault:
            raise caller.fault

    @contextmanager
    def _noting_stop(self) -> Iterator[None]:
        """The reason stays known, even if the user's agent catches the exception."""
        try:
            yield
        except (Stopped, ExceptionGroup) as error:
            while isinstance(error, ExceptionGroup):
                error = error.exceptions[0]
            if isinstance(error, Stopped):
                self.stop, self.error = error.reason, str(error)
            raise

    @property
    def _judge(self) -> Judge:
        if self.agents.judge is None:
            raise InputError("There is no judge to ask. Let the controller inherit from Judging.")
        return self.agents.judge

    async def _compare_early(self, node: int) -> None:
        """Votes are counted on the event loop, so slow comparing is done first, and off it."""
        if self.problem.slow_grading and self._to_compare(self.answer(node)):
            await off_loop(self.ballot, node)
        elif self.problem.slow_grading:
            self.ballot(node)

    async def _children_by(self, parent: int, moves: list[Move], found: Proposals) -> list[int]:
        toolbox = self.agents.toolbox
        made = await toolbox.observe(self.state(parent), moves) if toolbox else None
        return [
            self._expansion.child(
                parent, move, replace(found, calls=found.calls + made[move]) if made else found
            )
            for move in moves
            if made is None or move in made
        ]

    def _unanswered(self, node: int) -> bool:
        return not self[node].complete and self[node].role != "solver"

    async def _proposals(
        self, nodes: Sequence[int], k: int | None, advice: str, *, fresh: bool
    ) -> AsyncIterator[tuple[int, Proposals]]:
        with self._steps.spent_on([node for node in nodes if self.can_grow(node)]) as parents:
            if parents and (self.problem.free_text or self.agents.concludes):
                # Steps are worth little without a final answer.
                await self.keep_back(max(parents, key=lambda n: sum(map(len, self.state(n)))))
            proposer = self.agents.proposer
            async for proposed in self._expansion.proposals(
                proposer, parents, k, advice, fresh=fresh
            ):
                yield proposed
