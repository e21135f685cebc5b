"""One episode in a real browser: its conversation, its past, and the links to it."""

import re
import subprocess
from pathlib import Path
from urllib.parse import urlencode

import pytest

import backtrail
from tests.reports import agents, maze
from tests.reports.maze import HOSTILE, ODD, SCRIPT
from tests.sums import adds, run_sums

pytestmark = pytest.mark.browser

expect = pytest.importorskip("playwright.sync_api").expect
SAMPLES = Path(__file__).parents[2] / "samples" / "format-1"
MAZES = f"{maze.__file__}:Mazes"
NOISY = "tot:proposer=listed,judge=oracle,judge_error=0.2,name=tot"


def at(site, view="episode", **parameters):
    return f"{site}#/{view}?{urlencode(parameters)}"


def turn(page, node):
    return page.locator(f".conversation article[data-id='{node}']")


@pytest.mark.parametrize("how", ["served", "exported"])
def test_an_agents_episode_reads_as_a_conversation(page, view, export, acted, how):
    site = view(acted.path).url if how == "served" else export(acted.path)
    page.goto(at(site, arm="react", problem="ys"))

    expect(page.locator(".tool-call pre")).to_have_text(
        ['look_up(town="Is")', 'look_up(town="Ys")']
    )
    assert page.locator(".observation pre").all_text_contents() == [
        "No such town.",
        agents.OBSERVATION,
    ]
    expect(turn(page, 0).locator("math")).to_have_count(2)
    expect(turn(page, 1).locator(".prose")).to_have_text("I need 12 of it.")
    top, bottom = (turn(page, 1).locator("mfrac mn").nth(n).bounding_box() for n in (0, 1))
    assert top["y"] + top["height"] < bottom["y"]
    expect(turn(page, 3).locator("math")).to_have_count(2)
    expect(turn(page, 3)).to_contain_text(r"<img src=x> and $\href{x}{y}$ cost $5 or $6.")
    expect(page.locator(".conversation > footer")).to_contain_text("correct")

    expect(turn(page, 1)).not_to_contain_text("Where is it?")
    turn(page, 1).get_by_text("Thinking").click()
    expect(turn(page, 1).locator(".thinking")).to_contain_text(SCRIPT)
    short = turn(page, 2).bounding_box()["height"]
    turn(page, 2).get_by_role("button", name="Show all").click()
    assert turn(page, 2).bounding_box()["height"] > 2 * short
    assert page.locator("img, main script, math a, math [href]").count() == 0

    turn(page, 1).get_by_role("button", name="#1").click()
    expect(turn(page, 1).locator(".thinking")).to_be_visible()
    expect(page.locator("aside .call > summary").last).to_contain_text("look_up")
    expect(page.locator("aside .call > summary").last).not_to_contain_text(" in, ")
    page.get_by_role("tab", name="tree").click()
    page.reload()
    expect(page.locator(".node.selected")).to_contain_text('#1look_up(town="Is")\n→ No such town.')


def test_only_layout_is_let_into_a_formula(page, served):
    page.goto(at(served, "nowhere"))
    built = page.evaluate("""async () => {
      const { prose } = await import("./prose.js");
      const bad = { href: "x", onclick: "1", id: "a", style: "position:fixed;text-align:left" };
      const maths = { $a$: ["math", {}, ["mi", bad, "a"]], $b$: ["math", {}, ["script", {}, "1"]] };
      return prose("$a$ $b$", maths).innerHTML;
    }""")

    assert built.endswith('<math><mi style="text-align: left;">a</mi></math></span> $b$')


def test_a_critics_call_stands_between_two_answers(page, view, refined):
    page.goto(at(view(refined.path).url, arm="refine", problem="ys"))

    expect(page.locator(".conversation article")).to_have_count(3)
    expect(turn(page, 1).locator(".prose")).to_contain_text(["Answer: 3", "That is too few."])
    expect(turn(page, 2).locator(".branches")).to_have_text("2 of 2")
    turn(page, 2).get_by_label("Previous branch").click()
    page.locator("aside .call").last.locator("summary").first.click()
    expect(page.locator("aside .call").last).to_contain_text("prefillThat")

    page.keyboard.press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".conversation .prose")).to_contain_text(["What is", "Answer: 3"])
    expect(page.locator("aside .call")).to_have_count(1)
    expect(page.locator(".conversation > footer")).to_have_count(0)


