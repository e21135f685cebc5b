"""The comparison says what the report says, and leads to the episodes behind each count."""

import re
from urllib.parse import urlencode

import pytest

from tests.reports.journals import arm, episode, scored, write
from tests.reports.maze import ODD
from tests.reports.viewer.runs import graded, priced

pytestmark = pytest.mark.browser

expect = pytest.importorskip("playwright.sync_api").expect

TEXTS = """(parts) => parts.map((part) =>
    part.cells ? [...part.cells].map((cell) => cell.textContent.trim()) : part.textContent)"""
VIEWER = ".heading :is(h1, p), .page > .report :is(h2, p, tr)"


def texts_of(page, document):
    """Each heading, paragraph and row of the document, as its own HTML has them."""
    html = re.sub(r'<style>.*?</style>| style="[^"]*"', "", document._repr_html_(), flags=re.DOTALL)
    parsed = "new DOMParser().parseFromString(html, 'text/html').querySelectorAll('h1, h2, p, tr')"
    return page.evaluate(f"(html) => ({TEXTS})([...{parsed}])", html)


@pytest.fixture(scope="module")
def pears(tmp_path_factory):
    return priced(tmp_path_factory.mktemp("pears"))


@pytest.mark.parametrize("how", ["served", "exported"])
def test_every_figure_row_and_sentence_is_the_reports(page, pears, view, export, how):
    page.goto(view(pears.path).url if how == "served" else export(pears.path))
    orders = []
    for metric in ("correct", "excess"):
        page.get_by_role("link", name=metric, exact=True).click()
        expect(page.locator(".scores th.score")).to_have_text(metric)
        report = pears.report(metric=metric, details=True)
        assert page.locator(VIEWER).evaluate_all(TEXTS) == texts_of(page, report)
        expect(page.locator(".tabs a")).to_have_text(["correct", "excess"])
        expect(page.get_by_alt_text(f"{metric} against dollars")).to_be_visible()
        orders.append(page.locator(".scores tbody a").all_text_contents())

    _, *curves = page.locator(".late :is(h2, p, tr)").evaluate_all(TEXTS)
    assert curves == texts_of(page, pears.curves()) and "pass@k (needs an oracle)" in curves[0]
    expect(page.get_by_alt_text("Problems solved against samples")).to_be_visible()
    assert orders[0] != orders[1] and sorted(orders[0]) == sorted(orders[1])
    for said in ("Failed: 1 of 8", "tokens are estimated", "compute,", "$0.0000", "samples=4"):
        expect(page.locator("main")).to_contain_text(said)


def test_unknown_cost_grading_and_an_early_stop(page, view, tmp_path):
    run = graded(tmp_path)
    page.goto(url := view(run.path).url)
    for said in ("Cost unknown", "Grading by a model", "allow for stopping"):
        expect(page.locator("main")).to_contain_text(said)
    assert page.locator(VIEWER).evaluate_all(TEXTS) == texts_of(page, run.report(details=True))
    assert [point["tokens"] for point in run.curves().data["points"]] == [None]

    page.goto(f"{url}#/episodes?arm=Unmetered")
    expect(page.locator("td[data-title=Calls]")).to_have_text(["unknown"] * 3)
    page.get_by_role("link", name="q0").click()
    expect(page.locator(".summary")).to_contain_text("cost unknown")
    expect(page.locator("aside section", has_text="Grading")).to_contain_text("Reference answer")


def test_small_prices_ties_and_the_kinds_of_arm(page, view):
    arms = [
        (arm("script", simulated=True), scored([1] * 16)),
        ("weak", scored([1] * 2 + [0] * 14)),
        ("strong", scored([1] * 13 + [0] * 3, usd=0.000041)),
    ]
    page.goto(view(write("run", arms)).url)

    expect(page.locator(".scores tbody a")).to_have_text(["strong", "weak", "script"])
    expect(page.locator(".scores td.score")).to_have_text(["81.2%", "12.5%", "100.0%"])
    expect(page.locator(".scores [data-title=Cost]").first).to_have_text("$0.000041")


