"""Keep text from users and models as text, wherever it is written."""

import re

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def for_terminal(text: str) -> str:
    """Escape control characters, so that the text cannot move the cursor or set a colour."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def for_spreadsheet(value: object) -> object:
    """Put a quote before text that a spreadsheet would run as a formula."""
    risky = isinstance(value, str) and value.lstrip(" ").startswith(tuple("=+-@\t\r\n"))
    return f"'{value}" if risky else value


def well_formed(text: str) -> str:
    """Replace lone surrogates, which JSON can carry but UTF-8 cannot."""
    return text if text.isascii() else text.encode(errors="replace").decode()
