import json
import shutil
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import pytest

import backtrail
from backtrail.reports.viewer.server import Viewer
from backtrail.testing import ScriptedServer
from tests.reports import agents, maze
from tests.reports.texts import hidden_texts


@pytest.fixture(scope="session")
def run(tmp_path_factory):
    """Three arms on three mazes. Their code is then deleted, so nothing here can have run it."""
    folder = tmp_path_factory.mktemp("maze")
    plugin = Path(shutil.copy(maze.__file__, folder))
    with ScriptedServer(maze.Player()) as server:
        made = backtrail.run(
            f"{plugin}:Mazes",
            strategies=maze.STRATEGIES,
            model=server.model,
            limit=3,
            out=folder / "run",
            progress=False,
        )
    plugin.unlink()
    return made


@pytest.fixture
def view():
    """Serve a run's folder for the test."""
    with ExitStack() as stack:

        def start(folder):
            viewer = stack.enter_context(Viewer(Path(folder), 0))
            threading.Thread(target=viewer.serve_forever, args=[0.01], daemon=True).start()
            stack.callback(viewer.shutdown)
            return viewer

        yield start


@pytest.fixture
def trajectories(run, cli):
    lines = cli("export", run.path, "--format", "trajectories").stdout.splitlines()
    return {(t["episode"]["arm"], t["episode"]["problem"]): t for t in map(json.loads, lines)}


@pytest.fixture(scope="session")
def hidden(tmp_path_factory):
    # In a thread of its own, since a browser's event loop may be running in this one.
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(hidden_texts, tmp_path_factory.mktemp("texts") / "run").result()


def _towns(folder, strategies, script=agents.script, **settings):
    with ScriptedServer(script) as server:
        options = {"model": server.model, "out": folder.mktemp("towns") / "run", "progress": False}
        return backtrail.run(agents.TOWNS, strategies=strategies, settings=settings, **options)


@pytest.fixture(scope="session")
def acted(tmp_path_factory):
    """An agent that calls a tool twice, and then answers."""
    rated = f"best-of-n:samples=1,judge={agents.RATE},name=rated"
    return _towns(tmp_path_factory, ["react", rated])


@pytest.fixture(scope="session")
def refined(tmp_path_factory):
    return _towns(tmp_path_factory, f"{agents.__file__}:Refine:name=refine", tools=False)


@pytest.fixture(scope="session")
def failed(tmp_path_factory):
    """Its one request is refused."""
    return _towns(tmp_path_factory, "cot", agents.refuses, tools=False)
