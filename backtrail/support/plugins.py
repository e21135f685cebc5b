"""Find a controller, environment or function by name: ours, an entry point, or `file.py:name`."""

import importlib
import importlib.metadata
import re
import sys
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, Generic, TypeVar

from backtrail.support.errors import InputError, unknown
from backtrail.support.seeds import digest

T = TypeVar("T")
IN_OPTION = re.compile(r"(?<=[=|])[^,|=]+?\.py(?=:\w)")
"""The file in an option's value, as in `judge=checks.py:judge`."""
WITH_OPTIONS = re.compile(r"\s*[\w-]+:[\w-]+\s*=")
"""The start of a strategy that is named, and so is no file, though its options may have one."""


@dataclass(frozen=True)
class Catalogue(Generic[T]):
    """The subclasses of `base` that a user can name."""

    kind: str
    base: type[T]
    modules: Mapping[str, str]
    """For each built-in name, the module that defines its class."""
    group: str
    """The entry-point group through which other packages add theirs."""

    def names(self) -> list[str]:
        return sorted({*self.modules, *importlib.metadata.entry_points(group=self.group).names})

    def find(self, name: str) -> type[T]:
        if name in self.modules:
            module = importlib.import_module(self.modules[name])
            defined: list[type[T]] = list(vars(module).values())
            return next(
                value
                for value in defined
                if self._fits(value) and value.__module__ == module.__name__
            )
        found: type[T] = from_file(name) if ".py:" in name else self._from_entry_point(name)
        if not self._fits(found):
            raise InputError(f"{name} is not a subclass of backtrail.{self.base.__name__}.")
        if missing := sorted(getattr(found, "__abstractmethods__", ())):
            raise InputError(f"{name} must define {', '.join(missing)}.")
        return found

    def name_of(self, kind: type[T]) -> str:
        """The name that users give a built-in class, or the class name of any other."""
        return next((n for n, m in self.modules.items() if m == kind.__module__), kind.__name__)

    def _fits(self, value: object) -> bool:
        return isinstance(value, type) and issubclass(value, self.base)

    def _from_entry_point(self, name: str) -> Any:
        return from_entry_point(self.group, name, self.kind, self.modules)


def from_entry_point(group: str, name: str, kind: str, built_in: Iterable[str]) -> Any:
    entries = importlib.metadata.entry_points(group=group)
    for entry in entries.select(name=name):
        try:
            return entry.load()
        except Exception as error:
            raise _unloadable(f"{name} ({entry.value})", error) from error
    raise unknown(kind, name, {*built_in, *entries.names})


def files_in(text: str) -> list[str]:
    """The files of code that an environment, a setting or a strategy with its options names."""
    head, found, options = ("", "", text) if WITH_OPTIONS.match(text) else text.partition(".py:")
    return [f"{head}.py"] * bool(found) + [file.strip() for file in IN_OPTION.findall(options)]


def source_hash(module: str) -> str:
    """That of the file from which a plug-in's module was run. Empty for any other module."""
    return str(getattr(sys.modules.get(module), "__source_hash__", ""))


def from_file(reference: str) -> Any:
    """The object that `file.py:name` refers to."""
    file, _, name = reference.rpartition(":")
    if not file.endswith(".py"):
        raise InputError(f"Expected FILE.py:NAME, but found {reference!r}.")
    module = _import_file(Path(file).expanduser())
    if not hasattr(module, name):
        own = [k for k, v in vars(module).items() if getattr(v, "__module__", 0) == module.__name__]
        raise InputError(f"{file}: {unknown('name', name, own)}")
    return getattr(module, name)


def _unloadable(name: str, error: Exception) -> InputError:
    return InputError(f"{name} cannot be loaded: {type(error).__name__}: {error}")


def _import_file(path: Path) -> ModuleType:
    if not path.is_file():
        raise InputError(f"{path}: no such file.")
    source = path.read_bytes()
    # Named by content, so that a notebook picks up an edited file.
    name = f"backtrail_plugin_{digest(path.resolve(), source)}"
    if name not in sys.modules:
        module = sys.modules[name] = ModuleType(name)
        module.__file__ = str(path.resolve())
        vars(module)["__source_hash__"] = digest(source)
        try:
            exec(compile(source, module.__file__, "exec"), vars(module))
        except Exception as error:
            del sys.modules[name]
            raise _unloadable(str(path), error) from error
    return sys.modules[name]
