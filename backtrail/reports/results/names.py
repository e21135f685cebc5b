"""An arm's settings, and the parts of its name that state them."""

import re
from collections.abc import Mapping

from backtrail.records import Arm

_MARK = re.compile(r" \[([^][]*)\]")


def settings_of(arm: Arm) -> dict[str, str]:
    """An arm's settings as text. The model and sampling are the solver's, else the proposer's."""
    writer = next((role for role in ("solver", "proposer", *arm.models) if role in arm.models), "")
    model = {"model": arm.models[writer]} if writer else {}
    values = {"strategy": arm.strategy, **arm.options, **arm.budget, **arm.settings, **model}
    values |= arm.sampling.get(writer, {})
    if arm.budget:
        values["budget"] = ",".join(f"{key}={_text(value)}" for key, value in arm.budget.items())
    return {key: _text(value) for key, value in values.items() if value is not None}


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return str(value).lower() if isinstance(value, bool) else str(value)


def name_without(name: str, settings: Mapping[str, str]) -> str:
    """An arm's name with these settings removed: `tot:k=3,b=2` without `k` is `tot:b=2`."""
    for key, value in settings.items():
        if key == "model":
            short = re.escape(value.partition(":")[2] or value)
            tail = re.escape(re.split("[/:]", value)[-1])
            name = re.sub(
                rf"(?<=\[)(@[^],]*|{re.escape(value)}|{short}|{tail})(,|(?=\]))", "", name, count=1
            )
        else:
            keys = "calls|tokens|usd" if key == "budget" else re.escape(key)
            name = re.sub(rf"(?<=[\[:,])({keys})=[^],\s]*,?", "", name)
    return re.sub(r" \[\]|[:,](?=\]| \[|$)", "", name)


def is_named(arm: Arm, name: str, where: Mapping[str, str]) -> bool:
    """Whether `name` is the arm's, perhaps without its model, sampling or settings in `where`."""
    own = settings_of(arm)
    model = {key: own[key] for key in own.keys() & {"model"}}
    sampling = {key: "" for role in arm.sampling.values() for key in role}
    unmarked = _MARK.sub(lambda m: m[0] if "=" in m[1] else "", arm.name)
    marks = "".join(mark[0] for mark in _MARK.finditer(arm.name))
    label = arm.name.removesuffix(marks)
    names = {
        arm.name,
        unmarked,
        *(label + name_without(marks, out) for out in (model, model | sampling)),
    }
    return name in names or name in {name_without(each, where) for each in names}
