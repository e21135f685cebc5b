"""The page, in a real browser. Every test also fails on a console error or an outside request."""

from itertools import pairwise
from pathlib import Path
from urllib.parse import urlencode

import pytest

import backtrail
from tests.reports.maze import HOSTILE, ODD, SCRIPT, TRAP
from tests.sums import run_sums

pytestmark = pytest.mark.browser

playwright = pytest.importorskip("playwright.sync_api")
expect = playwright.expect


def at(site, view, **parameters):
    return f"{site}#/{view}?{urlencode(parameters)}"


def node(page, number):
    return page.locator(f".node[data-id='{number}']")


def test_from_the_comparison_to_a_node(page, site, trajectories):
    page.goto(site)
    expect(page.locator(".scores td.score")).to_have_text(["100.0%", "0.0%", "0.0%"])
    expect(page.locator(".scores .group")).to_contain_text(["Simulated"])

    page.get_by_title("tot right and greedy wrong").click()
    expect(page.locator(".pager")).to_have_text("3 episodes")
    page.get_by_role("link", name="graph", exact=True).click()
    expect(page.locator(".verdict")).to_contain_text(
        "They part at move 1: tot takes right and greedy takes left"
    )
    expect(page.locator(".verdict")).to_contain_text("The searches first differ at step 11")
    expect(page.locator(".parting .label")).to_have_text(["right", "left"])

    page.get_by_role("link", name="Open").first.click()
    expect(page.locator(".stage .trail .label")).to_have_text(["start", "right", "home"])
    node(page, 3).click()
    page.reload()

    expect(page.locator(".inspector h2")).to_have_text("pit")
    expect(page.locator(".inspector .badge")).to_have_text(["broken 0.01", "pruned"])
    expect(page.locator(".claims li").first).to_have_text("The way by pit is open.0.01")
    expect(page.locator(".controller .active")).to_have_text("evaluate")
    expect(page.locator(".turn.reply pre")).to_have_text("no")
    call = trajectories["tot", "graph"]["calls"][2]
    prompt = page.locator(".call > .turn pre").first.text_content()
    assert prompt == call["request"]["messages"][-1]["content"]
    expect(page.locator(".call summary")).to_contain_text(f"{call['reply']['input_tokens']} in")


def test_hostile_text_stays_text(page, site):
    views = {
        at(site, "episodes"): ".episodes",
        at(site, "episode", arm="tot", problem="graph", node=4): ".network",
        at(site, "episode", arm="tot", problem="table", node=4): ".board",
        at(site, "pair", a="tot", b="zero-shot", problem=ODD): ".verdict",
        at(site, "episode", arm="zero-shot", problem=ODD): "aside .turn.reply",
    }
    for address, part in views.items():
        page.goto(address)
        expect(page.locator(part)).to_contain_text(SCRIPT)
        assert page.locator("img, main script").count() == 0

    assert page.locator(".turn.reply pre").text_content() == f"I say {HOSTILE}\nAnswer: left"
    assert page.locator(".turn.thinking pre").text_content() == f"Hmm {HOSTILE}"
    expect(page.locator(".call > summary")).to_contain_text("1 retry")
    assert page.evaluate("window.ran") is None


def test_episodes_are_searched_and_filtered(page, served):
    page.goto(served)
    page.get_by_role("link", name="never proposed: 3 episodes").click()
    expect(page.locator(".episodes .link")).to_contain_text(["zero-shot"] * 3)

    page.get_by_role("link", name="Clear").click()
    expect(page.locator(".pager")).to_have_text("9 episodes")
    page.get_by_label("Outcome").select_option("wrong")
    expect(page.locator(".pager")).to_have_text("6 episodes")
    page.get_by_label("Tag").select_option("shape=table")
    expect(page.locator(".pager")).to_have_text("2 episodes")
    page.get_by_label("Filter").fill("PIT left")
    page.reload()
    expect(page.locator(".episodes .link")).to_contain_text(["greedy"])
    expect(page.locator(".pager")).to_have_text("1 episode")
    page.get_by_label("Right arm").select_option("greedy")
    expect(page.locator(".empty")).to_have_text("No episode matches.")


def test_the_keyboard_plays_the_search(page, served, trajectories):
    events = trajectories["tot", "graph"]["events"]
    page.goto(at(served, "episode", arm="tot", problem="graph"))
    expect(page.locator(".node:visible")).to_have_count(7)

    page.keyboard.press("Home")
    expect(page.locator(".node:visible")).to_have_count(1)
    for step, event in enumerate(events[:14], 1):
        page.keyboard.press("ArrowRight")
        kinds = [earlier["kind"] for earlier in events[:step]]
        seen = page.evaluate(
            """() => [".node", ".node:is(.sound, .broken)", ".node.pruned"]
                .map((selector) => document.querySelectorAll(selector).length)
                .concat(document.querySelector(".controller .active").textContent)"""
        )
        counts = [kinds.count("add") + 1, kinds.count("judge"), kinds.count("prune")]
        assert seen == [*counts, event["step"]]

    page.keyboard.press("ArrowLeft")
    page.reload()
    expect(page.locator(".timeline .caption")).to_contain_text("Backtracks to #0")
    page.keyboard.press("End")
    page.keyboard.press("ArrowLeft")
    page.keyboard.press("Space")
    expect(page.locator(".node.chosen")).to_contain_text("home")


