"""The page and a run's data as one HTML file, which opens without a server."""

import base64
import hashlib
import itertools
import json
import re
from collections.abc import Collection
from pathlib import Path
from typing import TextIO

from backtrail.journal.scan import JournalScan
from backtrail.records import Episode
from backtrail.reports.traces.trajectories import strict_json
from backtrail.reports.viewer import content
from backtrail.reports.viewer.comparison import Comparison
from backtrail.reports.viewer.shelves import Shelf, write_block
from backtrail.support.errors import InputError, unknown

_LINKED = re.compile(r'\s*<(?:link rel="stylesheet"|script type="module")[^\n]*')


def write_bundle(folder: Path, out: Path, problems: Collection[str] = ()) -> None:
    """With `problems`, only those have their trees and calls in the file."""
    if out.suffix.lower() not in {".html", ".htm"}:
        raise InputError(f"{out} must end in .html.")
    draft = out.with_name(f"{out.name}.draft")
    with JournalScan(folder) as journal:
        episodes = list(journal.episodes())
        known = dict.fromkeys(episode.problem for episode in episodes)
        for problem in problems:
            if problem not in known:
                raise unknown("problem", problem, known)
        before, _, after = _shell().rpartition("</body>")
        try:
            with draft.open("w", encoding="utf-8", newline="\n") as file:
                file.write(before)
                _write_run(file, journal, episodes, set(problems))
                file.write(f"</body>{after}")
            draft.replace(out)
        except OSError as error:
            raise InputError(f"{out} cannot be written: {error.strerror}.") from None
        finally:
            draft.unlink(missing_ok=True)


def _write_run(
    file: TextIO, journal: JournalScan, episodes: list[Episode], problems: set[str]
) -> None:
    comparison = Comparison(journal.folder)
    for number, metric in enumerate(comparison.metrics):
        write_block(file, f"comparison-{number}", strict_json(comparison.report(metric)))
        write_block(file, f"figures-{number}", strict_json(comparison.figures(metric)))
    write_block(file, "index", strict_json(content.index(journal, problems)))
    traces = _Traces(file, journal)
    kept = [traces.add(e) for e in episodes if not problems or e.problem in problems]
    write_block(file, "episodes", strict_json(kept))
    run = {
        "overview": content.overview(journal) | {"partial": len(kept) < len(episodes)},
        "metrics": comparison.metrics,
        "shelves": {name: shelf.flush() for name, shelf in traces.shelves.items()},
    }
    write_block(file, "run", strict_json(run))


class _Traces:
    """Writes trees, calls and the pieces of prompts, each once, and refers to them by number."""

    def __init__(self, file: TextIO, journal: JournalScan) -> None:
        self.shelves = {name: Shelf(file, name) for name in ("trees", "calls", "pieces")}
        self._journal = journal
        self._calls: dict[str, int] = {}
        self._pieces: dict[str | None, int] = {}

    def add(self, episode: Episode) -> dict[str, object]:
        """Returns where the episode's parts are."""
        tree = content.tree(self._journal, episode)
        return {
            "arm": episode.arm,
            "problem": episode.problem,
            "repeat": episode.repeat,
            "tree": self.shelves["trees"].add(tree),
            "task": self._text(tree["task"]),
            "calls": [self._call(use["key"]) for use in tree["calls"]],
            "observations": [node.observation for node in tree["nodes"] if node.observation],
        }

    def _call(self, key: str) -> int:
        if key not in self._calls:
            call = content.call(self._journal, key)
            for turn in call["request"]["messages"]:
                turn["content"] = self._text(turn["content"])
            self._calls[key] = self.shelves["calls"].add(call)
        return self._calls[key]

    def _text(self, name: str) -> int:
        """The number of its last piece. Each piece has the number of the one before it."""
        missing = itertools.takewhile(lambda n: n not in self._pieces, self._journal.chain(name))
        for new in reversed(list(missing)):
            before, piece = self._journal.piece(new)
            self._pieces[new] = self.shelves["pieces"].add([self._pieces.get(before), piece])
        return self._pieces[name]


def _shell() -> str:
    """The page, with its style sheets inside it and its modules in an import map."""
    page = _read("index.html")
    style = "".join(map(_read, re.findall(r'href="(\w+\.css)"', page)))
    modules = {}
    for file in sorted(content.PAGE.glob("*.js")):
        # A data: module has no address for `./` to be relative to.
        source = _read(file.name).replace('from "./', 'from "')
        modules[file.name] = f"data:text/javascript;base64,{_base64(source.encode())}"
    imports, start = json.dumps({"imports": modules}), 'import "main.js";'
    policy = (
        f"default-src 'none'; script-src data: {_hash(imports)} {_hash(start)}; "
        f"style-src {_hash(style)}; img-src data:; base-uri 'none'; form-action 'none'"
    )
    head = (
        f'<meta http-equiv="Content-Security-Policy" content="{policy}">\n<style>{style}</style>\n'
        f'<script type="importmap">{imports}</script>\n<script type="module">{start}</script>\n'
    )
    return _LINKED.sub("", page).replace("</head>", f"{head}</head>")


def _read(name: str) -> str:
    return (content.PAGE / name).read_text(encoding="utf-8")


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()


def _hash(text: str) -> str:
    return f"'sha256-{_base64(hashlib.sha256(text.encode()).digest())}'"
