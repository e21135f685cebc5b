"""Take the viewer's screenshots from a run of the demo.

    python docs/screenshots.py RUN

It needs Playwright, and chromium on PATH. It writes docs/images/viewer*.png.
"""

import shutil
import sys
import threading
from pathlib import Path
from urllib.parse import urlencode

from playwright.sync_api import sync_playwright

from backtrail import Run
from backtrail.reports.viewer.server import Viewer

IMAGES = Path(__file__).parent / "images"
SEARCH, RIVAL = "tot", "greedy"
NODES = 25
"""About as many as fill the picture."""
OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


def views(run: Run) -> dict[str, tuple[str, str]]:
    """For each image, its address and theme. The problem is one that backtracking won."""
    lost = {episode.problem for episode in run.episodes(RIVAL) if episode.outcome != "correct"}
    won = [e for e in run.episodes(SEARCH) if e.outcome == "correct" and e.problem in lost]
    episode = min(won, key=lambda e: (-len(e.moves), abs(len(run.trace(e).nodes) - NODES)))
    trace = run.trace(episode)
    # A rejected answer shows more than the right one does: a constraint that fails.
    rejected = [node for node in trace.nodes if node.complete and node.verdict == "broken"]
    node = max(rejected, key=lambda node: node.score or 0, default=trace.nodes[trace.chosen])
    one = {"problem": episode.problem, "arm": SEARCH, "node": node.id}
    two = {"problem": episode.problem, "a": SEARCH, "b": RIVAL}
    return {
        "viewer": (f"#/episode?{urlencode(one)}", "light"),
        "viewer-comparison": ("#/", "light"),
        "viewer-pair": (f"#/pair?{urlencode(two)}", "dark"),
    }


def main(run: Run) -> None:
    with Viewer(run.path, 0) as viewer, sync_playwright() as driver:
        threading.Thread(target=viewer.serve_forever, daemon=True).start()
        browser = driver.chromium.launch(executable_path=shutil.which("chromium"), args=OFFLINE)
        for name, (address, theme) in views(run).items():
            page = browser.new_page(
                viewport={"width": 1440, "height": 980},
                device_scale_factor=1.5,
                color_scheme="dark" if theme == "dark" else "light",
            )
            page.goto(viewer.url + address)
            page.wait_for_selector(".late figure, .turn")
            page.screenshot(path=IMAGES / f"{name}.png")
            print(IMAGES / f"{name}.png", address)
        viewer.shutdown()


if __name__ == "__main__":
    main(Run(sys.argv[1]))
