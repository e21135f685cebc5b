"""docs/strategies.md has every strategy, with its present graph and options."""

import re
from pathlib import Path

import pytest

from backtrail.search.controller import CONTROLLERS, Controller

PAGE = (Path(__file__).parents[2] / "docs" / "strategies.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"(?ms)^#+ ([^\n]+)\n(.*?)(?=^#|\Z)", PAGE))
SHARED = {
    option
    for cell in re.findall(r"(?m)^\| (`.*?) \|", SECTIONS["Shared options"] + SECTIONS["Judges"])
    for option in re.findall(r"`(\w+)`", cell)
}


def section_of(name):
    grouped = (SECTIONS[title] for title in ("One completion", "Controls"))
    return SECTIONS.get(f"`{name}`") or next(text for text in grouped if f"`{name}`" in text)


@pytest.mark.parametrize("name", CONTROLLERS.modules)
def test_the_page_is_in_step(name):
    kind, section = CONTROLLERS.find(name), section_of(name)
    drawing = kind().graph().compile().get_graph().draw_mermaid(with_styles=False)
    drawings = [] if kind.graph is Controller.graph else [drawing.replace("\t", "    ")]
    assert re.findall(r"(?s)```mermaid\n(.*?)```", section) == drawings
    assert set(re.findall(r"(?m)^- `(\w+)`:", section)) == set(kind.model_fields) - SHARED


def test_every_shared_option_exists():
    kinds = map(CONTROLLERS.find, CONTROLLERS.modules)
    assert SHARED - {option for kind in kinds for option in kind.model_fields} == set()
