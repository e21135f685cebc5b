"""A document as a LaTeX fragment. It needs the packages booktabs and graphicx."""

import re
from collections.abc import Iterable, Iterator

from backtrail.reports.formats.blocks import Block, Heading, Paragraph, Table
from backtrail.support.safe import for_terminal

_ESCAPES = str.maketrans(
    {
        **{character: f"\\{character}" for character in "&%$#_{}"},
        # After the end of a row, a bracket or a star would be read as its argument.
        **{character: f"{{{character}}}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "–": "--",
        "−": "$-$",
        "≤": r"$\leq$",
        "×": r"$\times$",
        "·": r"$\cdot$",
        "…": r"\dots{}",
    }
)
_SHRINK = r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{"
_INTERVAL = re.compile(r"([−\d.]+%?) (\([−\d.]+(?:–| to )[−\d.]+\))")
_WIDE = 60
"""Characters. A wider table is shrunk to the line, if it has to be."""
_ROWS = 40
"""A longer table is split, since a tabular cannot cross a page."""


def write(blocks: Iterable[Block]) -> str:
    parts = [r"% Needs \usepackage{booktabs,graphicx}"]
    for block in blocks:
        if isinstance(block, Heading):
            parts.append(rf"\{'sub' * block.level}section*{{{_text(block.text)}}}")
        elif isinstance(block, Paragraph):
            parts.append(rf"\noindent{{\footnotesize\raggedright {_text(block.text)}\par}}")
        elif isinstance(block, Table):
            table = block.numbered().without_bars()
            for start in range(0, len(table.rows), _ROWS):
                parts.append("\n".join(_table(Table(table.columns, table.rows[start:][:_ROWS]))))
    return "\n\n".join(parts) + "\n"


def _text(text: str) -> str:
    words = for_terminal(" ".join(text.split())).split("--")
    # Two hyphens, as in a flag, would be joined into a dash.
    return "-{}-".join(word.translate(_ESCAPES) for word in words)


def _cell(text: str) -> str:
    """A score's interval is set smaller, so that the scores stand out."""
    if found := _INTERVAL.fullmatch(text):
        return rf"{_text(found[1])} {{\scriptsize {_text(found[2])}}}"
    return _text(text)


def _table(table: Table) -> Iterator[str]:
    yield r"\begin{center}\footnotesize\setlength{\tabcolsep}{4pt}"
    lines = [[column.title for column in table.columns], *(row.cells for row in table.rows)]
    width = sum(max(len(str(cell)) for cell in cells) + 2 for cells in zip(*lines, strict=True))
    wide, aligned = width > _WIDE, "".join("l" if c.left else "r" for c in table.columns)
    yield _SHRINK * wide + rf"\begin{{tabular}}{{{aligned}}}"
    yield r"\toprule"
    yield " & ".join(_text(column.title) for column in table.columns) + r" \\"
    group = None
    for row in table.rows:
        if row.group != group:
            yield r"\midrule"
            if row.group.strip():
                yield rf"\multicolumn{{{len(row.cells)}}}{{l}}{{\emph{{{_text(row.group)}}}}} \\"
        group = row.group
        yield " & ".join(_cell(str(cell)) for cell in row.cells) + r" \\"
    yield from (r"\bottomrule", r"\end{tabular}" + "}" * wide, r"\end{center}")
