"""A hash of a function or a class, with all of the user's own code and constants that it uses."""

import dis
import inspect
import re
import sys
import sysconfig
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property, lru_cache, partial
from types import CodeType, FunctionType, MethodType, ModuleType
from typing import Any

from backtrail.support.plugins import source_hash
from backtrail.support.seeds import digest

_STANDARD = sysconfig.get_path("stdlib")
_INSTALLED = re.compile(r"[/\\](site|dist)-packages[/\\]")
_STORES = {"STORE_GLOBAL", "STORE_DEREF", "STORE_ATTR"}


def code_hash(code: object) -> str:
    """It leaves out what may change while the code runs, or a resume would look like a change.

    That is any list, dictionary or client, and any variable that the code itself assigns to.
    """
    owner = _owner(code) if inspect.ismethod(code) else code
    # Our own classes have none, so that a later release still finds a stored run's tool calls.
    ours = isinstance(owner, type) and owner.__module__.startswith("backtrail.")
    return "" if ours else _remembered(_Identity(owner))


def forget_hashes() -> None:
    """Call it before a run, since a notebook may have redefined what a function uses."""
    _remembered.cache_clear()


class _Identity:
    """Lets a cache hold what has no hash."""

    def __init__(self, value: object) -> None:
        self.value = value

    def __hash__(self) -> int:
        return id(self.value)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Identity) and other.value is self.value


@lru_cache(maxsize=256)
def _remembered(code: _Identity) -> str:
    walk = _Walk()
    walk.visit("", code.value, top=True)
    return digest(walk.code, [each for each in walk.constants if each[0] not in walk.assigned])


def _owner(method: MethodType) -> object:
    """A problem or a key holds its data and what it has worked out, so only its class counts."""
    kind = type(method.__self__)
    ours = any(base.__module__.startswith("backtrail.") for base in kind.__mro__)
    return kind if ours else method.__self__


def is_users(definition: object) -> bool:
    """Whether a module, class or function is from no installed package."""
    is_module = isinstance(definition, ModuleType)
    name = str(getattr(definition, "__name__" if is_module else "__module__", ""))
    package = name.partition(".")[0]
    file = getattr(sys.modules.get(name), "__file__", None) or ""
    standard = package in sys.stdlib_module_names and (not file or file.startswith(_STANDARD))
    return not (package == "backtrail" or standard or _INSTALLED.search(file))


class _Walk:
    def __init__(self) -> None:
        self.code: list[object] = []
        self.constants: list[tuple[str, object]] = []
        self.assigned: set[str] = set()
        self._seen: dict[int, object] = {}

    def visit(self, name: str, value: Any, *, top: bool = False) -> None:
        if (constant := _constant(value)) is not None:
            self.constants.append((name, constant))
        elif id(value) not in self._seen:
            self._seen[id(value)] = value
            for part in self._parts(value, top):
                self.visit(*part)

    def _parts(self, value: Any, top: bool) -> Iterator[tuple[str, Any]]:
        if isinstance(value, partial):
            self.visit("", value.func, top=top)
            yield from [*(("", each) for each in value.args), *value.keywords.items()]
        elif inspect.ismethod(value):
            self.visit("", _owner(value), top=top)
        elif isinstance(value, property | cached_property | staticmethod | classmethod):
            yield from (("", getattr(value, at, None)) for at in ("fget", "func", "__func__"))
        elif isinstance(value, FunctionType):
            yield from self._function(value) if top or is_users(value) else ()
        elif isinstance(value, type):
            yield from self._class(value) if top or is_users(value) else ()
        elif isinstance(value, tuple):
            yield from (("", each) for each in value)
        elif not isinstance(value, ModuleType):
            self.visit("", type(value), top=top and is_users(type(value)))
            own = getattr(value, "__dict__", {})
            # What a cache or a LangChain tool wraps.
            for at in filter(own.get, ("__wrapped__", "func", "coroutine")):
                self.visit("", own[at], top=top)
            if top and is_users(type(value)):
                yield from (each for each in own.items() if not hasattr(type(value), each[0]))
            elif top:
                self.code.append(getattr(value, "__qualname__", type(value).__name__))

    def _class(self, kind: type) -> Iterator[tuple[str, Any]]:
        source = source_hash(kind.__module__)
        self.code.append((kind.__qualname__, source))
        yield from (("", base) for base in kind.__bases__)
        for name, member in vars(kind).items():
            is_code = callable(member) or hasattr(member, "__get__")
            if is_code or not (source or name.startswith("__")):
                yield name, member

    def _function(self, function: FunctionType) -> Iterator[tuple[str, Any]]:
        code, source = function.__code__, source_hash(function.__module__)
        compiled, variables, names, assigned = _read(code)
        # Bytecode, since a notebook's or a worker's function has no source to read.
        self.code.append((function.__qualname__, source or compiled))
        self.assigned.update(() if code.co_name in {"__init__", "__post_init__"} else assigned)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # The cell is empty.
                yield name, cell.cell_contents
        given = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
        space = {name: function.__globals__.get(name) for name in variables}
        used = [*(("", each) for each in given), *_named(names, space, set())]
        # A plug-in's own constants are in its source, and may hold the path that it has today.
        yield from (each for each in used if not (source and _is_own_constant(each, function)))


def _is_own_constant(named: tuple[str, Any], function: FunctionType) -> bool:
    name, value = named
    return _constant(value) is not None and (not name or name in function.__globals__)


def _named(
    names: tuple[str, ...], space: dict[str, Any], seen: set[str]
) -> Iterator[tuple[str, Any]]:
    """What the names stand for in a namespace, and in the user's modules that it has."""
    for name in (name for name in names if name in space and not name.startswith("__")):
        if not isinstance(value := space[name], ModuleType):
            yield name, value
        elif value.__name__ not in seen and is_users(value):
            yield from _named(names, vars(value), seen | {value.__name__})


@lru_cache(maxsize=1024)
def _read(code: CodeType) -> tuple[str, frozenset[str], tuple[str, ...], frozenset[str]]:
    """The code's hash, its global variables, all its names, and what it assigns to outside."""
    steps = list(dis.get_instructions(code))
    variables = {step.argval for step in steps if step.opname == "LOAD_GLOBAL"}
    assigned = {step.argval for step in steps if step.opname in _STORES} - {*code.co_cellvars}
    names, parts = [*code.co_names], [code.co_code.hex(), code.co_names, code.co_varnames]
    for each in code.co_consts:
        if isinstance(each, CodeType):
            inner, more_variables, more_names, more_assigned = _read(each)
            variables, assigned = variables | more_variables, assigned | more_assigned
            names += more_names
            parts.append(inner)
        else:
            parts.append(digest(_constant(each)))
    return digest(parts), frozenset(variables), tuple(dict.fromkeys(names)), frozenset(assigned)


def _constant(value: object) -> object:
    """A form that is the same in every process, or None if the value is no constant."""
    if value is None or type(value) in {bool, int, float, complex, str, bytes}:
        return repr(value)
    if isinstance(value, re.Pattern):
        return repr(value.pattern), value.flags
    if isinstance(value, tuple | frozenset):
        parts = list(map(_constant, value))
        return (
            None
            if None in parts
            else parts
            if isinstance(value, tuple)
            else sorted(map(str, parts))
        )
    return None
