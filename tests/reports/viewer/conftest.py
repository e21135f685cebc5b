"""A real browser. A test that uses it also fails on a console error or an outside request."""

import shutil
from functools import cache

import pytest

from backtrail.reports.viewer.bundle import write_bundle

OFFLINE = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    playwright.expect.set_options(timeout=20_000)
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("there is no chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium, args=[*OFFLINE, "--disable-gpu"])


@pytest.fixture
def page(browser, view):
    """It closes before `view`, whose end would otherwise be a console error."""
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    errors, requests = [], []
    page.on("console", lambda said: said.type in {"error", "warning"} and errors.append(said.text))
    page.on("pageerror", lambda error: errors.append(str(error)))
    page.on("request", lambda request: requests.append(request.url))
    yield page
    home = page.url.partition("#")[0]
    page.close()
    # The browser itself reports a request that a test has dropped.
    assert [error for error in errors if "net::ERR_CONNECTION_RESET" not in error] == []
    assert [url for url in requests if not url.startswith((home, "data:"))] == []


@pytest.fixture
def served(run, view):
    return view(run.path).url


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
