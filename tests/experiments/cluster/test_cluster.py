"""Real Dask workers, each a process of its own, on loopback."""

import asyncio
import os
import shutil
import signal
import socket
import tempfile
import time
from collections import Counter
from pathlib import Path

import pytest
from aiohttp import web
from distributed import Client, LocalCluster

import backtrail
from backtrail.environments.crosswords.world import invent_world
from backtrail.experiments.cluster.parcel import Parcel
from backtrail.experiments.plan.plan import Plan
from backtrail.experiments.plan.spec import read_experiment
from tests.experiments.execution.test_settling import arms, settled, skilled
from tests.sums import SUMS, adds, run_sums

pytestmark = pytest.mark.cluster

STRATEGIES = ["self-consistency:samples=3", "cot:temperature=0.7", "zero-shot"]


def sometimes_wrong(asked):
    return adds(asked, wrong_one_in=2)


@pytest.fixture(scope="module")
def client():
    loopback = {"dashboard_address": "127.0.0.1:0"}
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            dashboard_address=None,
            scheduler_kwargs=loopback,
            worker_dashboard_address="127.0.0.1:0",
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client


def test_a_local_cluster_gives_the_run_that_one_process_does(serve, cli):
    server = serve(sometimes_wrong)
    flags = [SUMS, "--strategy", "cot", "--model", server.model, "--limit", 8, "--match", "tokens"]
    assert cli("run", *flags, "--cluster", "local:2", "--out", "spread").returncode == 0
    assert cli("run", *flags, "--out", "alone").returncode == 0
    assert cli("export", "spread").stdout == cli("export", "alone").stdout != ""
    assert cli("replay", "spread").returncode == 0


def test_workers_stop_where_one_process_does(client, serve):
    server = serve(skilled)
    spread = settled(server, arms(a=1, b=0.6, c=0), cluster=client.scheduler.address)
    assert len(server.requests) == 100
    alone = settled(server, arms(a=1, b=0.6, c=0))
    assert (spread.arms, spread.episodes()) == (alone.arms, alone.episodes())


def test_workers_get_their_own_copies_of_the_data_and_the_code(client, serve, tmp_path):
    Path("q.csv").write_text(
        "question,answer\n" + "".join(f"{n} + 1?,{n + 1}\n" for n in range(40))
    )
    Path("check.py").write_text(f"def elsewhere():\n    return {str(tmp_path)!r} not in __file__")
    run = backtrail.run(
        "qa",
        data="q.csv",
        settings={"grader": "check.py:elsewhere"},
        strategies="zero-shot",
        model=serve(adds).model,
        cluster=client.scheduler.address,
    )
    assert [episode.outcome for episode in run.episodes()] == ["correct"] * 40


def test_a_folder_that_a_setting_names_travels_too(cli):
    Path("g").mkdir()
    facts = invent_world(0)
    Path("g/triples.tsv").write_text("".join("\t".join(fact) + "\n" for fact in facts))
    Path("g/texts.tsv").write_text("".join(f"{f[0]}\tAbout {f[0]}.\n" for f in facts))
    assert cli("generate", "kgqa", "--data", "g", "--count", 3, "--out", "q.jsonl").returncode == 0
    settings = {"graph": "g", "retrieval": "bm25"}
    options = {"data": "q.jsonl", "settings": settings, "strategies": "echo"}
    plan = Plan(read_experiment("kgqa", options), {})
    parcel = Parcel.of(plan, {})
    shutil.rmtree("g")

    copy = parcel.unpack(folder := tempfile.TemporaryDirectory())

    ours, theirs = ([e.problem.fields() for e in p.datasets[0].examples] for p in (plan, copy))
    assert ours == theirs and "About" in str(theirs)
    folder.cleanup()


