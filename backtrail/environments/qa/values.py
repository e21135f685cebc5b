"""What one cell of a file of questions may hold: a text, a list, a chat, or a gap."""

import ast
import json
import re
import warnings
from contextlib import suppress
from typing import Any

from backtrail.support.tables import Row

_QUOTED = re.compile(r"""\s*+("(?:[^"\\\n]|\\.)*+"|'(?:[^'\\\n]|\\.)*+')\s*+,?""")
_FAULT = re.compile(
    r"nan|NaN|<NA>|Err:\d+|#{3,}|#N/[AD]|#NV|#[A-ZÄÖÜ¡¿]{3,12}(?:/0)?[!?]|#GETTING_DATA"
)
_MAX_LIST_CELL = 100_000
_SPEAKERS = {"human": "user", "gpt": "assistant", "model": "assistant", "developer": "system"}


def text_of(row: Row, value: Any) -> str:
    if isinstance(value, list | dict | bytes):
        raise row.error(f"expected text or a number, but found {value!r:.60}")
    return str(value).strip()


def is_fault(value: Any) -> bool:
    """Whether it is what a data frame or a spreadsheet writes where it has no value."""
    return isinstance(value, (str, float)) and _FAULT.fullmatch(str(value)) is not None


def listed(value: Any) -> list[Any]:
    """A list, also from a cell of quoted texts in brackets, as JSON, pandas or NumPy write."""
    if isinstance(value, str) and value[:1] + value[-1:] == "[]" and len(value) < _MAX_LIST_CELL:
        texts, position = [], 1
        while found := _QUOTED.match(value, position):
            texts.append(found[1])
            position = found.end()
        if texts and value[position:].strip() == "]":
            with suppress(ValueError, SyntaxError):
                return [_literal(text) for text in texts]
    return [v for v in (value if isinstance(value, list) else [value]) if v is not None]


def _literal(text: str) -> Any:
    try:
        return json.loads(text)
    except ValueError:
        with warnings.catch_warnings(action="ignore"):
            return ast.literal_eval(text)


def prompt_of(row: Row, value: Any) -> tuple[str, str | None]:
    """A question's text. If it is a chat that ends with a reply, also that, which is not shown."""
    if isinstance(value, str) and re.match(r"""\[\s*\{["'](role|content|from)["']""", value):
        with suppress(ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            value = _literal(value)
    if not (isinstance(value, list) and value and all(isinstance(m, dict) for m in value)):
        return text_of(row, value), None
    turns = [_turn(row, message) for message in value]
    reply = turns.pop()[1] if turns[-1][0] == "assistant" else None
    if any(role == "assistant" for role, _ in turns):
        return "\n\n".join(f"{role.title()}: {text}" for role, text in turns), reply
    return "\n\n".join(text for _, text in turns if text), reply


def _turn(row: Row, message: dict[str, Any]) -> tuple[str, str]:
    role = message.get("role", message.get("from"))
    content = message.get("content", message.get("value"))
    parts = content if isinstance(content, list) else [content]
    parts = [part.get("text") if isinstance(part, dict) else part for part in parts]
    if not isinstance(role, str) or not parts or None in parts:
        raise row.error(f"a message needs a role and text, but found {message!r:.60}")
    return _SPEAKERS.get(role.lower(), role.lower()), "\n".join(text_of(row, p) for p in parts)
