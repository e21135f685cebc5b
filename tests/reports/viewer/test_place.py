"""The reader's place in the list, also while the run is going and the server comes and goes."""

import asyncio
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import backtrail
from backtrail.testing import ScriptedServer
from tests.sums import adds, run_sums

pytestmark = pytest.mark.browser

expect = pytest.importorskip("playwright.sync_api").expect

TOP = "document.querySelector('main').scrollTop"


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """Of zero-shot's 45 episodes, 30 are wrong and 10 have no answer."""

    def script(asked):
        number = int(asked.prompt.split("What is ")[1].split()[0])
        return adds(asked) if number < 5 else "Answer: -1" if number < 35 else ""

    with ScriptedServer(script) as server:
        return run_sums(server, limit=45, out=tmp_path_factory.mktemp("sums") / "run")


@pytest.mark.parametrize("how", ["served", "exported"])
def test_failure_36_of_40_is_kept_by_back_reload_and_the_tab(page, failures, view, export, how):
    page.goto(view(failures.path).url if how == "served" else export(failures.path))
    page.locator(".scores").get_by_role("link", name="zero-shot").click()
    page.get_by_label("Outcome").select_option("not correct")
    expect(page.locator(".pager")).to_have_text("40 episodes")
    row = page.locator(".episodes .link").nth(35)
    row.scroll_into_view_if_needed()
    problem, top = row.locator("a").text_content(), page.evaluate(TOP)
    assert top > 1000

    def is_at_the_row():
        expect(page.locator("tr[aria-current] a")).to_have_text(problem)
        expect(row.locator("a")).to_be_focused()
        expect(row).to_be_in_viewport(ratio=1)
        assert page.evaluate(TOP) == top

    row.locator("[data-title=Tokens]").click()
    expect(page.locator(".strip h1")).to_have_text(problem)
    page.go_back()
    is_at_the_row()
    page.reload()
    is_at_the_row()
    page.keyboard.press("Enter")
    expect(page.locator(".strip h1")).to_have_text(problem)
    page.reload()
    page.get_by_role("link", name="Episodes", exact=True).click()
    is_at_the_row()


def test_a_chosen_arm_opens_its_own_episode(page, served):
    page.goto(f"{served}#/episodes?right=tot&wrong=greedy&arm=zero-shot")
    page.get_by_role("link", name="graph", exact=True).click()

    expect(page).to_have_title("zero-shot on graph · Backtrail")


def test_a_live_run_heals_and_keeps_the_readers_place(page, view, serve):
    begun, go_on = threading.Event(), threading.Event()

    async def script(asked):
        if "What is 1 +" in asked.prompt:
            begun.set()
            await asyncio.to_thread(go_on.wait, 120)
        return adds(asked)

    with ThreadPoolExecutor(1) as background:
        going = background.submit(run_sums, serve(script), limit=30, out=Path("live").resolve())
        try:
            assert begun.wait(60)
            page.goto(f"{view('live').url}#/episodes")
            expect(page.locator("#progress")).to_have_text("Running: 29 of 30 episodes")
            expect(page.locator(".pager strong")).to_have_text("29 episodes")
            row = page.locator(".episodes .link", has_text="p20")
            row.scroll_into_view_if_needed()
            element, box = row.element_handle(), row.bounding_box()
            page.route("**/api/index*", lambda route: route.abort("connectionreset"))
        finally:
            go_on.set()
        going.result()

    expect(page.locator("#behind")).to_contain_text("may be out of date")
    expect(page.locator(".pager strong")).to_have_text("29 episodes")
    page.unroute("**/api/index*")
    expect(page.locator(".pager")).to_have_text("30 episodes")
    expect(page.locator("#behind")).to_be_empty()
    expect(page.locator("#progress")).to_be_empty()
    # The new row is above this one, which is the same element, and has not moved.
    assert element.bounding_box() == pytest.approx(box, abs=1)


@pytest.fixture
def halted(serve):
    """The folder of a run that its cap stopped after two of four episodes."""
    with pytest.raises(backtrail.RunHalted):
        run_sums(serve(adds), limit=4, cap={"calls": 2}, concurrency=1, out="run")
    return Path("run").resolve()


def test_scores_follow_the_run_and_a_click_is_not_swallowed(page, view, halted):
    page.route("**/api/overview*", lambda route: route.abort("connectionreset"), times=1)
    page.goto(view(halted).url)
    expect(page.locator("#progress")).to_have_text("Stopped: 2 of 4 episodes")
    link = page.locator(".scores a").element_handle()

    backtrail.resume(halted, cap={"calls": 9}, progress=False)
    expect(page.locator(".heading")).to_contain_text("4 problems")
    link.click()

    expect(page.locator(".pager")).to_have_text("4 episodes")


def test_a_killed_run_does_not_look_like_a_running_one(page, view, halted):
    hold = """if True:
        import asyncio, pathlib
        from backtrail.journal.recorder import Recorder
        asyncio.run((recorder := Recorder(pathlib.Path("run"))).__aenter__())
        input("It is open.\\n")
    """
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-c", hold], **pipes) as writer:
        try:
            writer.stdout.readline()
            page.goto(f"{view(halted).url}#/episodes")
            expect(page.locator("#progress")).to_have_text("Running: 2 of 4 episodes")
        finally:
            writer.kill()

    expect(page.locator("#progress")).to_have_text("Stopped: 2 of 4 episodes")
