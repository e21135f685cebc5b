"""The rules of a crossword, and its key. A move fills one blank: `blank 1: Some Name`."""

from collections import Counter
from collections.abc import Collection, Hashable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import chain
from string import ascii_uppercase

from backtrail.drawing import Edge, Graph, Mark, Vertex
from backtrail.environments.crosswords import reading
from backtrail.environments.crosswords import wording as words
from backtrail.environments.crosswords.puzzle import Fact, Puzzle
from backtrail.environments.kg.tools import GraphTools
from backtrail.environments.move_text import unlisted, without_reason
from backtrail.environments.templated import Templated
from backtrail.problem import Answer, Check, Claim, Grade, GuidingKey, Move, State
from backtrail.support.tool_calls import ToolCall

MAX_STATES = 100_000
"""That one search of the passage may visit."""
_MOST_FILLINGS = 250


def move(blank: str, option: str) -> Move:
    return f"{blank}: {words.name(option)}"


class Crossword(Templated):
    wording = words.TEMPLATES
    move_format = words.MOVE_FORMAT

    def __init__(
        self,
        constraints: Sequence[Fact],
        options: Mapping[str, Sequence[str]],
        passage: Sequence[Fact],
    ) -> None:
        self.constraints, self.options, self.passage = constraints, options, passage
        self.max_depth = len(options)
        self.answer_format = self.format_of_answer()

    def equip(self, graph: GraphTools) -> None:
        self.tools, self._graph = graph.all, graph
        self.max_tool_calls = 2 * len(self.constraints) + 2

    def tool_moves(
        self, observed: Sequence[tuple[ToolCall, str]]
    ) -> Sequence[ToolCall | str] | None:
        """The calls from all that the task names, and every filling, if there are few enough."""
        states, answers = [self.start], list[str]()
        for state in states:
            if (moves := self.moves(state)) is None or len(answers) > _MOST_FILLINGS:
                return None
            answers += [self.write_answer(state)] if self.answer(state) else []
            states += [(*state, step) for step in moves if len(states) < MAX_STATES]
        return [*self._graph.calls(self.entities, observed), *answers]

    def format_of_answer(self) -> str:
        return words.answer_format(list(self.options))

    @cached_property
    def mentions(self) -> Counter[str]:
        return Counter(end for fact in self.passage for end in fact.ends)

    @cached_property
    def facts(self) -> dict[Fact, None]:
        """The passage without its repeats."""
        return dict.fromkeys(self.passage)

    @cached_property
    def entities(self) -> list[str]:
        """All that the task names."""
        ends = [end for fact in (*self.constraints, *self.passage) for end in fact.ends]
        named = dict.fromkeys(chain(ends, *self.options.values()))
        return [entity for entity in named if entity not in self.options]

    @cached_property
    def order(self) -> list[str]:
        """The blanks, each next the one that lets the most constraints be checked."""
        order: list[str] = []
        while left := [blank for blank in self.options if blank not in order]:
            order.append(max(left, key=lambda blank: len(self.closed({*order, blank}))))
        return order

    @cached_property
    def _meanings(self) -> dict[Move, tuple[str, str]]:
        return {
            move(b, option): (b, option) for b, listed in self.options.items() for option in listed
        }

    def meaning(self, step: Move) -> tuple[str, str]:
        """The blank that a move fills, and with what."""
        return self._meanings[step]

    def filling(self, state: State) -> dict[str, str]:
        return dict(map(self.meaning, state))

    def next_blank(self, state: State) -> str | None:
        filling = self.filling(state)
        return next((blank for blank in self.order if blank not in filling), None)

    def candidates(self, blank: str) -> Sequence[str]:
        """What a control chooses from."""
        return self.options[blank]

    def could_fill(self, blank: str, entity: str) -> bool:
        """Whether, for all that the problem shows, `entity` might be the gold of `blank`."""
        return entity in self.options[blank]

    def could_need(self, fact: Fact) -> bool:
        """Whether `fact`, either way round, might be one of the gold facts."""
        return any(
            all(
                self.could_fill(end, entity) if end in self.options else end == entity
                for end, entity in zip(constraint.ends, ends, strict=True)
            )
            for constraint in self.constraints
            if constraint.relation == fact.relation
            for ends in (fact.ends, fact.ends[::-1])
        )

    def means(self, given: str, gold: str) -> bool:
        return given == gold

    def solutions(self) -> Iterator[State]:
        """The fillings whose every constraint stands in the passage."""
        stack = [self.start]
        for _ in range(MAX_STATES):
            if not stack:
                break
            filling = self.filling(state := stack.pop())
            if all(c.filled(filling) in self.facts for c in self.closed(filling)):
                if blank := self.next_blank(state):
                    stack += [(*state, move(blank, e)) for e in reversed(self.candidates(blank))]
                else:
                    yield state

    def look_up(self) -> State:
        return next(self.solutions(), self.start)

    def blanks_of(self, constraint: Fact) -> list[str]:
        return [end for end in (constraint.subject, constraint.object) if end in self.options]

    def closed(self, filled: Collection[str]) -> list[Fact]:
        """The constraints that have a blank, and none that is still open."""
        ends = ((constraint, self.blanks_of(constraint)) for constraint in self.constraints)
        return [c for c, blanks in ends if blanks and all(blank in filled for blank in blanks)]

    def moves(self, state: State) -> Sequence[Move] | None:
        blank = self.next_blank(state)
        return [move(blank, option) for option in self.options[blank]] if blank else []

    def state_key(self, state: State) -> Hashable:
        return frozenset(state)

    def answer(self, state: State) -> Answer | None:
        filling = self.filling(state)
        if len(filling) < len(self.options):
            return None
        return {blank: words.name(filling[blank]) for blank in self.options}

    def claims(self, state: State) -> Sequence[Claim] | None:
        return list(self._claims(state).values())

    def verify(self, state: State) -> Check:
        claims = self._claims(state)
        if claims and not self.passage:
            return Check("unknown", "There is no passage to check against.")
        failed = tuple(claim for fact, claim in claims.items() if fact not in self.facts)
        feedback = " ".join(f"False: {claim.text}" for claim in failed)
        return Check("broken", feedback, failed=failed) if failed else Check("sound")

    def _claims(self, state: State) -> dict[Fact, Claim]:
        filling = self.filling(state)
        place = {self.meaning(step)[0]: position for position, step in enumerate(state)}
        claims = {}
        for constraint in self.closed(filling):
            fact = constraint.filled(filling)
            moves = tuple(sorted({place[blank] for blank in self.blanks_of(constraint)}))
            claims[fact] = Claim(words.sentence(fact), self._evidence(fact), moves)
        return claims

    def _evidence(self, claimed: Fact) -> str:
        """The passage's facts about the claim's subject or, with none, about its object.

        They are chosen by one name alone, never by whether they bear the claim out.
        """
        if not self.passage:
            return ""
        about = [fact for fact in self.facts if fact.subject == claimed.subject]
        about = about or [fact for fact in self.facts if fact.object == claimed.object]
        return " ".join(map(words.sentence, about)) or "Nothing is known about them."

    def fields(self) -> Mapping[str, str]:
        return self._fields

    @cached_property
    def _fields(self) -> dict[str, str]:
        return {
            "knowledge": words.triples(self.passage),
            "constraints": words.triples(self.constraints),
            "options": words.menu(self.options),
        }

    def describe(self, state: State) -> str:
        filling = self.filling(state)
        waiting = [c.filled(filling) for c in self.constraints if c not in self.closed(filling)]
        still = [f"Constraints that are still open:\n{words.triples(waiting)}"] if waiting else []
        return "\n".join([*state, *still])

    def read_filling(self, text: str, blanks: Sequence[str]) -> dict[str, str]:
        return reading.read_filling(text, {blank: self.options[blank] for blank in blanks})

    def read_answer(self, reply: str) -> State | None:
        filling = self.read_filling(reply, list(self.options))
        return (
            tuple(move(blank, filling[blank]) for blank in self.order if blank in filling) or None
        )

    def read_move(self, state: State, line: str) -> Move | None:
        filling = self.filling(state)
        text = without_reason(unlisted(line), map(words.name, self.entities))
        read = self.read_choice(text, [blank for blank in self.order if blank not in filling])
        return move(*read) if read else None

    def read_choice(self, text: str, blanks: Sequence[str]) -> tuple[str, str] | None:
        return reading.read_choice(text, {b: self.options[b] for b in blanks}, self.entities)

    def answer_pattern(self) -> str | None:
        last = {blank: ascii_uppercase[len(listed) - 1] for blank, listed in self.options.items()}
        return ", ".join(f"{blank}: [A-{letter}]" for blank, letter in last.items())

    def write_answer(self, state: State) -> str:
        filling = self.filling(state)
        letters = {
            b: ascii_uppercase[o.index(filling[b])] for b, o in self.options.items() if b in filling
        }
        return "Answer: " + ", ".join(f"{blank}: {letter}" for blank, letter in letters.items())

    def draw(self, state: State) -> Graph:
        filling, vertices, edges = self.filling(state), {}, []
        closed = self.closed(filling)
        for constraint in self.constraints:
            for end in (constraint.subject, constraint.object):
                mark: Mark = "filled" if end in filling else "open" if end in self.options else ""
                vertices[end] = Vertex(end, words.name(filling.get(end, end)), mark)
            fact, claim, mark = constraint.filled(filling), "", "open"
            if constraint in closed:
                claim = words.sentence(fact)
                mark = "filled" if not self.passage else "good" if fact in self.facts else "bad"
            label = words.phrase(constraint.relation)
            edges.append(Edge(constraint.subject, constraint.object, label, mark, claim))
        return Graph(list(vertices.values()), edges, directed=True)


class CrosswordKey(GuidingKey):
    def __init__(self, crossword: Crossword, puzzle: Puzzle) -> None:
        self._crossword, self.puzzle = crossword, puzzle

    def _right(self, state: State) -> list[bool]:
        filling = self._crossword.filling(state)
        return [self._crossword.means(given, self.puzzle.gold[b]) for b, given in filling.items()]

    def grade(self, state: State) -> Grade:
        share = sum(self._right(state)) / len(self.puzzle.gold)
        return Grade(share == 1, {"full_credit": float(share == 1), "partial_credit": share})

    def viable(self, state: State) -> bool:
        return all(self._right(state))

    def next_moves(self, state: State) -> Sequence[Move]:
        blank = self._crossword.next_blank(state)
        return [move(blank, self.puzzle.gold[blank])] if blank and self.viable(state) else []