def test_the_tree_pans_zooms_and_collapses(page, served):
    page.goto(at(served, "episode", arm="tot", problem="graph"))
    node(page, 0).click(position={"x": 5, "y": 5})
    before = node(page, 0).bounding_box()

    page.mouse.move(40, 160)
    page.mouse.down()
    page.mouse.move(100, 190)
    page.mouse.up()
    moved = node(page, 0).bounding_box()
    assert (moved["x"], moved["y"]) == pytest.approx((before["x"] + 60, before["y"] + 30), abs=1)
    page.keyboard.press("+")
    assert node(page, 0).bounding_box()["width"] == pytest.approx(1.25 * before["width"], abs=1)
    page.keyboard.press("f")
    assert node(page, 0).bounding_box() == before

    node(page, 1).locator(".knob").click()
    expect(page.locator(".node .label")).to_have_text(["start", "left", "right", "wall", "home"])
    page.keyboard.press("j")
    page.keyboard.press("c")
    expect(page.locator(".node")).to_have_count(7)


def test_a_large_tree_can_be_seen_whole_and_no_node_covers_another(page, view):
    strategy = "beam:proposer=listed,judge=rules,width=12,steps=none,name=beam"
    run = backtrail.run("modularity", strategies=strategy, limit=1, progress=False)
    (episode,) = run.episodes()
    page.goto(at(view(run.path).url, "episode", arm="beam", problem=episode.problem))
    expect(page.locator(".node.chosen")).to_be_visible()
    for _ in range(4):
        page.keyboard.press("-")

    boxes = page.locator(".node").evaluate_all(
        "nodes => nodes.map((node) => [node.offsetLeft, node.offsetTop, node.offsetHeight])"
    )
    assert len(boxes) > 100
    for (left, top, height), (next_left, next_top, _) in pairwise(sorted(boxes)):
        assert left < next_left or top + height < next_top
    page.keyboard.press("f")
    expect(page.locator(".node.chosen")).to_be_hidden()
    frame, drawn = (page.locator(part).bounding_box() for part in (".frame", ".links g"))
    assert all(0.6 * frame[side] < drawn[side] <= frame[side] for side in ("width", "height"))
    bars = page.locator(".links path").evaluate_all(
        "paths => paths.map((p) => p.getAttribute('d'))"
    )
    assert "".join(bars).count("h") == len(run.trace(episode).nodes)
    page.locator(".frame").dblclick()
    expect(page.locator(".far")).to_have_count(0)


def test_a_state_is_drawn_as_what_it_is(page, served):
    page.goto(at(served, "episode", arm="tot", problem="graph", node=3))
    expect(page.locator(".vertex text")).to_have_text(["gate", "left", "pit"])
    expect(page.locator(".edge.bad")).to_have_count(2)
    expect(page.locator(".belief")).to_have_text(["1.00", "0.01"])
    fills = "shapes => shapes.map((shape) => getComputedStyle(shape).fill)"
    assert len(set(page.locator(".vertex rect").evaluate_all(fills))) == 3

    page.goto(at(served, "episode", arm="tot", problem="table", node=0))
    expect(page.locator(".board td.open")).to_have_text(["nothing", "yet"])
    node(page, 2).click()
    expect(page.locator(".board td")).to_have_text(["right"])

    page.goto(at(served, "episode", arm="tot", problem=ODD, node=4))
    expect(page.locator(".moves li")).to_have_text(["left", TRAP])


def test_it_fits_a_laptop_in_light_and_dark(page, served):
    colours = set()
    for scheme in ("light", "dark"):
        page.emulate_media(color_scheme=scheme)
        views = {"": ".scores", "episodes": ".episodes", "episode": ".stage", "pair": ".sides"}
        for view, part in views.items():
            page.goto(at(served, view, arm="tot", a="tot", b="greedy", problem=ODD))
            page.wait_for_selector(part)
            assert page.locator("main").evaluate("main => main.scrollWidth") <= 1280
        colours.add(page.evaluate("getComputedStyle(document.body).backgroundColor"))
    page.get_by_label("Switch between light and dark").click()
    page.reload()

    assert len(colours) == 2
    expect(page.locator(".bar")).to_have_css("background-color", "rgb(255, 255, 255)")


def test_an_export_of_one_problem_says_what_it_lacks(page, run, cli):
    cli("view", run.path, "--export", "one.html", "--problem", "table")
    site = Path("one.html").resolve().as_uri()

    page.goto(at(site, "episode", arm="tot", problem="table"))
    expect(page.locator(".node")).to_have_count(7)
    page.goto(at(site, "episode", arm="tot", problem="graph"))
    expect(page.locator(".empty")).to_contain_text("exported without the trees of graph")
    page.goto(at(site, "episodes", grep="find the way"))
    expect(page.locator(".episodes .link a")).to_have_text(["table"] * 3)
    expect(page.locator(".warning")).to_have_text("Only the exported problems were searched.")


def test_replies_that_were_cut_off_and_a_calls_settings_are_shown(page, serve, view):
    server = serve(lambda asked: "Well.\n" * 99)
    run = run_sums(server, ["cot", "tot"], model="max_tokens=5,thinking=true,thinking_budget=3")
    url = view(run.path).url

    page.goto(url)
    expect(page.get_by_text("100% of the solver's in cot")).to_be_visible()
    expect(page.locator("[data-key^='Paired']")).to_contain_text("no verdict")
    expect(page.locator("[data-key=Verdict]")).to_contain_text("1 of 1 episode lost")
    expect(page.locator("a.ending.truncated[href*='cause=truncated']")).to_have_count(2)

    page.goto(f"{url}#/episode?arm=tot&problem=p0&repeat=0&node=1")
    call = page.locator("details.call").first
    expect(call).to_contain_text("temperature left to the model · thinking on · thinking budget 3")
    expect(call).to_contain_text(run.calls(run.episodes(arm="tot")[0])[0].request.schema)
