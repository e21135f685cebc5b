"""The rules of dividing a graph, and its key. Every node is placed, and then any may move."""

import re
from collections.abc import Hashable, Iterator, Mapping, Sequence
from fractions import Fraction
from functools import cached_property
from itertools import chain

import networkx as nx

from backtrail.drawing import Edge, Graph, Mark, Vertex
from backtrail.environments.graph_files import MAX_DRAWN, Link, in_order
from backtrail.environments.modularity import wording as words
from backtrail.environments.modularity.draft import DONE, MOVE, Draft, move, put
from backtrail.environments.modularity.measures import (
    Partition,
    adjusted_rand_index,
    best_partitions,
    modularity,
    numbered,
)
from backtrail.environments.modularity.reading import PartitionReader
from backtrail.environments.move_text import VERB, unlisted, without_reason
from backtrail.environments.templated import Templated
from backtrail.problem import Answer, Check, Claim, Grade, GuidingKey, Move, State

METRICS = ("ari", "modularity_ratio", "modularity", "valid_partition")
_MAX_IN_PATTERN = 100
_VERB = re.compile(f"^{VERB}", re.IGNORECASE)
_ENDS = re.compile(r"(?:(?:i am|we are) )?(?:done|finish(?:ed)?|stop)(?:$|[,.:;!]| [(–—-])")
_ORIGIN = re.compile(r" from group \d{1,9}(?= (?:to|into) )", re.IGNORECASE)
_NEW_GROUP = re.compile(r"\b(?:a new|its own|new) group(?: (\d{1,9}))?", re.IGNORECASE)
_GROUP_ALONE = re.compile(r"(?:(?:it )?(?:in|to|into) )?group (\d{1,9})", re.IGNORECASE)
_REMARK = re.compile(r"(?<=\d)(?: \(| [-–—] (?!group)(?=[a-z])|,? with |\. )")


