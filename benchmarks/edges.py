"""Draw every false step on the paper's planning problems, and count edges that pass under a place.

    python -m benchmarks.edges

It needs Playwright, and chromium on PATH. Exit status 1 means that it found such an edge.
"""

import shutil
import sys
import threading
from collections.abc import Iterator
from itertools import permutations
from pathlib import Path

from playwright.sync_api import sync_playwright

from backtrail.drawing import Edge, Graph, pieces
from backtrail.environments.planning.environment import Planning
from backtrail.reports.viewer.server import Viewer
from tests.reports.viewer.geometry import crossings

ANY_RUN = Path(__file__).parents[1] / "tests" / "samples" / "format-1" / "planning"
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def false_steps(start: Graph) -> Iterator[list[Edge]]:
    """Every step that the map lacks. Two edges between the same places bend, so each is alone."""
    allowed = {(edge.source, edge.target) for edge in start.edges}
    allowed |= {(e.target, e.source) for e in start.edges if not (start.directed or e.directed)}
    steps = [s for s in permutations([v.id for v in start.vertices], 2) if s not in allowed]
    for forward in (True, False):
        yield [Edge(a, b, mark="bad", directed=True) for a, b in steps if (a < b) == forward]


def main() -> int:
    problems = steps = under = 0
    with Viewer(ANY_RUN, 0) as viewer, sync_playwright() as driver:
        threading.Thread(target=viewer.serve_forever, daemon=True).start()
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        page = browser.new_page()
        page.goto(f"{viewer.url}#/nowhere")
        page.wait_for_selector(".empty")
        for example in Planning().generate(0, 1):
            start = example.problem.draw(())
            assert isinstance(start, Graph)
            problems += 1
            for edges in false_steps(start):
                wrong = Graph(start.vertices, [*start.edges, *edges], start.directed)
                steps += len(edges)
                for found in crossings(page, {example.id: [pieces(start), pieces(wrong)]}).values():
                    under += len(found)
                    print(example.id, found)
        viewer.shutdown()
    print(f"{problems} problems, {steps:,} false steps, {under} edges under another place")
    return int(under > 0)


if __name__ == "__main__":
    sys.exit(main())