def test_an_earlier_step_shows_only_what_was_known_then(page, view, serve):
    said = iter(["yes", "no"])
    run = backtrail.run(
        MAZES,
        strategies=f"{agents.__file__}:Doubts:proposer=listed,name=doubts",
        model=serve(lambda asked: "B" if "A)" in asked.prompt else next(said)).model,
        limit=1,
        progress=False,
    )
    events = run.trace(run.episodes()[0]).events
    steps = [n for n, event in enumerate(events, 1) if event.node == 1]
    assert [events[n - 1].kind for n in steps] == ["add", "judge", "judge", "prune"]
    then = [
        ([], [], 0),
        (["sound 1.00"], [], 1),
        (["unknown 0.00"], [], 2),
        (["unknown 0.00", "pruned"], ["It lost the vote."], 2),
    ]

    site = view(run.path).url
    for step, (badges, remarks, calls) in zip(steps, then, strict=True):
        page.goto(at(site, arm="doubts", problem="graph", node=1, step=step))
        expect(page.locator(".caption .muted")).to_have_text(f"{step} / {len(events)}")
        assert page.locator("aside .badge").all_text_contents() == badges
        assert page.locator("aside .remark").all_text_contents() == remarks
        assert page.locator("aside .call").count() == calls
        expect(page.locator(".node.selected .value")).to_have_text("".join(badges[:1])[-4:])
        assert page.locator("aside summary", has_text="Result").count() == 0


def test_a_backtrack_says_what_it_left_and_why(page, served):
    page.goto(at(served, arm="tot", problem="graph"))
    page.get_by_label("Previous backtrack").click()

    expect(page.locator(".timeline .caption")).to_contain_text("Backtracks to #0from #1.")
    expect(page.locator(".remark.turned")).to_contain_text(
        "The search leaves #1. All 2 moves from it were rejected.\nFalse: The way by pit is open."
    )
    expect(page.locator(".node.abandoned .label")).to_have_text(["left"])
    expect(page.get_by_label("Previous backtrack")).to_be_disabled()


def test_every_backtrack_can_be_reached_by_its_mark_and_by_key(page, view):
    run = backtrail.run("game24", strategies=NOISY, limit=2, progress=False)
    episode = max(run.episodes(), key=lambda episode: episode.diagnosis.backtracks)
    events = run.trace(episode).events
    steps = [n for n, event in enumerate(events, 1) if event.kind == "backtrack"]
    page.goto(at(view(run.path).url, arm="tot", problem=episode.problem, step=0))
    position, track = page.locator(".caption .muted"), page.locator(".track svg").bounding_box()
    assert len(steps) >= 5 and track["width"] / len(events) < 4

    for step in steps:
        page.keyboard.press("n")
        assert position.text_content() == f"{step} / {len(events)}"
    for step in steps:
        middle = track["x"] + track["width"] * (step - 0.5) / len(events)
        page.mouse.click(middle + 2, track["y"] + 9)
        assert position.text_content() == f"{step} / {len(events)}"


def test_a_link_that_cannot_be_followed_says_so(page, served):
    notices = {
        "There is no node 7: the last is 6.": {"node": 7},
        "There is no step 99": {"step": 99},
        "Node 6 was added after step 2": {"node": 6, "step": 2},
        "There is no call 6": {"call": 6},
    }
    for notice, link in notices.items():
        page.goto(at(served, arm="tot", problem="graph", **link))
        expect(page.locator("main").get_by_role("alert")).to_contain_text(notice)

    page.locator(".node[data-id='3']").click()
    expect(page.locator(".notice")).to_have_count(0)
    page.goto(page.url.replace("arm=tot", "arm=greedy"))
    expect(page.locator(".notice")).to_contain_text("made for another search")
    page.goto(at(served, arm="tot", problem="graph", call=2))
    expect(page.locator("aside h2")).to_have_text("pit")
    expect(page.locator(".call[open] > summary")).to_contain_text("call 2")


def test_a_pair_with_one_answer_does_not_part_and_opens_its_node(page, view, serve):
    run = run_sums(serve(adds), ["zero-shot", f"{agents.__file__}:Steps:name=steps"])
    page.goto(at(view(run.path).url, "pair", a="zero-shot", b="steps", problem="p0"))
    expect(page.locator(".verdict")).to_contain_text("Both give the same answer.")
    expect(page.locator(".verdict")).not_to_contain_text("They part")

    page.locator(".side").first.locator(".node[data-id='0']").click()
    page.get_by_role("link", name="Open").first.click()
    expect(page.locator("aside h2")).to_have_text("start")


