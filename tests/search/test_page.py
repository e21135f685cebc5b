"""The manual and `backtrail list` are in step with the code."""

import re
import runpy
from pathlib import Path

import pytest

from backtrail.environments.base import ENVIRONMENTS
from backtrail.search.controller import CONTROLLERS
from backtrail.support.options import public_fields

DOCS = Path(__file__).parents[2] / "docs"
KINDS = {n: each.find(n) for each in (CONTROLLERS, ENVIRONMENTS) for n in each.modules}


def test_the_reference_is_current():
    """If it is not, run: python docs/reference.py"""
    written = runpy.run_path(str(DOCS / "reference.py"))["page"]()
    assert (DOCS / "reference.md").read_text(encoding="utf-8") == written


def test_the_graph_in_the_manual_is_the_controllers():
    drawing = KINDS["tot"]().graph().compile().get_graph().draw_mermaid(with_styles=False)
    page = (DOCS / "strategies.md").read_text(encoding="utf-8")
    assert re.findall(r"(?s)```mermaid\n(.*?)```", page) == [drawing.replace("\t", "    ")]


@pytest.mark.parametrize("name", KINDS)
def test_list_explains_every_option_since_the_manual_leaves_that_to_it(name, cli):
    fields, said = public_fields(KINDS[name]), cli("list", name).stdout
    assert [option for option, field in fields.items() if not field.description] == []
    assert set(re.findall(r"(?m)^ (\w+)=", said)) == set(fields)
    assert all(control in said for control in getattr(KINDS[name], "controls", ()))
