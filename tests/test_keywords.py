"""An editor is shown exactly the keywords that each function takes."""

import inspect
from typing import get_args, get_type_hints

import pytest

import backtrail
from backtrail.experiments.plan.spec import Experiment
from backtrail.experiments.reopening import CHANGEABLE


def unpacked(function):
    """The TypedDict behind its `**`."""
    *_, rest = inspect.signature(function).parameters.values()
    return get_args(rest.annotation)[0]


def keys(function):
    return set(get_type_hints(unpacked(function)))


@pytest.mark.parametrize("function", [backtrail.arun, backtrail.adry_run, backtrail.ascore])
def test_the_keywords_are_the_keys_of_an_experiment(function):
    assert keys(function) == set(Experiment.model_fields)


def test_resume_takes_the_objects_and_what_may_change():
    assert keys(backtrail.aresume) == keys(backtrail.areplay) | set(CHANGEABLE)


@pytest.mark.parametrize("name", ["run", "dry_run", "resume", "replay", "regrade", "score", "fork"])
def test_a_plain_function_has_the_keywords_of_its_async_form(name):
    plain, twin = getattr(backtrail, name), getattr(backtrail, f"a{name}")
    named = [p for p in inspect.signature(twin).parameters.values() if p.kind is p.KEYWORD_ONLY]

    assert keys(plain) == keys(twin) | {p.name for p in named}
    assert unpacked(plain).__required_keys__ == {p.name for p in named if p.default is p.empty}
