"""The page's search, and what an exported file holds."""

import pytest

import backtrail
from backtrail.reports.viewer import shelves
from backtrail.reports.viewer.bundle import write_bundle
from tests.reports.maze import SCRIPT
from tests.reports.texts import FOUND

pytestmark = pytest.mark.browser

expect = pytest.importorskip("playwright.sync_api").expect


@pytest.fixture
def sites(hidden, view, tmp_path, monkeypatch):
    """The file has blocks so small that a prompt lies in several."""
    monkeypatch.setattr(shelves, "_BLOCK_BYTES", 1500)
    write_bundle(hidden, tmp_path / "run.html")
    return {"served": view(hidden).url, "exported": (tmp_path / "run.html").as_uri()}


def ask(page, how, question, argument=None):
    module = "./source.js" if how == "served" else "source.js"
    return page.evaluate(
        f"async (it) => ({question})((await import('{module}')).source, it)", argument
    )


@pytest.mark.parametrize("how", ["served", "exported"])
def test_the_page_finds_what_python_finds_and_shows_it_as_text(page, hidden, sites, how):
    page.goto(f"{sites[how]}#/episodes")
    for text in FOUND:
        hits = ask(page, how, "(source, text) => source.search(text)", text)
        assert {h["problem"]: (h["where"], h["call"], h["excerpt"]) for h in hits} == {
            match.episode.problem: match[1:] for match in backtrail.Run(hidden).grep(text)
        }

    page.get_by_label("Search").fill("needle")
    expect(page.locator(".excerpt .badge")).to_have_text([where for _, where, _ in FOUND["needle"]])
    expect(page.locator(".excerpt mark")).to_have_text(["Needle", "NEEDLE", *["needle"] * 6])
    expect(page.locator(".excerpt").nth(3)).to_contain_text(SCRIPT)
    page.get_by_label("Search").fill(SCRIPT)
    page.reload()
    expect(page.locator(".excerpt mark")).to_have_text([SCRIPT])
    assert page.locator("main :is(img, script)").count() == 0
    assert page.evaluate("window.ran") is None
    page.get_by_label("Search").fill("x" * 1001)
    expect(page.locator(".empty")).to_have_text("A search takes at most 1,000 characters.")


def test_an_exported_file_has_every_tree_and_call_that_is_served(page, sites):
    everything = """async (source) => Promise.all((await source.index()).map(async (entry) => {
        const tree = await source.tree(entry.arm, entry.problem, entry.repeat);
        return [entry, tree, await Promise.all(tree.calls.map((c) => source.call(c.key)))];
    }))"""
    found = []
    for how, address in sites.items():
        page.goto(f"{address}#/episodes")
        found.append(ask(page, how, everything))

    assert found[0] == found[1]
    assert max(len(str(call)) for *_, calls in found[1] for call in calls) > 6000
