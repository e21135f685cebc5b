"""The rules of a question, and its key. A move binds one unknown: `Y = Some Name`.

A whole reply is kept in its state, as `Reply: ...`, since the paper grades all of its words.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from functools import cached_property

from backtrail.drawing import Edge, Graph, Mark, Vertex
from backtrail.environments.kg.notes import Triple
from backtrail.environments.kg.tools import GraphTools
from backtrail.environments.kgqa import wording as words
from backtrail.environments.kgqa.question import ANSWER, Question, bare
from backtrail.environments.kgqa.retrieval import Passage
from backtrail.problem import Answer, Check, Claim, Grade, GuidingKey, Move, Problem, State
from backtrail.support.tool_calls import ToolCall

REPLY = "Reply: "
_UNKNOWN_OF = {letter: unknown for unknown, letter in words.LETTERS.items()}
_SENTENCE_END = re.compile(r"(?<=[^A-Z][.!?]) (?=[A-Z])")
_MAX_EVIDENCE = 12


def move(unknown: str, name: str) -> Move:
    return f"{words.LETTERS[unknown]} = {name}"


class GraphQuestion(Problem):
    """It keeps only the public part of `question`: its words, its pattern and the names in it."""

    wording = words.TEMPLATES
    answer_format = words.ANSWER_FORMAT
    _shows_example = True

    def __init__(self, question: Question, passages: Sequence[Passage] = ()) -> None:
        self.statement, self.pattern, self.passages = question.question, question.pattern, passages
        self.labels = {n: question.label(n) for triple in self.pattern for n in triple}
        self.commonest = question.commonest
        # A walk starts at the answer, so its last unknown is the nearest to a named entity.
        self.order = question.unknowns[::-1]
        self.max_depth = len(self.order)
        self.move_format = words.move_format(
            words.labelled(self.pattern, self.labels), self.order, example=self._shows_example
        )

    def equip(self, graph: GraphTools) -> None:
        self.tools, self._graph = graph.all, graph

    def tool_moves(self, observed: Sequence[tuple[ToolCall, str]]) -> Sequence[ToolCall | str]:
        ends = (end for s, _, o in self.pattern for end in (s, o) if end not in self.order)
        named = list(dict.fromkeys(ends))
        found = (entity for entity in self._graph.latest(observed) if entity not in named)
        answers = [f"Answer: {self._graph.label(entity)}" for entity in found]
        return [*self._graph.calls(named, observed), *answers]

    def binding(self, state: State) -> dict[str, str]:
        steps = (step.partition(" = ") for step in state if not step.startswith(REPLY))
        return {_UNKNOWN_OF[letter]: name for letter, _, name in steps if letter in _UNKNOWN_OF}

    def state_key(self, state: State) -> Hashable:
        return frozenset(map(bare, state))

    def answer(self, state: State) -> Answer | None:
        name = self.binding(state).get(ANSWER)
        return None if name is None else {"answer": bare(name)}

    def compose(self, answer: Answer) -> State:
        return (move(ANSWER, answer["answer"]),)

    def read_answer(self, reply: str) -> State | None:
        name = words.read_name(reply)
        if not name:
            return None
        alone = reply.strip().removeprefix("Answer:").strip(" .") == name
        return (move(ANSWER, name),) if alone else (REPLY + reply.strip(), move(ANSWER, name))

    def move_pattern(self, state: State) -> str | None:
        left = [words.LETTERS[u] for u in self.order if u not in self.binding(state)]
        return f'({"|".join(left)}) = [^"]+'

    def read_move(self, state: State, line: str) -> Move | None:
        left = [unknown for unknown in self.order if unknown not in self.binding(state)]
        relations = [self.labels[relation] for _, relation, _ in self.pattern]
        unknown, name = words.read_binding(line, left[0], relations) if left else ("", "")
        return move(unknown, name) if name and unknown in left else None

    def write_answer(self, state: State) -> str:
        return f"Answer: {self.binding(state).get(ANSWER, '')}"

    def explain(self, solution: State) -> str:
        steps = (solution[:depth] for depth in range(1, len(solution) + 1))
        return " ".join(claim.text for state in steps for claim in self.new_claims(state))

    def claims(self, state: State) -> list[Claim]:
        """The facts whose ends are bound; and the answer as a whole, if it skipped an unknown."""
        bound = self.binding(state)
        place = {u: position for position, step in enumerate(state) for u in self.binding((step,))}
        claims = []
        for triple in self.pattern:
            if self._is_closed(triple, bound):
                fact, moves = self._fact(triple, bound), {place[n] for n in triple if n in place}
                evidence = self._evidence(fact[0], fact[2])
                claims.append(Claim(words.sentence(fact), evidence, tuple(sorted(moves))))
        if ANSWER in bound and len(bound) < len(self.order):
            text = words.answers(bound[ANSWER], self.statement)
            claims.append(Claim(text, words.passages(self.passages), (place[ANSWER],)))
        return claims

    def verify(self, state: State) -> Check:
        """Prose can bear a claim out word for word, but its silence refutes none."""
        stated = {bare(sentence) for _, sentence in self._sentences}
        if all(bare(claim.text) in stated for claim in self.claims(state)):
            return Check("sound")
        return Check("unknown", "No passage states all of this in so many words.")

    def fields(self) -> Mapping[str, str]:
        return {"question": self.statement, "passages": words.passages(self.passages)}

    def describe(self, state: State) -> str:
        return "\n".join(step for step in state if not step.startswith(REPLY))

    def draw(self, state: State) -> Graph:
        bound, vertices, edges = self.binding(state), {}, []
        for triple in self.pattern:
            fact, closed = self._fact(triple, bound), self._is_closed(triple, bound)
            for end, name in ((triple[0], fact[0]), (triple[2], fact[2])):
                mark: Mark = "filled" if end in bound else "open" if end in self.order else ""
                vertices[end] = Vertex(end, name, mark)
            claim = words.sentence(fact) if closed else ""
            edges.append(Edge(triple[0], triple[2], fact[1], "filled" if closed else "open", claim))
        return Graph(list(vertices.values()), edges, directed=True)

    def _is_closed(self, triple: Triple, bound: Mapping[str, str]) -> bool:
        return all(end in bound for end in triple if end in self.order)

    def _fact(self, triple: Triple, bound: Mapping[str, str]) -> Triple:
        names = {**self.labels, **words.LETTERS, **bound}
        return names[triple[0]], names[triple[1]], names[triple[2]]

    @cached_property
    def _sentences(self) -> list[tuple[str, str]]:
        return [(title, s) for title, text in self.passages for s in _SENTENCE_END.split(text)]

    def _evidence(self, subject: str, object_: str) -> str:
        """Sentences on the claim's subject or, with none, on its object; first those with both."""
        if not self.passages:
            return ""
        ends = words.short(subject), words.short(object_)
        for name in ends:
            about = [(t, s) for t, s in self._sentences if name in bare(f"{t}: {s}")]
            about.sort(key=lambda pair: not all(end in bare(": ".join(pair)) for end in ends))
            if about:
                return " ".join(f"{title}: {said}" for title, said in about[:_MAX_EVIDENCE])
        return "Nothing is known about them."


