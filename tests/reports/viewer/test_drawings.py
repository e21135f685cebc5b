"""How states are drawn, as Chromium measures them."""

import random

import pytest

from backtrail.drawing import Edge, Graph, Vertex, pieces
from backtrail.environments.planning.environment import Planning
from backtrail.environments.planning.wording import DOMAINS
from tests.reports.viewer.geometry import CROSSINGS, DRAW, crossings

pytestmark = pytest.mark.browser

expect = pytest.importorskip("playwright.sync_api").expect
FILLS = """(shapes) => shapes.map((shape) => {
  const context = document.createElement("canvas").getContext("2d");
  context.fillStyle = getComputedStyle(shape).fill;
  context.fillRect(0, 0, 1, 1);
  return [...context.getImageData(0, 0, 1, 1).data.slice(0, 3)];
})"""


@pytest.fixture
def blank(page, served):
    page.goto(f"{served}#/nowhere")
    page.wait_for_selector(".empty")
    return page


def draw(page, state, start=None):
    page.evaluate(DRAW, [pieces(start or state), pieces(state)])


def test_no_edge_of_a_wrong_route_passes_under_another_place(blank):
    """Each of the paper's graphs in each condition. benchmarks/edges.py has every false step."""
    drawings, false_steps, domains = {}, 0, list(DOMAINS)
    for example in Planning().generate(0, 1):
        graph, condition = example.tags["graph"], example.tags["condition"]
        rng, problem = random.Random(graph + condition), example.problem
        if example.tags["domain"] == rng.choice(domains):
            places = problem.places + ["Nowhere"] * (rng.random() < 0.2)
            end = problem.draw(tuple(map(problem.go, rng.sample(places, len(places)))))
            drawings[example.id] = [pieces(problem.draw(())), pieces(end)]
            false_steps += sum(edge.mark == "bad" for edge in end.edges)

    assert (len(drawings), false_steps > 800) == (87, True)
    assert crossings(blank, drawings) == {}


def test_two_false_steps_do_not_run_along_each_other(blank):
    settings = {"graph": "n16cluster", "domain": "ordRooms", "condition": "teleDetour"}
    (example,) = Planning(**settings).generate(0, 1)
    walk = example.problem
    draw(blank, walk.draw(walk.read_answer("1, 6, 12, 7, 10, 8")), walk.draw(()))

    near = blank.evaluate("""() => {
      const of = (id) => [...document.querySelector(`.bad[data-source='${id}'] .line`).points];
      const close = (p) => of(12).some((q) => Math.hypot(p.x - q.x, p.y - q.y) < 7);
      return of(7).filter(close).length / of(7).length;
    }""")
    assert near < 0.4


def test_the_measure_finds_an_edge_under_a_vertex(blank):
    draw(blank, Graph([Vertex(name, name) for name in "abc"], [Edge("a", "b")]))
    assert blank.evaluate(CROSSINGS) == []

    blank.evaluate("""() => {
      const [line, rect] = [".line", "[data-id=c] rect"].map((s) => document.querySelector(s));
      const { x, y } = line.getPointAtLength(line.getTotalLength() / 2);
      rect.x.baseVal.value = x - 12;
      rect.y.baseVal.value = y - 12;
    }""")
    assert blank.evaluate(CROSSINGS) == [["a", "b", "c"]]


def test_a_route_shows_its_start_goal_order_and_portals(blank):
    (example,) = Planning(graph="n15star", domain="ordRooms", condition="teleDetour").generate(0, 1)
    walk = example.problem
    draw(blank, walk.draw(walk.read_answer("1, 4, 8")), walk.draw(()))

    expect(blank.locator(".noted text")).to_have_text(["START 1", "GOAL 8 ($50)"])
    expect(blank.locator(".caption text")).to_have_text(["portal"] * 3 + ["2, portal", "1"])
    expect(blank.locator(".edge[data-source='4']:has(.head)")).to_have_count(4)
    expect(blank.locator(".head")).to_have_count(5)
    blank.set_viewport_size({"width": 390, "height": 800})
    blank.get_by_label("Enlarge").click()
    assert blank.locator("dialog .network").bounding_box()["width"] >= 440
    blank.keyboard.press("Escape")
    expect(blank.locator("dialog")).to_have_count(0)


@pytest.mark.parametrize("scheme", ["light", "dark"])
def test_groups_differ_and_none_is_red(blank, scheme):
    blank.emulate_media(color_scheme=scheme)
    draw(blank, Graph([Vertex(str(n), str(n), "filled", n) for n in range(30)], []))

    colours = blank.locator(".vertex rect").evaluate_all(FILLS)
    assert [(r, g, b) for r, g, b in colours if r > max(g, b) + 35] == []
    for at, first in enumerate(colours[1:7], 1):
        for second in colours[at + 1 : 7]:
            assert sum(abs(a - b) for a, b in zip(first, second, strict=True)) > 45


def test_a_minus_sign_stands_out_from_a_dashed_edge(blank):
    vertices = [Vertex("a", "8"), Vertex("b", "3"), Vertex("c", "6", "bad")]
    draw(blank, Graph(vertices, [Edge("a", "c", mark="bad"), Edge("b", "c", "-", "bad")], True))

    expect(blank.locator(".sign text")).to_have_text("−")
    dashes = blank.locator(".edge.bad .line").last.evaluate("e => getComputedStyle(e).stroke")
    expect(blank.locator(".sign rect")).to_have_css("stroke", dashes)
    expect(blank.locator(".sign text")).not_to_have_css("fill", dashes)