def test_each_count_leads_to_that_many_episodes(page, pears, view):
    page.goto(url := view(pears.path).url)
    page.wait_for_selector(".matrix")
    links = page.locator(".figures td.number a, .matrix a, .stack a").evaluate_all(
        r"links => links.map((a) => [a.hash, (a.text || a.title).match(/\d+/)[0]])"
    )
    # One link for each kind of filter, and for each cause, outcome and mistake.
    kinds = {re.sub(r"(arm|right|wrong)=[^&]*", r"\1", link[0]): link for link in links}
    assert {"cause=error", "outcome=failed", "mistake=slip", "wrong"} <= {
        kind.rpartition("&")[2] for kind in kinds
    }
    for address, count in kinds.values():
        page.goto(url + address)
        expect(page.locator("main")).to_have_attribute("aria-busy", "false")
        expect(page.locator(".pager strong")).to_have_text(re.compile(f"^{count} episode"))


def test_the_list_says_which_episodes_an_unfinished_report_leaves_out(page, view):
    arms = [(arm("quick", planned=4), scored([1] * 4)), (arm("slow", planned=4), [episode(0, 1)])]
    page.goto(view(write("run", arms)).url)
    expect(page.locator("#progress")).to_have_text("Stopped: 5 of 8 episodes")

    page.locator(".scores").get_by_role("link", name="quick").click()
    expect(page.locator(".pager")).to_have_text("4 episodes3 not counted in the comparison yet")


SIDEWAYS = """() => [...document.querySelectorAll("html, main, .card, .strip, .inspector")]
    .filter((part) => part.scrollWidth > part.clientWidth)
    .map((part) => part.className || part.tagName)"""


def test_nothing_scrolls_sideways_and_intervals_can_be_read(page, pears, run, export):
    """The maze's ids and texts are long and hostile. The other run has the widest tables."""
    odd = urlencode({"arm": "tot", "a": "tot", "b": "zero-shot", "problem": ODD})
    views = {
        f"{export(run.path)}#/episode?{odd}": ".screen",
        f"{export(run.path)}#/pair?{odd}": ".sides",
        f"{export(run.path)}#/episodes?grep=say": ".excerpt",
        f"{export(pears.path)}#/episodes": ".episodes .link:nth-child(30)",
        f"{export(pears.path)}#/": "figure",
    }
    for address, part in views.items():
        page.goto(address)
        page.wait_for_selector(part)
        for width in (390, 768, 1280):
            page.set_viewport_size({"width": width, "height": 800})
            page.evaluate("new Promise(requestAnimationFrame)")
            assert page.evaluate(SIDEWAYS) == [], (address, width)
            if part != "figure":
                continue
            boxes = page.locator(".scores :is(.interval, td.quiet)").evaluate_all(
                "parts => parts.map((part) => part.getBoundingClientRect().toJSON())"
            )
            assert len(boxes) == 2 * len(pears.arms)
            assert all(box["height"] and 0 < box["left"] < box["right"] < width for box in boxes)
            (bar,) = {round(box["width"]) for box in boxes[1::2]}
            assert bar >= 100


def test_ids_and_arms_are_whole_and_rows_have_their_questions(page, pears, export):
    page.goto(f"{export(pears.path)}#/episodes")
    page.set_viewport_size({"width": 768, "height": 800})
    first = pears.episodes()[0]

    rows = page.locator(".episodes .link", has_text=first.problem)
    expect(rows.locator("[data-title=Arm]")).to_have_text(
        [f"{a.name}simulated" for a in pears.arms]
    )
    expect(rows.first.locator(".brief").first).to_have_text(
        "Ann has 0 pears, and buys 2. How many now?"
    )
    cut = "cells => cells.filter((cell) => cell.scrollWidth > cell.clientWidth).length"
    assert rows.locator("td").evaluate_all(cut) == 0