class FullQuestion(GraphQuestion):
    """Retrieved passages leave true facts out, so its judge may use memory, as the solver may."""

    wording = words.FULL_TEMPLATES
    _shows_example = False

    def _evidence(self, subject: str, object_: str) -> str:
        """Nothing, unless the subject has a passage of its own or a sentence names both ends."""
        ends = words.short(subject), words.short(object_)
        bears = any(
            words.short(title) == ends[0] or all(end in bare(f"{title}: {said}") for end in ends)
            for title, said in self._sentences
        )
        return super()._evidence(subject, object_) if bears else ""


class AnswerKey(GuidingKey):
    def __init__(
        self, problem: GraphQuestion, question: Question, *, lenient: bool = False
    ) -> None:
        self._problem, self.question, self._lenient = problem, question, lenient

    def grade(self, state: State) -> Grade:
        bound, golds = self._problem.binding(state), self.question.answers
        replies = [step.removeprefix(REPLY) for step in state if step.startswith(REPLY)]
        said = bare("\n".join([*replies, *bound.values()])) if ANSWER in bound else ""
        contained = any(bare(gold) in said for gold in golds)
        strict = words.names_only(bound.get(ANSWER, ""), golds)
        solved = strict or (self._lenient and contained)
        return Grade(solved, {"correct": float(contained), "strict": float(strict)})

    def viable(self, state: State) -> bool:
        if self._problem.answer(state) is not None:
            return self.grade(state).solved
        return bool(self._agreeing(state))

    def next_moves(self, state: State) -> Sequence[Move]:
        bound = self._problem.binding(state)
        if ANSWER in bound:
            return []
        unknown = next(unknown for unknown in self._problem.order if unknown not in bound)
        names = (self.question.label(binding[unknown]) for binding in self._agreeing(state))
        return [move(unknown, name) for name in dict.fromkeys(names)]

    def solution(self) -> State:
        """The binding whose facts oracle passages state."""
        binding = self.question.bindings[0]
        return tuple(move(u, self.question.label(binding[u])) for u in self._problem.order)

    def _agreeing(self, state: State) -> list[dict[str, str]]:
        bound, label = self._problem.binding(state), self.question.label
        return [
            binding
            for binding in self.question.bindings
            if all(words.names_only(name, [label(binding[u])]) for u, name in bound.items())
        ]
