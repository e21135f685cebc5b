"""Whatever reached a server counts against the cap, and a fault that hits all stops a run once."""

import asyncio
import io
import os
import signal
import sqlite3
import subprocess
import sys
import threading
from collections import Counter
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest
from aiohttp import web

import backtrail
from backtrail.journal.reader import Journal
from backtrail.models import base
from backtrail.testing import completion
from tests.sums import SUMS, adds, run_sums

pytestmark = pytest.mark.slow
PRICED = "input_price=1,output_price=100,max_tokens=50"
TOO_LONG = {"error": {"message": "This exceeds the model's context length."}}


async def stalls(asked):
    await asyncio.sleep(30)


def refuses(status):
    return lambda asked: web.Response(status=status)


def outcomes(run="run", arm=None):
    return Counter(episode.outcome for episode in backtrail.Run(run).episodes(arm))


def resume(**options):
    return backtrail.resume("run", progress=False, **options)


@pytest.mark.parametrize("script", [stalls, refuses(503), refuses(400)])
def test_failed_attempts_count_against_the_cap_across_resumes(serve, script):
    server = serve(script)
    with pytest.raises(backtrail.RunHalted, match="cap, calls=10"):
        run_sums(server, model="timeout=0.2", limit=40, cap="calls=10", out="run")
    with pytest.raises(backtrail.RunHalted, match="counts 10 earlier or failed"):
        resume()
    assert 0 < len(server.requests) <= 10


def test_a_timeout_counts_all_that_it_may_have_cost_and_a_refusal_no_dollars(serve, capsys):
    server = serve(lambda asked: refuses(503)(asked) if len(server.requests) < 6 else adds(asked))
    run_sums(server, model=PRICED, cap="usd=0.011")
    server.script = stalls
    with pytest.raises(backtrail.RunHalted, match="cap"):
        run_sums(server, model=f"{PRICED},timeout=0.1", cap="usd=0.011")
    assert len(server.requests) <= 6 + 2
    assert "no reply: 2. They may be billed, at up to $0.010" in capsys.readouterr().err


def test_a_server_that_is_not_there_uses_none_of_the_cap(serve):
    with backtrail.testing.ScriptedServer(adds) as gone:
        pass
    options = {"strategies": "zero-shot", "model": "openai:x,backoff=0", "limit": 3, "out": "run"}
    with pytest.raises(backtrail.RunHalted, match="cannot be reached"):
        backtrail.run(SUMS, base_url=gone.url, cap="calls=3", **options)
    assert len(resume(base_url=serve(adds).url).episodes()) == 3


def overruns(tokens):
    def script(asked):
        body = completion(asked, adds(asked))
        body["usage"]["completion_tokens"] = tokens
        return body

    return script


def test_a_server_that_ignores_max_tokens_is_learned_from_and_stays_learned(serve):
    server = serve(overruns(1500))  # 15 cents a reply.
    with pytest.raises(backtrail.RunHalted, match="ignores max_tokens"):
        run_sums(server, model=PRICED, limit=32, cap="usd=0.5", out="run")
    with pytest.raises(backtrail.RunHalted, match="ignores max_tokens"):
        resume()
    assert len(server.requests) == 3
    assert len(resume(cap="usd=5").episodes()) == 32


def test_a_reply_that_passes_the_cap_is_kept_and_the_run_says_so(serve):
    server = serve(overruns(9000))
    with pytest.raises(backtrail.RunHalted, match=r"passed its cap, usd=0\.5.*\$0\.9"):
        run_sums(server, model=PRICED, cap="usd=0.5", out="run")
    assert (len(resume().episodes()), len(server.requests)) == (1, 1)


def test_limits_that_a_resume_does_not_name_stay(serve):
    server = serve(adds)
    with pytest.raises(backtrail.RunHalted):
        run_sums(server, model=PRICED, limit=9, cap="calls=1,usd=0.006", out="run")
    for cap, said in [
        ({"cap": "calls=500"}, r"calls=500,usd=0\.006"),
        ({"cap": "calls=7,usd=none"}, r"calls=7\."),
        ({}, r"calls=7\."),
    ]:
        with pytest.raises(backtrail.RunHalted, match=f"cap, {said}"):
            resume(**cap)
    backtrail.regrade("run", out="again")
    with pytest.raises(backtrail.RunHalted, match=r"cap, calls=7\."):
        backtrail.resume("again")
    assert len(server.requests) == 7


