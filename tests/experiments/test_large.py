"""Large files and long texts: what is built and what is kept, counted and never timed."""

import gc
import hashlib
import json
import random
import types
import weakref
from pathlib import Path

import pytest

import backtrail
from backtrail import Solving, Trial
from backtrail.environments.base import ENVIRONMENTS
from backtrail.environments.qa import columns
from backtrail.environments.qa.rules import OwnQuestion
from backtrail.experiments.plan.examples import gather
from backtrail.journal.recorder import Recorder
from backtrail.journal.texts import TextWriter
from backtrail.problem import Example
from backtrail.support import seeds
from backtrail.support.caching import cached_if_short

LONG = "Everything considered, something remains. " * 2400


def written(rows):
    Path("rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    return Path("rows.jsonl")


def counting(monkeypatch, owner, name):
    calls, original = [], getattr(owner, name)
    monkeypatch.setattr(owner, name, lambda *a, **k: calls.append(a) or original(*a, **k))
    return calls


def text_held_by(thing):
    seen, waiting = {}, [thing]
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not isinstance(
            each, type | types.ModuleType | types.FunctionType
        ):
            seen[id(each)] = each
            waiting += [*gc.get_referents(each), *(each if isinstance(each, dict) else ())]
    return sum(len(each) for each in seen.values() if isinstance(each, str))


def test_a_limit_builds_only_what_runs_and_a_sweep_reads_the_file_once(serve, monkeypatch):
    data = written(
        {"question": f"What is {n} + 1?", "answer": f"So.\n#### {n + 1}"} for n in range(500)
    )
    built, read = (
        counting(monkeypatch, OwnQuestion, "__init__"),
        counting(monkeypatch, columns, "read_rows"),
    )
    model, settings = serve(lambda asked: "Answer: 1").model, {"exemplars": 2, "match": "auto|math"}
    run = backtrail.run(
        "qa", data=data, strategies="cot", model=model, limit=3, settings=settings, progress=False
    )
    assert (len(list(run.episodes())), len(built), len(read)) == (6, 2 * (3 + 2), 1)


def test_a_file_without_answers_is_not_built_in_search_of_worked_examples(monkeypatch):
    data = written({"question": f"What is {n} + 1?"} for n in range(500))
    built = counting(monkeypatch, OwnQuestion, "__init__")
    dataset = gather(ENVIRONMENTS.find("qa")(), data, 3, 0)
    assert (dataset.worked.before(dataset.examples[0].problem, 5), len(built)) == ([], 3)


@pytest.mark.parametrize("name", ["crosswords", "game24", "kgqa", "modularity", "planning"])
def test_other_environments_build_only_what_runs(name, monkeypatch):
    environment = ENVIRONMENTS.find(name)()
    (record,) = environment.records(None, 0, 1)
    data = written({**record, "id": f"p{n}"} for n in range(30))
    built = counting(monkeypatch, Example, "__init__")
    chosen = [example.id for example in gather(environment, data, 2, 7).examples]
    assert set(chosen) == set(
        sorted((f"p{n}" for n in range(30)), key=lambda p: seeds.digest(7, p))[:2]
    )
    assert len(built) == 2


@pytest.mark.parametrize("seed", range(6))
def test_the_whole_file_decides_how_a_sampled_question_is_read(seed):
    rng = random.Random(seed)
    golds = rng.sample(
        ["7", "025", "1,5", "2.5", "Paris", "1, 2", r"\frac{1}{2}", "x^2", "Rome"], 3
    )
    data = written({"question": f"Say {n % 25}.", "answer": rng.choice(golds)} for n in range(30))
    environment = ENVIRONMENTS.find("qa")()
    whole = {example.id: example for example in gather(environment, data, None, 0).examples}
    (one,) = gather(environment, data, 1, seed).examples
    same = whole[one.id]
    assert (one.problem.form, one.problem.notation) == (same.problem.form, same.problem.notation)
    assert one.key.item == same.key.item


def test_hashes_are_those_of_plain_json():
    values = [
        'é"\ud800',
        7,
        True,
        None,
        0.5,
        (),
        ("a", (1, 2.0)),
        tuple("abcdefgh"),
        {"b": 1, "a": Path("x")},
    ]
    for first in values:
        texts = [json.dumps([first, v], sort_keys=True, default=str) for v in values]
        expected = [hashlib.sha256(text.encode()).hexdigest()[:32] for text in texts]
        assert seeds.digests([first] * len(values), values) == expected
        assert [seeds.digest(first, value) for value in values] == expected


def test_the_journal_remembers_only_so_much_text():
    writer = TextWriter()
    for number in range(100):
        writer.store(f"{LONG}{number}", lambda piece: None)
    assert len(LONG) < text_held_by(writer) < 5_000_000


def test_a_cache_keeps_short_texts_and_no_long_one():
    asked = []
    cached = cached_if_short(9)(asked.append)
    for text in ("short", "short", LONG, LONG):
        cached(text)
    assert asked == ["short", LONG, LONG]


def test_an_episode_keeps_no_prompt_that_has_been_answered(serve):
    def script(asked):
        moves = (f"Move: Try {asked.body['seed']} {n}" for n in "abc")
        return "\n".join(moves) if '"Move:"' in asked.prompt else "likely"

    trial = Trial(LONG, "tot:steps=4", serve(script).model)
    trial.run()
    assert trial.usage.calls >= 16
    assert text_held_by([trial.search.agents.judge._responses, trial._door._journal]) < len(LONG)


def test_an_episode_is_freed_without_a_garbage_collection(serve):
    searches, alive = [], []

    class Watched(Solving):
        """Counts the earlier episodes that are still in memory."""

        async def run(self, search):
            alive.append(sum(each() is not None for each in searches))
            searches.append(weakref.ref(search))
            await search.solve(2)

    data, model = (
        written({"question": f"{n}?", "answer": "1"} for n in range(12)),
        serve(lambda a: "Answer: 1").model,
    )
    gc.disable()
    try:
        backtrail.run(
            "qa", data=data, strategies=Watched(), model=model, concurrency=1, progress=False
        )
    finally:
        gc.enable()
    assert len(alive) == 12 and max(alive) <= 2


def test_reuse_copies_no_more_replies_at_once_than_a_run_would_ask_for(serve, monkeypatch):
    options = {
        "strategies": "self-consistency:samples=30",
        "model": serve(lambda a: "Answer: 1").model,
    }
    options |= {
        "data": written([{"question": "One?", "answer": "1"}]),
        "concurrency": 4,
        "progress": False,
    }
    first, waiting, most, record = backtrail.run("qa", **options), [], [], Recorder.record

    async def watched(recorder, call, attempt=None):
        waiting.append(call)
        most.append(len(waiting))
        await record(recorder, call, attempt)
        waiting.remove(call)

    monkeypatch.setattr(Recorder, "record", watched)
    backtrail.run("qa", reuse=[first.path], **options)
    assert (len(most), max(most)) == (30, 4)
