"""Questions that take several facts to answer, each made from a SPARQL query."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, ClassVar, Literal, Self

from pydantic import Field, PrivateAttr, model_validator

from backtrail.environments.base import Environment
from backtrail.environments.deferred import Deferred
from backtrail.environments.kg.store import Store
from backtrail.environments.kg.tools import GraphTools
from backtrail.environments.kgqa.controls import commonest, echo
from backtrail.environments.kgqa.generator import PAPER_SHAPES, Generator
from backtrail.environments.kgqa.invented import world
from backtrail.environments.kgqa.question import UNKNOWNS, Question, read_questions
from backtrail.environments.kgqa.retrieval import Library, Passage
from backtrail.environments.kgqa.rules import AnswerKey, FullQuestion, GraphQuestion
from backtrail.environments.kgqa.walks import Shape
from backtrail.problem import Example, Problem
from backtrail.support.errors import InputError
from backtrail.support.sharing import shared_list


class GraphQuestions(Environment):
    """Answer a question that joins several facts of a knowledge graph."""

    triples: int | None = Field(default=None, ge=2, le=6)
    """Only questions with this many facts. By default the paper's mix."""
    unknowns: int | None = Field(default=None, ge=1, le=3)
    """Only questions with this many unknowns, the answer included."""
    retrieval: Literal["none", "basic", "oracle", "bm25"] = "none"
    """No texts; those of the entities named; those and the supporting facts'; or a search."""
    tools: Literal["none", "graph"] = "none"
    """graph: the agent can find an entity, list its relations and follow one."""
    passages: int = Field(default=5, ge=1, le=100)
    """How many texts bm25 finds."""
    passage_words: int = Field(default=300, ge=1, le=1_000_000)
    """Each text is cut after this many words."""
    claims: Literal["full", "simple"] = Field(default="full", repr=False)
    """Edition 1: a model judge may use only the passages, so a fact that they omit fails."""
    solved_by: Literal["strict", "either"] = Field(default="strict", repr=False)
    """Edition 1: an episode is also correct if its reply contains a gold answer anywhere."""
    exemplars: int = Field(default=4, ge=0, le=100)
    """Demonstrations, for the strategies that use them. The paper has 4 or 8."""
    exemplar_triples: int | None = Field(default=None, ge=2, le=6)
    """The size of the demonstrations. By default that of the question."""
    exemplar_unknowns: int | None = Field(default=None, ge=1, le=3)
    """Their unknowns. By default as many as the question has."""
    graph: Path | None = None
    """The graph for retrieval and tools. By default the one that the questions name."""
    labels: Path | None = None
    """The graph's label file, if it is not beside it."""
    texts: Path | None = None
    """The graph's text file, if it is not beside it."""
    return_probability: float = Field(default=0.5, ge=0, le=1)
    """In generating: how often the walk returns to an unknown, rather than go on to a new one."""
    max_answers: int = Field(default=10, ge=1, le=30)
    """In generating: a query with more is rejected."""
    correlation: float = Field(default=0.9, gt=0, le=1)
    """In generating: a query is rejected if one fact foretells another more often than this."""

    metrics = ("strict", "correct")
    controls: ClassVar[Mapping[str, Any]] = {"commonest": commonest, "echo": echo}
    _loaded: dict[Shape, list[Question]] = PrivateAttr(default_factory=dict)
    """All of the file, since demonstrations may be of a shape that is not tested."""

    @model_validator(mode="after")
    def _shapes_exist(self) -> Self:
        for triples, unknowns in (
            (self.triples, self.unknowns),
            (self.exemplar_triples, self.exemplar_unknowns),
        ):
            if triples and unknowns and unknowns > triples:
                raise ValueError(f"{triples} triples cannot tie down {unknowns} unknowns")
        return self

    @property
    def oracle(self) -> bool:
        return self.retrieval == "oracle"

    def load(self, path: Path) -> Deferred:
        questions = shared_list(read_questions, path)
        libraries: dict[str, tuple[Library, GraphTools]] = {}
        self._loaded.clear()
        for question in questions:
            self._loaded.setdefault(_shape(question), []).append(question)
        for question in (wanted := [q for q in questions if self._wants(_shape(q))]):
            if {self.retrieval, self.tools} != {"none"} and question.graph not in libraries:
                libraries[question.graph] = self._sources(self._store(question, path))
        return Deferred.of(wanted, lambda q: self._tested(q, *libraries.get(q.graph, (None, None))))

    def generate(self, seed: int, count: int) -> Iterator[Example]:
        sources = self._sources(world())
        return (self._tested(q, *sources) for q in self._made(None, seed, count))

    def records(self, source: Path | None, seed: int, count: int) -> Iterator[dict[str, Any]]:
        return (question.record() for question in self._made(source, seed, count))

    def generator(self, source: Path | None) -> Generator:
        shapes = [shape for shape in PAPER_SHAPES if self._wants(shape)]
        if self.triples and self.unknowns:
            shapes = [Shape(self.triples, self.unknowns)]
        store, name = (self._open(source), source.as_posix()) if source else (world(), "")
        return Generator(
            store, shapes, self.return_probability, self.max_answers, self.correlation, name
        )

    def shown(self, tested: Problem, pool: Iterable[Example], count: int) -> list[Example]:
        """Closed book and of the shape asked for: from the file, and then invented ones."""
        assert isinstance(tested, GraphQuestion)
        unknowns = self.exemplar_unknowns or len(tested.order)
        triples = self.exemplar_triples or len(tested.pattern)
        shape = Shape(max(triples, unknowns), unknowns)
        candidates = map(_example, self._loaded.get(shape, ()))
        found = list(islice((e for e in candidates if not self.overlaps(e, tested)), count))
        return found if len(found) == count else found + _invented(shape, count)[len(found) :]

    def asks(self, tested: Problem) -> str:
        return tested.fields()["question"]

    def overlaps(self, shown: Example, tested: Problem) -> bool:
        """Whether a fact of `shown` fits a triple of `tested`, whatever its unknowns are."""
        assert isinstance(shown.key, AnswerKey) and isinstance(tested, GraphQuestion)
        return any(
            all(asked in (given, *UNKNOWNS) for asked, given in zip(triple, way, strict=True))
            for fact in shown.key.question.facts()
            for way in (fact, fact[::-1])  # A marriage is the same fact from either end.
            for triple in tested.pattern
        )

    def _wants(self, shape: Shape) -> bool:
        return self.triples in (None, shape.triples) and self.unknowns in (None, shape.unknowns)

    def _made(self, source: Path | None, seed: int, count: int) -> Iterator[Question]:
        generator, made = self.generator(source), 0
        for question in islice(generator.questions(seed), count):
            made += 1
            yield question
        if made < count:
            raise InputError(
                f"{source or 'The invented graph'} yields only {made:,} questions with these "
                f"settings. {generator.account()} A larger or denser graph yields more."
            )

    def _open(self, graph: Path) -> Store:
        labels, texts = ([file] if file else [] for file in (self.labels, self.texts))
        return Store.open(graph, labels, texts)

    def _sources(self, store: Store) -> tuple[Library, GraphTools]:
        return Library(store, self.passage_words), GraphTools(store)

    def _store(self, question: Question, file: Path) -> Store:
        places = (
            [self.graph] if self.graph else [Path(question.graph), file.parent / question.graph]
        )
        found = next(filter(Path.exists, places), None)
        if found is None:
            raise InputError(f"The graph {places[0]} is not there. Give it with --set graph=PATH.")
        store = self._open(found) if self.graph or question.graph else world()
        if not all(store.has(*fact) for fact in question.facts()):
            source = self.graph or question.graph or "the invented graph"
            raise InputError(
                f"Question {question.id} is not from {source}. "
                "Give its graph with --set graph=PATH."
            )
        if self.retrieval in {"basic", "bm25"} and not any(store.notes.texts()):
            raise InputError(
                f"The graph {found} has no texts to retrieve. Give them with --set texts=FILE."
            )
        return store

    def _tested(
        self, question: Question, library: Library | None, graph: GraphTools | None
    ) -> Example:
        form = FullQuestion if self.claims == "full" else GraphQuestion
        problem = form(question, self._retrieved(question, library))
        if graph and self.tools == "graph":
            problem.equip(graph)
        key = AnswerKey(problem, question, lenient=self.solved_by == "either")
        return Example(question.id, problem, key, _tags(question))

    def _retrieved(self, question: Question, library: Library | None) -> list[Passage]:
        if library is None or self.retrieval == "none":
            return []
        if self.retrieval == "bm25":
            return library.bm25(question, self.passages)
        return library.oracle(question) if self.oracle else library.basic(question)


def _shape(question: Question) -> Shape:
    return Shape(len(question.pattern), len(question.unknowns))


def _example(question: Question) -> Example:
    """Closed book, as a demonstration is."""
    problem = GraphQuestion(question)
    return Example(question.id, problem, AnswerKey(problem, question), _tags(question))


def _tags(question: Question) -> dict[str, str]:
    return {name: str(value) for name, value in _shape(question)._asdict().items()}


@lru_cache(maxsize=256)
def _invented(shape: Shape, count: int) -> list[Example]:
    questions = Generator(world(other=True), [shape]).questions(seed=0)
    return [_example(question) for question in islice(questions, count)]
