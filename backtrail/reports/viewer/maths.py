"""The LaTeX in a text, as MathML for the page to build."""

import html
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any
from xml.etree import ElementTree

from math_core import LatexError, LatexToMathML

Element = list[Any]
"""Its tag, its attributes, and then its children, which are elements or texts."""

_LONGEST, _DEEPEST = 2000, 30
# No formula holds its own opening, which keeps the search linear in a text that repeats one.
_FORMULA = re.compile(
    r"""
    ```.*?(?:```|\Z) | `[^`\n]+` | \\[\\$]                    # Code and escapes are passed over.
    | \$\$(?P<display>(?:[^\\$]|\\.|\$(?!\$))++)\$\$
    | \\\[(?P<bracketed>(?:[^\\]|\\[^][])++)\\\]
    | \\\((?P<inline>(?:[^\\]|\\[^()])++)\\\)
    | (?P<environment>
        \\begin\{(?P<name>(?:align|equation|gather)\*?)\}
        (?:(?!\\(?:begin|end)\{(?:align|equation|gather)).)++\\end\{(?P=name)\}
    )
    # Two prices are no formula. Words after the first, or the signs beside a $, give them away.
    | (?<![\w$])\$(?![\s,.;:)]|\d[^\\$]*?\b[a-z]{3,}\ [a-z]{2})
        (?P<dollars>(?:[^\\$\n]|\\.)++)(?<![\s(=*/])\$(?![\d<(]|\.\d)
    | (?P<boxed>\\boxed\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*+\})*+\})*+\})
    """,
    re.DOTALL | re.VERBOSE,
)
_BLOCKS, _INLINE = ("display", "bracketed", "environment"), ("inline", "dollars", "boxed")
_ENVIRONMENT = re.compile(r"\\begin\{([\w*]+)\}.*?\\end\{\1\}", re.DOTALL)
_ENTITY = re.compile(r"&(?!lt;|gt;|amp;|quot;)\w+;")
_MACROS = {
    **dict.fromkeys(["dotsb", "dotsm"], r"\cdots"),
    **dict.fromkeys(["mbox", "textnormal"], r"\text{#1}"),
    "substack": r"\begin{matrix}#1\end{matrix}",
}
"""Commands that models write and the converter lacks."""
_CONVERTER = LatexToMathML(macros=_MACROS, allow_unreliable_rendering=True, fancy_error=False)


def formulas(texts: Iterable[str]) -> dict[str, Element]:
    """Each formula under its source, delimiters included. One that is not valid is left out."""
    found = {source: _converted(latex, block) for source, latex, block in sources(texts)}
    return {source: element for source, element in found.items() if element}


def sources(texts: Iterable[str]) -> Iterator[tuple[str, str, bool]]:
    """Each formula as it stands, its LaTeX, and whether it has a line of its own."""
    for text in (text for text in texts if "$" in text or "\\" in text):
        for found in _FORMULA.finditer(text):
            for kind in (*_BLOCKS, *_INLINE):
                if found[kind]:
                    yield found[0], found[kind], kind in _BLOCKS


@lru_cache(4096)
def _converted(latex: str, block: bool) -> Element | None:
    if len(latex) > _LONGEST:
        return None
    # As a comment, the % of "50% of x" would hide the rest of the formula.
    latex = re.sub(r"(?<!\\)%", r"\\%", latex)
    # Outside an environment a line break is dropped, and "1 \\ 2" would read as 12.
    if "\\\\" in _ENVIRONMENT.sub("", latex) and "\\substack" not in latex:
        latex = rf"\begin{{gather*}}{latex}\end{{gather*}}"
    latex = re.sub(r"\\tag\{(\w+)\}", r"\\qquad(\1)", latex)
    latex = re.sub(r"(?<=\\\\)\[[\d.]+[a-z]{2}\]", "", latex)  # The room after a line.
    try:
        mathml = _CONVERTER.convert_with_local_state(latex, displaystyle=block)
        xml = _ENTITY.sub(lambda entity: html.unescape(entity[0]), mathml)
        return _listed(ElementTree.fromstring(xml), _DEEPEST)
    except (LatexError, ElementTree.ParseError, ValueError):
        return None


def _listed(element: ElementTree.Element, depth: int) -> Element:
    if not depth:
        raise ValueError("nested too deeply")
    children = [part for child in element for part in (_listed(child, depth - 1), child.tail)]
    return [element.tag, element.attrib, *filter(None, [element.text, *children])]
