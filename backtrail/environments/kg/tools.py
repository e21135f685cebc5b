"""A knowledge graph as three tools, which know everything by its label."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from backtrail.support.replies import folded
from backtrail.support.tool_calls import ToolCall

if TYPE_CHECKING:
    from backtrail.environments.kg.store import Store

MOST_NAMES = 100
"""That `follow` shows in each direction."""
_MOST_FOUND, _MOST_FOLLOWED = 5, 20
_FILLERS = {"is", "was", "has", "the", "a", "an"}


class GraphTools:
    def __init__(self, store: "Store", relation_name: Callable[[str], str] | None = None) -> None:
        self._store, self._relation_name = store, relation_name or store.label
        self.label = store.label
        self.all: Sequence[Any] = (self.find_entity, self.list_relations, self.follow)

    def find_entity(self, name: str) -> str:
        """Find the entities whose names are most like this one."""
        from rapidfuzz import fuzz, process

        found = process.extract(
            folded(name), list(self._ids), scorer=fuzz.WRatio, limit=_MOST_FOUND, score_cutoff=70
        )
        names = [self.name(entity) for label, *_ in found for entity in self._ids[label]]
        return "; ".join(names[:MOST_NAMES]) or f"No entity has a name like {name}."

    def list_relations(self, entity: str) -> str:
        """List the relations that an entity has."""
        if (known := self._known(entity)) is None:
            return self._not_known(entity)
        return f"{self.name(known)} has the relations: {'; '.join(self._relations(known))}"

    def follow(self, entity: str, relation: str) -> str:
        """Give the entities that a relation joins to this entity, in either direction."""
        if (known := self._known(entity)) is None:
            return self._not_known(entity)
        name, facts = self.name(known), []
        for label, objects, subjects in self._ends(known, relation):
            for pattern, ends in (
                (f"{name}, {label}, ?", objects),
                (f"?, {label}, {name}", subjects),
            ):
                more = f"; and {len(ends) - MOST_NAMES:,} more" if ends[MOST_NAMES:] else ""
                shown = "; ".join(map(self.name, ends[:MOST_NAMES]))
                facts += [f"({pattern}): {shown}{more}"] if ends else []
        return "\n".join(facts) or f"There is no such relation. {self.list_relations(name)}"

    def name(self, entity: str) -> str:
        """Its label, with its id if another entity has the same label."""
        label = self._store.label(entity)
        return label if len(self._ids.get(folded(label), ())) < 2 else f"{label} [{entity}]"

    def holds(self, subject: str, relation: str, object_: str) -> bool:
        """Whether the graph has this fact, which is given by names or by ids."""
        near, far = self._known(subject), self._known(object_)
        return near is not None and any(far in ends for _, ends, _ in self._ends(near, relation))

    def latest(self, observed: Sequence[tuple[ToolCall, str]]) -> list[str]:
        """The entities that the last call showed, if it followed a relation."""
        if not observed or observed[-1][0].name != "follow":
            return []
        arguments = observed[-1][0].arguments
        if isinstance(arguments, str) or not (known := self._known(str(arguments.get("entity")))):
            return []
        found = self._ends(known, str(arguments.get("relation")))
        sides = (side for _, objects, subjects in found for side in (objects, subjects))
        return list(dict.fromkeys(entity for side in sides for entity in side[:MOST_NAMES]))

    def calls(
        self, named: Iterable[str], observed: Sequence[tuple[ToolCall, str]]
    ) -> list[ToolCall]:
        """Each relation of the `named` entities, and of the first that the last call showed."""
        starts = filter(None, (n if self._store.degree(n) else self._known(n) for n in named))
        return [
            ToolCall("follow", {"entity": self.name(entity), "relation": relation})
            for entity in dict.fromkeys([*self.latest(observed)[:_MOST_FOLLOWED], *starts])
            for relation in self._relations(entity)
        ]

    @cached_property
    def _ids(self) -> dict[str, list[str]]:
        ids = defaultdict(list)
        for entity in self._store.entities():
            ids[folded(self._store.label(entity))].append(entity)
        return dict(ids)

    def _known(self, name: str) -> str | None:
        if len(same := self._ids.get(folded(name), [])) == 1:
            return same[0]
        entity = name.rpartition(" [")[2].removesuffix("]") if name.endswith("]") else name
        return entity if self._store.degree(entity) else None

    def _not_known(self, name: str) -> str:
        return f"{name} is not the name of one entity. Similar names: {self.find_entity(name)}"

    def _relations(self, entity: str) -> dict[str, list[str]]:
        """The ids of its relations, by their names."""
        pairs = [*self._store.outgoing(entity), *self._store.incoming(entity)]
        named = defaultdict(list)
        for relation in dict.fromkeys(relation for relation, _ in pairs):
            named[self._relation_name(relation)].append(relation)
        return dict(sorted(named.items()))

    def _ends(self, entity: str, asked: str) -> list[tuple[str, list[str], list[str]]]:
        """For each relation of that name: its name, its objects and its subjects."""
        return [
            (name, self._store.objects(entity, each), self._store.subjects(each, entity))
            for name, relations in self._relations(entity).items()
            for each in relations
            if _words(asked) in (_words(name), _words(each))
        ]


def _words(relation: str) -> list[str]:
    """A question says "has the home port" for `homePort`, and a model may copy either."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", relation)
    return [word for word in folded(spaced).split() if word not in _FILLERS]