def test_the_cap_and_the_rate_limit_hold_across_workers(client, serve):
    times = []
    server = serve(lambda asked: times.append(time.monotonic()) or adds(asked))
    options = {"limit": 30, "cap": "calls=12", "cluster": client.scheduler.address, "out": "run"}
    with pytest.raises(backtrail.RunHalted, match="cap"):
        run_sums(server, model="requests_per_minute=300", **options)
    assert len(times) == 12
    # One worker alone at this rate would take 2.2 s; two that each kept to it, half of that.
    assert times[-1] - times[0] > 1.6


def test_a_worker_killed_midway_changes_nothing_and_only_its_calls_are_repeated(client, serve, cli):
    client.wait_for_workers(2)
    victim, in_flight = min(client.run(os.getpid).values()), []

    async def script(asked):
        # Once all six slots are taken, the worker dies with some of them.
        if 40 < len(server.requests) <= 46:
            in_flight.append(asked.body["seed"])
            if len(in_flight) == 6:
                os.kill(victim, signal.SIGKILL)
            while len(in_flight) < 6:  # noqa: ASYNC110
                await asyncio.sleep(0.01)
        return sometimes_wrong(asked)

    server = serve(script)
    address = client.scheduler.address
    spread = run_sums(server, STRATEGIES, limit=30, concurrency=6, cluster=address)
    seeds = Counter(asked.body["seed"] for asked in server.requests)
    repeated = {seed for seed, count in seeds.items() if count > 1}
    assert repeated and repeated <= set(in_flight)
    assert spread.spent.calls == len(seeds) == 120

    alone = run_sums(server, STRATEGIES, limit=30)
    assert spread.episodes() == alone.episodes()
    assert cli("report", spread.path).stdout == cli("report", alone.path).stdout


def test_requests_spread_over_replicas_and_avoid_those_that_fail(serve, cli):
    first, second = serve(adds), serve(adds)
    sick = serve(lambda asked: web.Response(status=503))
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        dead = f"http://127.0.0.1:{unused.getsockname()[1]}/v1"
        urls = [
            flag for url in (dead, first.url, sick.url, second.url) for flag in ("--base-url", url)
        ]
        flags = ["--model", "openai:x,backoff=0.01", "--limit", 200, "--concurrency", 4]
        assert cli("run", SUMS, "--strategy", "zero-shot", *flags, *urls).returncode == 0
    assert len(first.requests) + len(second.requests) == 200
    assert min(len(first.requests), len(second.requests)) > 60 > 4 * len(sick.requests) > 0


def test_a_run_that_is_cut_off_stops_early_and_goes_on_with_a_larger_cap(client, serve):
    server = serve(lambda asked: f"<think>{'Hmm ' * 300}</think>{adds(asked)}")
    options = {"limit": 120, "concurrency": 8, "cluster": client.scheduler.address, "out": "run"}
    with pytest.raises(backtrail.RunHalted, match="max_tokens=200"):
        run_sums(server, "cot", "max_tokens=200", **options)
    assert len(server.requests) <= 100
    run = backtrail.resume("run", max_tokens=400, progress=False)
    assert [episode.outcome for episode in run.episodes()] == ["correct"] * 120


def test_replies_that_are_cut_off_are_counted_across_workers(client, serve):
    client.wait_for_workers(2)
    server = serve(lambda asked: f"<think>{'Hmm ' * 300}")
    with pytest.raises(backtrail.RunHalted, match="first 20 replies"):
        run_sums(server, "cot", "max_tokens=9", limit=22, cluster=client.scheduler.address)


def test_attempts_that_time_out_on_workers_count_against_the_cap(client, serve):
    server = serve(lambda asked: asyncio.sleep(30))
    options = {"limit": 9, "cap": "calls=5", "cluster": client.scheduler.address, "out": "run"}
    with pytest.raises(backtrail.RunHalted, match="cap"):
        run_sums(server, model="timeout=0.3", **options)
    with pytest.raises(backtrail.RunHalted, match="counts 5"):
        backtrail.resume("run")
    assert 0 < len(server.requests) <= 5
