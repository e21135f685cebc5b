"""The user's own code in an experiment, and the hashes by which a change to it is noticed."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from backtrail.agents.tools import is_tool
from backtrail.support.code_hashes import code_hash
from backtrail.support.files import content_hash
from backtrail.support.functions import name_of
from backtrail.support.plugins import files_in, from_file
from backtrail.support.seeds import digest


def functions_of(owner: BaseModel) -> dict[str, list[Any]]:
    """The fields of a controller or an environment that hold code."""
    found = {}
    for name, value in owner:
        if isinstance(value, str) and files_in(value) == [value.rpartition(":")[0]]:
            value = from_file(value)
        values = list(value) if isinstance(value, list | tuple) else [value]
        if values and all(map(is_tool, values)):
            found[name] = values
    return found


def code_hashes(files: Sequence[Path], owners: Iterable[BaseModel]) -> dict[str, str]:
    """Of each file, and of each class and function with all of the user's code that it uses."""
    hashes: dict[str, set[str]] = defaultdict(set)
    for file in files:
        hashes[file.name].add(content_hash(file))
    for owner in {id(owner): owner for owner in owners}.values():
        if own := code_hash(type(owner)):
            hashes[type(owner).__name__].add(own)
        for field, functions in functions_of(owner).items():
            for function in functions:
                hashes[f"{field}={name_of(function)}"].add(code_hash(function))
    return {
        name: min(found) if len(found) == 1 else digest(sorted(found))
        for name, found in hashes.items()
    }
