"""Options written as `key=value,key=value`, and their validation."""

import re
from collections.abc import Mapping
from typing import Any, TypeVar

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic.fields import FieldInfo

from backtrail.support.errors import InputError, unknown

NEXT_OPTION = re.compile(r",(?=\s*[A-Za-z_][\w.-]*\s*=)")


class Options(BaseModel):
    """A class whose fields are a user's options. A field's docstring is its help.

    A field with `repr=False` is for our own use, such as holding an older edition's behaviour.
    """

    model_config = ConfigDict(
        extra="forbid", frozen=True, use_attribute_docstrings=True, allow_inf_nan=False
    )


M = TypeVar("M", bound=BaseModel)


def public_fields(kind: type[BaseModel]) -> dict[str, FieldInfo]:
    return {name: field for name, field in kind.model_fields.items() if field.repr}


def read_options(text: str, what: str) -> dict[str, str]:
    """Read `a=1,b=2`. A comma that no `key=` follows belongs to the value."""
    options: dict[str, str] = {}
    for item in NEXT_OPTION.split(text.rstrip(", ")) if text.strip() else ():
        key, equals, value = item.partition("=")
        key = key.strip().replace("-", "_")
        if not equals or not key:
            raise InputError(f"{what}: expected KEY=VALUE, but found {item!r}.")
        if key in options:
            raise InputError(f"{what}: {key!r} is given twice.")
        options[key] = value.strip()
    return options


def write_options(options: Mapping[str, object]) -> str:
    return ",".join(f"{key}={_written(value)}" for key, value in options.items())


def _written(value: object) -> str:
    return str(value).lower() if value is None or isinstance(value, bool) else str(value)


def validated(kind: type[M], values: Mapping[str, Any], what: str) -> M:
    """Build `kind` from a user's values, or say in one line what is wrong with them."""
    values = {key: _none_if_allowed(kind, key, value) for key, value in values.items()}
    try:
        return kind.model_validate(values)
    except ValidationError as error:
        first = error.errors()[0]
    where = ".".join(str(part) for part in first["loc"])
    if first["type"] == "extra_forbidden" and len(first["loc"]) == 1:
        raise InputError(f"{what}: {unknown('option', where, public_fields(kind))}")
    if first["type"] == "missing":
        raise InputError(f"{what}: {where} is missing.")
    subject = f"{where}={first['input']!r:.80}: " if where else ""
    raise InputError(f"{what}: {subject}{first['msg'].removeprefix('Value error, ').rstrip('.')}.")


def _none_if_allowed(kind: type[BaseModel], key: str, value: Any) -> Any:
    """Read the word `none` as None for an optional number, since TOML and flags have no null."""
    field = kind.model_fields.get(key)
    allowed = set(getattr(field.annotation, "__args__", ())) if field else set()
    return None if value == "none" and type(None) in allowed and allowed & {int, float} else value