class Division(Templated):
    wording = words.TEMPLATES
    answer_format = words.ANSWER_FORMAT
    move_format = words.MOVE_FORMAT

    def __init__(
        self, nodes: Sequence[str], edges: Sequence[Link], *, full_claims: bool = True
    ) -> None:
        self.nodes, self.edges, self._full_claims = nodes, edges, full_claims
        self.max_depth = 3 * len(nodes) + 1

    @cached_property
    def graph(self) -> "nx.Graph[str]":
        graph: nx.Graph[str] = nx.empty_graph(self.nodes)
        graph.add_edges_from(self.edges)
        return graph

    @cached_property
    def _neighbours(self) -> dict[str, list[str]]:
        return {node: list(self.graph[node]) for node in self.nodes}

    @cached_property
    def order(self) -> list[str]:
        """Breadth first, so that a node has a placed neighbour when its turn comes."""
        order: dict[str, None] = {}
        for node in self.nodes:
            if node not in order:
                order |= dict.fromkeys(chain([node], *nx.bfs_edges(self.graph, node)))
        return list(order)

    @cached_property
    def _reader(self) -> PartitionReader:
        return PartitionReader(self.nodes, self.edges)

    def draft(self, state: State) -> Draft:
        return Draft(self._neighbours, 2 * len(self.edges), state)

    def unplaced(self, draft: Draft) -> str | None:
        return next((node for node in self.order if node not in draft.group), None)

    def state_of(self, partition: Partition) -> State:
        return (*(put(*pair) for pair in numbered(self.order, partition).items()), DONE)

    def moves(self, state: State) -> Sequence[Move]:
        draft = self.draft(state)
        if draft.done:
            return []
        if (node := self.unplaced(draft)) is not None:
            return [put(node, group) for group in (draft.fresh, *sorted({*draft.group.values()}))]
        # The nodes take turns, so that a search which goes down the list sweeps them all.
        turn = self.order.index(draft.last) + 1
        return [DONE] + [
            move(node, group)
            for node in self.order[turn:] + self.order[:turn]
            for group in sorted({draft.group[other] for other in self._neighbours[node]})
            if group != draft.group[node]
        ]

    def state_key(self, state: State) -> Hashable:
        """The groups, whatever their numbers, and whether a move that gained nothing made them."""
        if (answer := self.answer(state)) is not None:
            return tuple(answer.items())
        draft = self.draft(state)
        groups = draft.groups()
        idle = bool(draft.idle) and groups not in self._before_idling(state[: draft.idle[0]])
        return groups, frozenset(draft.extra), idle

    def _before_idling(self, state: State) -> Iterator[frozenset[frozenset[str]]]:
        """The groups that a move can go back to: those since the last node was put."""
        for depth in range(len(state), 0, -1):
            yield self.draft(state[:depth]).groups()
            if state[depth - 1].startswith("put"):
                return

    def answer(self, state: State) -> Answer | None:
        if state[-1:] != (DONE,):
            return None
        draft, numbers = self.draft(state), dict[int, int]()
        placed = [(node, draft.group[node]) for node in self.nodes if node in draft.group]
        parts: dict[str, list[str]] = {node: [] for node in self.nodes}
        for node, group in placed + sorted(draft.extra):
            parts.setdefault(node, []).append(str(numbers.setdefault(group, len(numbers) + 1)))
        return {
            node: (" and ".join(groups) or "missing")
            + ("" if node in self.graph else " (invented)")
            for node, groups in parts.items()
        }

    def compose(self, answer: Answer) -> State:
        placed = ((node, g) for node, part in answer.items() for g in re.findall(r"\d+", part))
        return (*(put(node, int(group)) for node, group in placed), DONE)

    def claims(self, state: State) -> list[Claim] | None:
        """A judge rates the groups. They do not show that an answer lacks or doubles a node."""
        if not (self._full_claims and state[-1:] == (DONE,) and self.draft(state).faults()):
            return None
        evidence = f"The graph's nodes are {', '.join(self.nodes)}.\n{self.write_answer(state)}"
        return [Claim(words.COVERS, evidence, tuple(range(len(state))))]

    def verify(self, state: State) -> Check:
        draft = self.draft(state)
        if (faults := draft.faults()) and (draft.done or draft.extra):
            named = (f"{kind.replace('_', ' ')}: {words.some(n)}." for kind, n in faults.items())
            return Check("broken", " ".join(text[0].upper() + text[1:] for text in named))
        value = draft.ceiling()
        score = (2 * value + 1) / 3  # Modularity lies between -1/2 and 1.
        if faults:
            return Check("sound", f"The modularity can be at most {value:.4f}.", score)
        bad = draft.badly_placed()
        feedback = f"The modularity is {value:.4f}."
        if bad:
            feedback += f" Each of these nodes would raise it in another group: {words.some(bad)}."
        # A move that gained nothing is forgiven once the partition is finished and holds.
        if draft.idle and (bad or not draft.done):
            first = draft.idle[0]
            claim = Claim(f"To {state[first]} raises the modularity.", moves=(*range(first + 1),))
            return Check("broken", f"False: {claim.text} {feedback}", score, (claim,))
        if draft.done and bad:
            return Check("broken", feedback, score)
        # One group for all cannot be bettered by one move, and is hardly ever the best.
        return Check("unknown" if draft.done and value <= 0 else "sound", feedback, score)

    def fields(self) -> Mapping[str, str]:
        return self._fields

    @cached_property
    def _fields(self) -> dict[str, str]:
        isolated = ", ".join(node for node in self.nodes if not self._neighbours[node])
        return {"edges": words.edge_list(self.edges), "isolated": isolated}

    def describe(self, state: State) -> str:
        draft = self.draft(state)
        node = self.unplaced(draft)
        last = "Every node has a group." if node is None else f"Next to place: node {node}."
        return "\n".join([*words.group_lines(draft.group), last])

    def read_answer(self, reply: str) -> State | None:
        turn = {node: place for place, node in enumerate(self.order)}
        placed = sorted(self._reader.read(reply), key=lambda pair: turn.get(pair[0], len(turn)))
        numbers: dict[str, int] = {}
        steps = [put(node, numbers.setdefault(label, len(numbers) + 1)) for node, label in placed]
        return (*steps, DONE) if steps else None

    def read_move(self, state: State, line: str) -> Move | None:
        text, draft = without_reason(unlisted(line), self.nodes).strip(' ."'), self.draft(state)
        if _ENDS.match(text.casefold()):
            return DONE
        said = _ORIGIN.sub("", _VERB.sub("", _REMARK.split(text)[0]))
        said = _NEW_GROUP.sub(lambda found: f"group {found[1] or draft.fresh}", said)
        node, group = self._reader.placement(said) or ("", "")
        if alone := _GROUP_ALONE.fullmatch(said):
            node, group = self.unplaced(draft) or "", alone[1]
        if (exact := MOVE.fullmatch(line.strip(' ."'))) and exact[2] in self.graph:
            node, group = exact[2], exact[3]
        if not node or not group.isdecimal():
            return None
        return (move if node in draft.group else put)(node, int(group))

    def answer_pattern(self) -> str | None:
        """None where a name would need escaping, or the schema would be too large for a server."""
        simple = len(self.nodes) <= _MAX_IN_PATTERN and all(map(str.isalnum, self.nodes))
        return ", ".join(f"{node}: [1-9][0-9]?" for node in self.nodes) if simple else None

    def write_answer(self, state: State) -> str:
        draft = self.draft(state)
        placed = [(node, draft.group[node]) for node in in_order(draft.group)]
        return words.answer_line(placed + draft.extra)

    def explain(self, solution: State) -> str:
        group = self.draft(solution).group
        between = [f"{a}-{b}" for a, b in self.edges if group[a] != group[b]]
        lines = [
            "These sets of nodes have many edges among themselves.",
            *words.group_lines(group),
            f"Of {len(self.edges)} edges, only these join two groups: {words.some(between)}.",
            f"The modularity is {float(modularity(self.edges, group)):.2f}.",
        ]
        return "\n".join(lines)

    def draw(self, state: State) -> Graph | None:
        if len(self.nodes) > MAX_DRAWN:
            return None
        draft = self.draft(state)
        group, faults = draft.group, draft.faults()
        bad = {*chain(*faults.values())} if draft.done else set()
        bad.update(() if faults else draft.badly_placed())

        def mark(node: str) -> Mark:
            return "bad" if node in bad else "filled" if node in group else "open"

        names = [*self.nodes, *faults.get("invented_nodes", [])[:MAX_DRAWN]]
        vertices = [Vertex(node, node, mark(node), group.get(node)) for node in names]
        inside = {(a, b) for a, b in self.edges if a in group and group[a] == group.get(b)}
        return Graph(vertices, [Edge(*e, mark="filled" if e in inside else "") for e in self.edges])


