"""One arm, ready to run: it builds the agents for a problem and runs the controller on them."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict
from functools import cache, partial
from pathlib import Path

from langchain_core.runnables import RunnableConfig
from langgraph.errors import GraphRecursionError

from backtrail.agents import exemplars, scorers
from backtrail.agents.acting import Acting, has_tools
from backtrail.agents.actor import Actor
from backtrail.agents.caller import Caller, RoleModel
from backtrail.agents.conventions import Conventions
from backtrail.agents.conversation import Conversation
from backtrail.agents.effects import Effects
from backtrail.agents.judge import Judge, ModelJudge, RulesJudge
from backtrail.agents.oracle import OracleJudge, OracleProposer
from backtrail.agents.panel import Panel
from backtrail.agents.prompts import Prompts
from backtrail.agents.proposer import ChoosingProposer, ListedProposer, Proposer
from backtrail.agents.solver import Solver, WalkingSolver, WritingSolver
from backtrail.agents.team import Agents
from backtrail.agents.toolbox import Toolbox
from backtrail.agents.writing_proposer import WritingProposer
from backtrail.experiments.plan import suitability
from backtrail.experiments.plan.examples import Dataset
from backtrail.experiments.plan.model_pool import PRICE
from backtrail.experiments.plan.prompt_files import EXAMPLES, own_examples
from backtrail.experiments.plan.spec import Experiment
from backtrail.experiments.plan.strategies import Strategy
from backtrail.hooks import Hook, users_code
from backtrail.models.budget import Budget
from backtrail.models.door import Door
from backtrail.problem import Example, GuidingKey, Problem
from backtrail.records import Arm, Message
from backtrail.search.controller import BUILT_IN_JUDGES, Controller, Stepwise, is_model
from backtrail.search.flow import Flow
from backtrail.search.search import Search
from backtrail.support.errors import InputError
from backtrail.support.functions import is_portable
from backtrail.support.plugins import from_entry_point
from backtrail.support.seeds import digest, seeded

_NEARLY_GREEDY = 0.1
MAX_GRAPH_STEPS = 100_000
"""For a controller that nothing else limits."""


class ArmRunner:
    def __init__(
        self,
        name: str,
        strategy: Strategy,
        dataset: Dataset,
        role_models: Mapping[str, RoleModel],
        budget: Budget,
        own: Mapping[str, str],
        prompts: Prompts,
        conventions: Conventions,
        experiment: Experiment,
        scope: str,
        grader: RoleModel | None,
    ) -> None:
        self.controller, self.dataset = strategy.controller, dataset
        self.role_models, self.budget = role_models, budget
        self.options = self.controller.agent_options()
        self._most_steps = cache(self.controller.most_steps)
        self.roles, self._own = self.controller.roles(), own
        self.writer = "solver" if "solver" in self.roles else "proposer"
        self.prompts, self._conventions = prompts, conventions
        self.grader, self._scope = grader, scope
        self._time_limit = experiment.time_limit or conventions.time_limit
        self.fork = fork = experiment.fork
        self.judge_hook = _judge_hook(self.options.judge)
        problem = dataset.examples[0].problem
        self.prompts.check(problem)
        if reason := suitability.misuse(self):
            raise InputError(f"Strategy {name} cannot run: {reason}.")
        for example in dataset.examples:
            if reason := suitability.refusal(self, example):
                raise InputError(f"Strategy {name} cannot run on problem {example.id}: {reason}.")
            if fork and (reason := fork.refusal(self, example)):
                raise InputError(f"Strategy {name} cannot go on from node {fork.node}: {reason}.")
        if self.acts(problem):
            Acting(problem)  # A tool that cannot be described is refused now.
        graph, kind = self.controller.graph(), type(self.controller)
        self.graph = graph.compile(name=strategy.kind)
        ours = kind.__module__.startswith("backtrail.")
        self._flow = graph if ours and isinstance(graph, Flow) else None
        graders = {"grader": grader} if grader else {}
        modelless = not role_models and "oracle" not in self.roles.values()
        oracle = dataset.environment.oracle or "oracle" in self.roles.values()
        simulated = any(role_model.model.spec.simulated for role_model in role_models.values())
        self.arm = Arm(
            name,
            strategy.kind,
            self.controller.model_dump(mode="json", exclude={"name", "prompts"}),
            self._agents(),
            {role: role_model.model.spec.model for role, role_model in role_models.items()},
            {
                role: role_model.sampling.model_dump(exclude_none=True)
                for role, role_model in role_models.items()
            },
            dataset.environment.model_dump(mode="json"),
            budget.model_dump(exclude_none=True),
            control=modelless and (self.controller.is_control or bool(self.roles)),
            oracle=oracle or bool(fork and fork.oracle),
            simulated=simulated or bool(fork and fork.simulated),
            prompts=dict(own),
            graph=[(e.source, e.target, e.conditional) for e in self.graph.get_graph().edges],
            planned=len(dataset.examples) * experiment.repeats,
            reasoning=self._reasoning(),
            templates=self._shared_templates(),
            conventions=asdict(self._conventions),
            prices={
                role: PRICE.dump_python(r.model.price)
                for role, r in {**role_models, **graders}.items()
            },
            warnings=list(suitability.warnings(self, problem)),
        )

    def acts(self, problem: Problem) -> bool:
        """Whether it is given the problem's tools. Whole answers need a model that writes."""
        walks = self.options.by == "choose" or not self.role_models.keys() - {"judge"}
        able = isinstance(self.controller, Stepwise) or not (walks and self.writer in self.roles)
        return self.controller.uses_tools and able and has_tools(problem)

    def _agents(self) -> dict[str, str]:
        agents = {role: Path(by).name if ".py:" in by else by for role, by in self.roles.items()}
        if self.options.by == "choose" and self.writer in self.role_models:
            agents[self.writer] += " by choose"
        return agents

    def _reasoning(self) -> dict[str, bool]:
        options, problem = self.options, self.dataset.examples[0].problem
        rates = problem.claims(problem.start) is None
        invited = {
            self.writer: options.by != "choose" and options.reasoning,
            "judge": rates if options.judge_by == "auto" else options.judge_by != "choose",
        }
        chat = (role for role, each in self.role_models.items() if not each.model.gives_rewards)
        return {role: said for role in chat if (said := invited.get(role)) is not None}

    def _shared_templates(self) -> dict[str, str]:
        """Those on which all of its problems agree."""
        problems = {id(e.problem.wording): e.problem for e in self.dataset.examples}
        first, *others = map(self.prompts.built_in, problems.values())
        return {n: text for n, text in first.items() if all(o.get(n) == text for o in others)}

    def effects(self, example: Example, door: Door) -> Effects:
        return Effects(door, example.id, example.problem, self._scope, self._time_limit)

    def search(self, example: Example, door: Door, seed: str) -> Search:
        """A new episode. The key goes to oracle agents, and nowhere else."""
        problem = Acting(example.problem) if self.acts(example.problem) else example.problem
        caller, effects = Caller(door, self.budget, seed), self.effects(example, door)
        conversation, rng = Conversation(problem, self.prompts, caller), seeded(seed, "search")
        examples = partial(self._examples, example.problem)
        writers = {r: WritingSolver(conversation, m, examples) for r, m in self.role_models.items()}
        role_model, options = self.role_models.get(self.writer), self.options
        proposer = self._proposer(conversation, example, seed)
        temperature = role_model.sampling.temperature if role_model else 1
        if temperature is None:  # The draw is ours, so there is no model's default to leave it to.
            temperature = options.default_temperature or _NEARLY_GREEDY
        solver: Solver = WalkingSolver(problem, proposer, rng, temperature if role_model else 0)
        if role_model and options.by != "choose":
            solver = writers[self.writer]
        toolbox = None
        if isinstance(problem, Acting):
            toolbox = Toolbox(problem, caller, effects, digest(self.arm.name, seed))
        agents = Agents(
            conversation,
            solver,
            proposer,
            self._judge(conversation, example, effects, seed),
            role_model,
            temperature,
            "cot" if options.reasoning else "direct",
            options.conclude,
            options.merge,
            self._conventions,
            self.role_models,
            writers,
            toolbox,
        )
        return Search(
            agents,
            rng,
            steps=options.steps,
            retries=options.retries,
            judge_steps=options.judge_steps,
            chats=self._most_steps(problem.max_depth),
            start=self.fork.start(problem) if self.fork else None,
        )

    def _proposer(self, conversation: Conversation, example: Example, seed: str) -> Proposer:
        problem, role_model = conversation.problem, self.role_models.get(self.writer)
        by, reasoning = self.options.by, bool(self.options.reasoning)
        if self.roles.get(self.writer) == "oracle" and isinstance(example.key, GuidingKey):
            return OracleProposer(problem, example.key, self.options.error, seed)
        if role_model is None:
            return ListedProposer(problem)
        if by == "choose":
            return ChoosingProposer(conversation, role_model)
        if isinstance(problem, Acting):
            return Actor(conversation, problem, role_model, reasoning=reasoning)
        return WritingProposer(
            conversation, role_model, sampled=by == "sample", reasoning=reasoning
        )

    def _judge(
        self, conversation: Conversation, example: Example, effects: Effects, seed: str
    ) -> Judge | None:
        problem, options = conversation.problem, self.options
        if hook := self.judge_hook:
            # Two objects with the same code may judge differently.
            arm = "" if is_portable(hook.function) else self.arm.name
            return scorers.FunctionJudge(conversation, effects, hook, arm)
        if self.roles.get("judge") == "oracle" and isinstance(example.key, GuidingKey):
            return OracleJudge(problem, example.key, options.judge_error, seed)
        if (judging := self.role_models.get("judge")) and judging.model.gives_rewards:
            return scorers.RewardJudge(conversation, judging, options.combine)
        if judging:
            reasons = options.judge_by in {"reason", "debate"}
            panel = Panel(conversation, judging, options.judges, reasons, options.judge_rounds)
            return ModelJudge(panel, checks=options.judge_by == "auto")
        if code := users_code(example.problem, "verify"):
            return scorers.VerifierJudge(conversation, effects, code, "the verifier", arm="")
        return None if type(example.problem).verify is Problem.verify else RulesJudge(problem)

    def _examples(self, problem: Problem, style: exemplars.Style) -> Sequence[Message]:
        count = self.options.exemplars
        count = self.dataset.environment.exemplars if count is None else count
        if EXAMPLES in self._own:
            return own_examples(self._own[EXAMPLES], self.dataset.environment.asks(problem), count)
        worked = self.dataset.worked.before(problem, count)
        return [
            turn for example in worked for turn in exemplars.turns(self.prompts, example, style)
        ]

    async def run(self, search: Search, config: RunnableConfig) -> None:
        limits = [self.options.steps, self.options.judge_steps, self.budget.calls]
        # Far past what any limit allows, so that a long search ends on its own, with its answer.
        limit = MAX_GRAPH_STEPS + 100 * sum(filter(None, limits)) + (self.budget.tokens or 0)
        # A step of LangGraph costs more CPU than a call does, so it is spared where nobody listens.
        unheard = config.get("callbacks") == []
        try:
            with search.until_stopped():
                if unheard and type(self.controller).graph is Controller.graph:
                    search.step = "run"
                    await self.controller.run(search)
                elif unheard and self._flow:
                    await self._flow.follow(search, limit)
                else:
                    await self.graph.ainvoke(
                        {}, config | {"recursion_limit": limit}, context=search
                    )
        except GraphRecursionError:
            raise RuntimeError(f"its graph took {limit} steps and did not end") from None
        await search.finish()


def _judge_hook(judge: object) -> Hook | None:
    if judge is None or judge in BUILT_IN_JUDGES or is_model(judge):
        return None
    if isinstance(judge, str) and ".py:" not in judge:
        judge = from_entry_point("backtrail.judges", judge, "judge", BUILT_IN_JUDGES)
    return Hook("judge", judge, scorers.OFFERED)
