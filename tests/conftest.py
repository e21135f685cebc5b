import gc
import os
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from backtrail.testing import ScriptedServer

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.hookimpl(wrapper=True)
def pytest_collection():
    """The imports make millions of objects that last, and scanning them would free nothing."""
    gc.disable()
    try:
        return (yield)
    finally:
        gc.freeze()
        gc.enable()


@pytest.fixture(autouse=True)
def isolated(tmp_path, monkeypatch):
    """Each test works in its own folder, with no key, proxy or telemetry."""
    monkeypatch.chdir(tmp_path)
    for name in list(os.environ):
        provider = name.startswith(("OPENAI_", "ANTHROPIC_", "OLLAMA_", "LANGSMITH_", "OTEL_"))
        if provider or name.upper().endswith("_PROXY") or name == "BACKTRAIL_RUNS":
            monkeypatch.delenv(name)
    monkeypatch.setenv("BACKTRAIL_CACHE", str(tmp_path / "cache"))
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.setenv("HF_HUB_DISABLE_TELEMETRY", "1")


@pytest.fixture
def serve():
    """Start a scripted server that lasts for the test."""
    with ExitStack() as servers:
        yield lambda script: servers.enter_context(ScriptedServer(script))


@pytest.fixture
def collects():
    """Free a provider's client now. Freed during a later run, it can stall a new connection.

    The collector closes the client's sockets, and the client then has the loop stop reading
    their descriptors, which by then may be those of other sockets.
    """
    yield
    gc.collect()


@pytest.fixture(scope="session")
def data():
    """The folder of published data."""
    folder = os.environ.get("BACKTRAIL_TEST_DATA")
    if not folder or not Path(folder).is_dir():
        pytest.skip("BACKTRAIL_TEST_DATA does not name the folder of published data")
    return Path(folder)


@pytest.fixture
def cli(capsys, monkeypatch):
    """Run the command line in this process, which is quicker than starting Python again."""
    from backtrail.cli.main import main

    def run(*arguments):
        capsys.readouterr()
        monkeypatch.setattr(sys, "argv", ["backtrail", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return subprocess.CompletedProcess(arguments, ended.value.code or 0, *capsys.readouterr())

    return run


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    report = yield
    if report.skipped and os.environ.get("CI") and not hasattr(report, "wasxfail"):
        report.outcome, report.longrepr = "failed", f"In CI a skip is a failure: {report.longrepr}"
    return report