def test_a_run_keeps_its_prices_when_the_list_changes(serve, monkeypatch):
    server, listed = serve(adds), base.price_of
    options = {"limit": 3, "budgets": "usd=0.007", "match": "usd"}
    strategies = "best-of-n:samples=9"
    calm = run_sums(server, strategies, PRICED, **options)
    with pytest.raises(backtrail.RunHalted):
        run_sums(server, strategies, PRICED, cap="calls=4", out="run", **options)
    monkeypatch.setattr(base, "price_of", lambda *given: replace(listed(*given), output=10))

    assert backtrail.replay(resume(cap="calls=999")).episodes() == calm.episodes()
    assert backtrail.regrade("run", out="again")[0].episodes() == calm.episodes()
    assert run_sums(server, strategies, PRICED, **options).episodes() != calm.episodes()


def test_a_lasting_503_stops_the_run_and_a_resume_ends_it(serve):
    server = serve(lambda asked: adds(asked) if len(server.requests) <= 10 else refuses(503)(asked))
    with pytest.raises(backtrail.RunHalted, match=r"all failed.*503"):
        run_sums(server, model="attempts=3", limit=100, concurrency=8, out="run")
    assert outcomes()["failed"] < 16 and len(server.requests) < 80
    server.script = adds
    assert outcomes(resume().path) == {"correct": 100}


@pytest.mark.parametrize("status", [400, 500])
def test_prompts_that_always_fail_cannot_hold_up_a_run_for_good(serve, status):
    def script(asked):
        return refuses(status)(asked) if int(asked.prompt.split()[2]) < 25 else adds(asked)

    with pytest.raises(backtrail.RunHalted):
        run_sums(serve(script), model="attempts=1", limit=40, concurrency=1, out="run")
    assert outcomes(resume().path) == {"failed": 25, "correct": 15}


def test_failures_that_come_back_first_do_not_stop_a_run(serve):
    async def script(asked):
        if int(asked.prompt.split()[2]) % 2:
            return refuses(500)(asked)
        await asyncio.sleep(0.1)
        return adds(asked)

    run_sums(serve(script), model="attempts=1", limit=120, concurrency=50, out="run")
    assert outcomes() == {"failed": 60, "correct": 60}


def test_an_arm_that_fails_on_every_problem_stops_the_run(serve):
    server = serve(lambda asked: refuses(400)(asked) if "step" in asked.prompt else adds(asked))
    with pytest.raises(backtrail.RunHalted, match=r"cot has failed on 20 problems.*HTTP 400"):
        run_sums(server, ["zero-shot", "cot"], limit=200, concurrency=2)
    assert len(server.requests) < 60


def test_a_prompt_that_was_too_long_is_asked_again_once_by_each_resume(serve):
    def small(asked):
        return web.json_response(TOO_LONG, status=400) if "1 + 7" in asked.prompt else adds(asked)

    server, options = serve(small), {"model": "max_tokens=50", "limit": 3}
    arms = ["zero-shot:name=a", "zero-shot:name=b"]
    old = run_sums(server, arms, out="old", **options)
    run_sums(server, arms, out="run", **options)
    backtrail.replay(resume())
    assert (outcomes(), len(server.requests)) == ({"correct": 4, "too_long": 2}, 7)

    server.script = adds
    backtrail.replay(resume())
    assert (outcomes(), resume().spent.calls, len(server.requests)) == ({"correct": 6}, 3, 8)
    assert outcomes(run_sums(server, arms, reuse=old, **options).path) == {"correct": 6}
    with Journal(Path("run")) as journal:
        assert [attempt.fate for attempt in journal.attempts()] == ["too_long"] * 2