class DivisionKey(GuidingKey):
    def __init__(self, division: Division) -> None:
        self._division = division

    @cached_property
    def references(self) -> list[dict[str, int]]:
        return best_partitions(self._division.nodes, self._division.edges)

    @cached_property
    def best(self) -> Fraction:
        return modularity(self._division.edges, self.references[0])

    def grade(self, state: State) -> Grade:
        draft, nothing = self._division.draft(state), dict.fromkeys(METRICS, 0.0)
        if not draft.done:
            return Grade(False, nothing, mistake="unfinished" if state else "unparseable")
        if faults := draft.faults():
            return Grade(False, nothing, mistake="+".join(faults))
        value = modularity(self._division.edges, draft.group)
        solved = value >= self.best
        ari = 1.0 if solved else max(adjusted_rand_index(draft.group, r) for r in self.references)
        ratio = float(value / self.best) if self.best > 0 else float(solved)
        metrics = dict(zip(METRICS, (ari, ratio, float(value), 1.0), strict=True))
        return Grade(solved, metrics, mistake="" if solved else "lower_modularity")

    def viable(self, state: State) -> bool:
        draft = self._division.draft(state)
        if draft.done or draft.extra:
            return self.grade(state).solved
        if not draft.faults():
            return modularity(self._division.edges, draft.group) >= self.best
        placed = numbered(draft.group, draft.group)
        return any(numbered(placed, reference) == placed for reference in self.references)

    def repairable(self, state: State) -> bool:
        """Until the end, any node can still move."""
        draft = self._division.draft(state)
        return not (draft.done or draft.extra)

    def next_moves(self, state: State) -> Sequence[Move]:
        moves = self._division.moves(state) if self.viable(state) else []
        return [DONE] if DONE in moves else [m for m in moves if self.viable((*state, m))]

    def solution(self) -> State:
        return self._division.state_of(self.references[0])