def test_a_debates_calls_name_their_round_judge_and_claim(page, view, serve):
    said = iter(["yes", "no"] * 9)
    debate = "greedy:proposer=listed,k=1,judge_by=debate,judges=2,judge_rounds=2,name=debate"
    model = serve(lambda asked: f"Verdict: {next(said)}").model
    run = backtrail.run(MAZES, strategies=debate, model=model, limit=1, progress=False)
    page.goto(at(view(run.path).url, arm="debate", problem="graph", node=1))

    expect(page.locator("aside .call > summary p")).to_have_text(
        [f"round {r} · judge {j} · The way by left is open." for r in (1, 2) for j in (1, 2)]
    )


def test_a_refused_call_shows_its_prompt(page, view, failed):
    page.goto(at(view(failed.path).url, arm="cot", problem="ys"))

    expect(page.locator("aside .remark.bad")).to_contain_text("That is not allowed.")
    expect(page.locator("aside .call .turn pre")).to_contain_text("people of Ys")
    expect(page.locator(".traceback")).to_contain_text("CallFailed")
    expect(page.get_by_text("chosen", exact=True)).to_have_count(0)


def test_the_zoom_outlasts_a_resize_and_a_visit_to_the_conversation(page, served):
    page.goto(at(served, arm="tot", problem="graph"))
    card = page.locator(".node.chosen")
    expect(card.locator(".id")).to_have_text("#6")
    page.keyboard.press("-")
    zoomed = card.bounding_box()["width"]

    page.set_viewport_size({"width": 1100, "height": 650})
    for form in ("conversation", "tree"):
        page.get_by_role("tab", name=form).click()
    expect(card).to_be_visible()
    assert card.bounding_box()["width"] == pytest.approx(zoomed)


def words_of(page):
    """The fork command, as a shell reads it."""
    page.locator(".fork summary").click()
    command = page.locator(".fork pre").text_content()
    assert HOSTILE not in command and not re.search(r"[\x00-\x1f\x7f-\x9f]", command)
    echo = "backtrail() { printf '%s\\0' \"$@\"; }; "
    given = subprocess.run(["bash", "-c", echo + command], capture_output=True, text=True).stdout
    return given.split("\0")[:-1]


def test_the_fork_command_survives_a_shell(page, served, run):
    page.goto(at(served, arm="tot", problem=ODD, node=2))

    options = ["--arm", "tot", "--node", "2", "--strategy", "SPEC", "--out", "DIR"]
    assert words_of(page) == ["fork", str(run.path.resolve()), ODD, *options]


def test_the_fork_command_runs_and_the_fork_shows_where_it_began(page, view, acted, cli):
    page.goto(at(view(acted.path).url, arm="react", problem="ys"))
    expect(page.locator(".fork summary")).to_have_text("Fork from its parent, #2")
    assert cli(*(word.replace("SPEC", "react") for word in words_of(page))).returncode == 0

    page.goto(at(view("DIR").url, arm="react", problem="ys"))
    expect(page.locator(".notice")).to_contain_text("is node 2 of react in run")
    expect(turn(page, 0).locator(".tool-call")).to_have_count(2)
    expect(turn(page, 0).locator("mfrac")).to_have_count(2)
    expect(turn(page, 1)).to_contain_text("Answer: 7")


def test_a_conversation_and_a_tree_fit_a_phone(page, view, acted):
    page.set_viewport_size({"width": 390, "height": 800})
    site = view(acted.path).url
    for form, part in {"conversation": ".conversation math", "tree": ".node"}.items():
        page.goto(at(site, arm="rated", problem="ys", **{"as": form}))
        page.wait_for_selector(part)
        page.locator(".timeline .caption").evaluate("line => line.append('long '.repeat(40))")
        assert page.locator("main").evaluate("main => main.scrollWidth") <= 390

    expect(page.locator("aside .badge")).to_have_text(["scored 0.25", "chosen"])
    expect(page.locator(".picture .legend")).to_contain_text("the judge's score")
    expect(page.locator(".summary")).to_contain_text("2 tool calls")


def test_a_run_of_the_first_release_shows_no_call_before_its_time(page, view):
    run = backtrail.Run(SAMPLES / "planning")
    episode = next(e for e in run.episodes() if "judge" in e.roles)
    trace = run.trace(episode)
    node = next(n for n in trace.nodes if n.claims and len(n.calls) > 1)
    site = view(run.path).url

    for kind, roles in {"add": {"proposer"}, "judge": {"proposer", "judge"}}.items():
        step = [event[:2] for event in trace.events].index((kind, node.id)) + 1
        page.goto(at(site, arm=episode.arm, problem=episode.problem, node=node.id, step=step))
        expect(page.locator(".caption .muted")).to_contain_text(f"{step} / ")
        assert set(page.locator("aside .call strong").all_text_contents()) == roles
    expect(page.locator("aside .call > summary p").first).to_have_text(next(iter(node.claims)))