def test_a_refused_prompt_does_not_block_a_match_and_the_rival_is_sized_again(serve):
    def wordy(asked):
        direct = "only the answer" in asked.prompt
        return "Well. " * 99 * (direct and "1 + 7" in asked.prompt) + adds(asked)

    server = serve(lambda asked: refuses(400)(asked) if "1 + 7" in asked.prompt else wordy(asked))
    run = run_sums(server, limit=3, match="tokens", out="run")
    assert outcomes(arm=run.arms[1].name) == {"correct": 2, "failed": 1}
    first = run.arms[1].name

    server.script = wordy
    calm = run_sums(server, limit=3, match="tokens")
    assert (resume().arms, run.episodes()) == (calm.arms, calm.episodes())
    assert run.arms[1].name != first


def start(server, *flags, **popen):
    command = [sys.executable, "-m", "backtrail", "run", SUMS, "--strategy", "zero-shot"]
    flags = ["--model", server.model, "--limit", "12", "--concurrency", "4", *flags]
    return subprocess.Popen([*command, *flags, "--out", "run"], text=True, **popen)


def holding_four(serve):
    """A server that answers when told to, and an event for when it holds four requests."""
    full, told = threading.Event(), threading.Event()

    async def script(asked):
        if len(server.requests) == 4:
            full.set()
        await asyncio.to_thread(told.wait, 60)
        return adds(asked)

    return (server := serve(script)), full, told


def test_sigterm_records_the_replies_that_are_on_their_way(serve):
    server, full, told = holding_four(serve)
    with start(server, stderr=subprocess.PIPE) as process:
        assert full.wait(120)
        process.terminate()
        assert "backtrail resume run" in process.stderr.readline()
        told.set()
    assert (process.returncode, backtrail.Run("run").spent.calls) == (143, 4)
    assert len(server.requests) == 4


def test_requests_in_flight_at_a_kill_count_also_without_wal(serve, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_JOURNAL_MODE", "delete")
    server, full, told = holding_four(serve)
    with start(server, "--cap", "calls=6") as process:
        assert full.wait(120)
        process.send_signal(signal.SIGKILL)
    told.set()
    assert not list(Path("run").glob("*-wal"))
    with pytest.raises(backtrail.RunHalted, match="cap"):
        resume()
    assert len(server.requests) == 6


def test_a_commit_that_a_kill_left_half_written_is_rolled_back(serve):
    run = run_sums(serve(adds), limit=3)
    Path("run").mkdir()
    with closing(sqlite3.connect(run.path / "journal.sqlite")) as db:
        db.execute("PRAGMA cache_size = 1")
        db.execute("UPDATE episodes SET record = zeroblob(500000)")
        for file in run.path.iterdir():
            Path("run", file.name).write_bytes(file.read_bytes())
    assert Path("run/journal.sqlite-journal").exists()
    assert outcomes() == {"correct": 3}


def test_an_unknown_journal_mode_is_refused_before_there_is_a_run(serve, monkeypatch):
    monkeypatch.setenv("BACKTRAIL_JOURNAL_MODE", "off")
    with pytest.raises(backtrail.InputError, match="Valid: delete, wal"):
        run_sums(serve(adds), out="run")
    assert not Path("run").exists()


@pytest.mark.parametrize("gone", ["never open", "reader left"])
def test_a_closed_standard_error_changes_nothing(serve, cli, monkeypatch, gone):
    server = serve(lambda asked: refuses(400)(asked) if "1 + 7" in asked.prompt else adds(asked))
    read, write = os.pipe()
    os.close(read)
    with os.fdopen(write, "wb", buffering=0) as pipe, monkeypatch.context() as patch:
        stream = io.TextIOWrapper(pipe, write_through=True) if gone == "reader left" else None
        patch.setattr(sys, "stderr", stream)
        run_sums(server, limit=3, out="run")
        result = cli("resume", "run")
    assert (outcomes(), result.returncode) == ({"correct": 2, "failed": 1}, 1)
    assert "zero-shot" in result.stdout and "To retry them" not in result.stdout
