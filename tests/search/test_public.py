"""The built-in controllers use nothing that a user's may not."""

import ast
import re
from pathlib import Path

import pytest

import backtrail
from backtrail.search import controllers

FILES = sorted(Path(controllers.__file__).parent.glob("*.py"))
PINNED = (Path(__file__).parents[1] / "samples" / "public.txt").read_text(encoding="utf-8")
BASES = ("Controller", "Solving", "Judging", "Searching", "Stepwise")


def public(*classes):
    return set(re.findall(rf"(?m)^backtrail\.(?:{'|'.join(classes)})(?:\.|: )(\w+)", PINNED))


def private_uses(source):
    inherited = {name for base in BASES for name in dir(getattr(backtrail, base))}
    hidden = {name for name in inherited - public(*BASES) if not name.startswith("__")}
    for node in ast.walk(ast.parse(source)):
        match node:
            case ast.ImportFrom(module="backtrail"):
                yield from (n.name for n in node.names if n.name not in backtrail.__all__)
            case ast.ImportFrom(module=module) if module.startswith("backtrail"):
                yield from [module] * (not module.startswith(controllers.__name__))
            case ast.Import():
                yield from (n.name for n in node.names if n.name.startswith("backtrail."))
            case ast.Attribute(value=ast.Name(id="search" | "practice"), attr=name):
                yield from {name} - public("Search")
            case ast.Attribute(value=ast.Name(id="self"), attr=name) | ast.FunctionDef(name=name):
                yield from {name} & hidden


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_it_uses_only_the_public_api(file):
    assert list(private_uses(file.read_text(encoding="utf-8"))) == []


@pytest.mark.parametrize(
    "source",
    [
        "from backtrail.agents.judge import UNKNOWN",
        "search.agents.style",
        "def agent_options(self): ...",
    ],
)
def test_the_check_sees_a_private_use(source):
    assert list(private_uses(source))
