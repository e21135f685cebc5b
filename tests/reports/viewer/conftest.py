"""A real browser. A test that uses it also fails on a console error or an outside request."""

import shutil
import threading
from functools import cache

import pytest

from backtrail.reports.viewer.bundle import write_bundle
from backtrail.reports.viewer.server import Viewer

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]
FRUGAL = ["--disable-gpu", "--in-process-gpu", "--disable-site-isolation-trials"]
RESET = """async () => {
  location.hash = "#/between-tests";
  const left = () => document.querySelector(".empty")?.textContent.includes("between-tests");
  while (!left()) await new Promise((again) => setTimeout(again, 5));
  for (const storage of [sessionStorage, localStorage]) storage.clear();
  document.documentElement.style.colorScheme = "";
}"""


@pytest.fixture(scope="package")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=20_000)
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*OFFLINE, *FRUGAL])


@pytest.fixture(scope="package")
def tab(browser, served):
    """Tests share it, since a new one costs more than most tests do. It closes before `served`."""
    with browser.new_page() as tab:
        yield tab


@pytest.fixture
def page(tab, view, served, monkeypatch):
    """It leaves the servers of `view` before they end, which would be a console error."""
    errors, requests, homes, goto = [], [], ["data:", served], tab.goto
    listeners = {
        "console": lambda said: said.type in {"error", "warning"} and errors.append(said.text),
        "pageerror": lambda error: errors.append(str(error)),
        "request": lambda request: requests.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)
    monkeypatch.setattr(tab, "goto", lambda url: (homes.append(url.partition("#")[0]), goto(url)))
    tab.set_viewport_size({"width": 1280, "height": 720})
    tab.emulate_media(color_scheme="light")
    yield tab
    tab.unroute_all()
    if tab.url != "about:blank":
        tab.evaluate(RESET)
    if not tab.url.startswith((served, "file:")):
        goto("about:blank")
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    # The browser itself reports a request that a test has dropped.
    assert [error for error in errors if "net::ERR_CONNECTION_RESET" not in error] == []
    assert [url for url in requests if not url.startswith(tuple(homes))] == []


@pytest.fixture(scope="package")
def served(run):
    with Viewer(run.path, 0) as viewer:
        threading.Thread(target=viewer.serve_forever, args=[0.05], daemon=True).start()
        yield viewer.url
        viewer.shutdown()


@pytest.fixture(scope="session")
def export(tmp_path_factory):
    """The address of a run's exported file, which is written once."""

    @cache
    def address(folder):
        out = tmp_path_factory.mktemp("export") / "run.html"
        write_bundle(folder, out)
        return out.as_uri()

    return address


@pytest.fixture
def exported(run, export):
    return export(run.path)


@pytest.fixture(params=["served", "exported"])
def site(request):
    return request.getfixturevalue(request.param)
