"""The one reader of tables: rows with named fields, from CSV, TSV, JSON, Parquet or Excel."""

import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from itertools import chain, islice
from pathlib import Path
from typing import IO, Any

from backtrail.support import cells
from backtrail.support.cells import EXCEL, HEADER_WITHIN, PARQUET, SAMPLE_LINES, Line
from backtrail.support.errors import InputError
from backtrail.support.files import MAX_CELL, opened, read_text, suffix
from backtrail.support.json_files import JSON, json_values

SUFFIXES = (".csv", ".tsv", *JSON, *PARQUET, *EXCEL)

Columns = Sequence[Sequence[str]]
"""Each column as the names that it may have."""


@dataclass(frozen=True, slots=True)
class Row:
    """One record of a file. Field names are in lower case, with underscores for spaces."""

    where: str
    """The file and line, to begin an error message with."""
    fields: dict[str, Any]

    def __getitem__(self, name: str) -> Any:
        if field_name(name) not in self.fields:
            raise self.error(f"{name!r} is missing; it has {', '.join(self.fields) or 'nothing'}")
        return self.fields[field_name(name)]

    def get(self, name: str, default: Any = None) -> Any:
        """The field, or `default` where it is missing or empty."""
        value = self.fields.get(field_name(name))
        return default if value is None or value == "" else value

    def error(self, message: str) -> InputError:
        return InputError(f"{self.where}: {message}.")


@lru_cache(maxsize=1024)
def field_name(name: str) -> str:
    return "_".join(name.casefold().split())


def places_of(titles: Iterable[str], columns: Columns) -> list[int] | None:
    """Where each of `columns` stands among `titles`, if all do."""
    given = [field_name(title) for title in titles]
    places = [next((given.index(n) for n in names if n in given), -1) for names in columns]
    return None if -1 in places else places


def read_rows(
    path: Path,
    columns: Collection[str | Sequence[str]] = (),
    *,
    encoding: str | None = None,
    key: str | None = None,
    headless: Callable[[Sequence[Iterator[Row]]], list[Row]] | None = None,
) -> Iterator[Row]:
    """The records of a file. A column is a name, or the names that it may have.

    A table's header is the first line that has all of `columns`, so a title may stand above it.
    `headless` is first offered the lines as each delimiter parts them, the likeliest first, with
    fields named 1, 2 and so on. It gives the rows if it knows the layout.
    `key` names the member of a JSON object that holds the records.
    """
    wanted = [[field_name(c)] if isinstance(c, str) else c for c in columns]
    if suffix(path) in PARQUET:
        numbered = enumerate(cells.parquet_records(path), 1)
        return (_row(f"{path}, row {number}", record) for number, record in numbered)
    if suffix(path) in EXCEL:
        sheet = list(cells.binary_lines(path, lambda titles: places_of(titles, wanted)))
        if headless and (rows := headless([_numbered(sheet, path)])):
            return iter(rows)
        start = _header([titles for _, titles in sheet[:HEADER_WITHIN]], wanted, path)
        return _under_header(iter(sheet[start:]), path, ",")
    text = read_text(path, encoding)
    if not text.strip():
        raise InputError(f"{path} is empty.")
    if suffix(path) in JSON or re.match(r'\s*(\{|\[\s*\{\s*")', text):
        return _json_rows(text, path, wanted, key)
    lines = cells.lines_of(text)
    delimiters = dict.fromkeys(cells.delimiter_of(lines[:SAMPLE_LINES]).strip(" ") + ",;\t")
    ways = [_numbered(cells.split(lines, delimiter, path), path) for delimiter in delimiters]
    if headless and (rows := headless(ways)):
        return iter(rows)
    # A header shows its own delimiter, whatever a title above it or a text below it holds.
    marks = [max(",\t;|", key=line.count) for line in lines[:HEADER_WITHIN]]
    top = [[c.strip().strip('"') for c in lines[i].split(mark)] for i, mark in enumerate(marks)]
    start = _header(top, wanted, path)
    body = cells.split(["\n"] * start + lines[start:], marks[start], path)
    return _under_header(body, path, marks[start])


def _row(where: str, value: Any) -> Row:
    if not isinstance(value, dict):
        raise InputError(f"{where}: expected a JSON object, but found {value!r:.40}.")
    return Row(where, {field_name(name): item for name, item in value.items()})


def _json_rows(text: str, path: Path, columns: Columns, key: str | None) -> Iterator[Row]:
    values = json_values(text, str(path))
    top = list(islice(values, 2))
    if len(top) == 1 and isinstance(top[0][1], dict) and (columns or key):
        records = _records_in(top[0][1], path, columns, key)
        top = [(f"{path}, record {n}", r) for n, r in enumerate(records, 1)] if records else top
    return (_row(where, value) for where, value in chain(top, values))


def _records_in(whole: dict[str, Any], path: Path, columns: Columns, key: str | None) -> list[Any]:
    """What a file of one JSON object holds, unless that object is itself the only record."""
    values = list(whole.values())
    lists = [name for name, v in whole.items() if isinstance(v, list) and v and _objects(v)]
    if key:
        if key not in lists:
            raise InputError(f"{path} has no records under {key!r}. It has {', '.join(whole)}.")
        return list(whole[key])
    if not places_of(whole, columns):
        if len(lists) > 1:
            raise InputError(f"{path} has records under several keys: {', '.join(lists)}.")
        if lists:
            return list(whole[lists[0]])
        keyed = _objects(values) and all(places_of(value, columns) for value in values)
        return [{"id": name, **value} for name, value in whole.items()] if keyed else []
    # A data frame is written column by column, as lists or as objects keyed by its index.
    if _objects(values) and all(value.keys() == values[0].keys() for value in values):
        return [{name: whole[name][index] for name in whole} for index in values[0]]
    if all(isinstance(v, list) and len(v) == len(values[0]) for v in values) and not lists:
        return [dict(zip(whole, row, strict=True)) for row in zip(*values, strict=True)]
    return []


def _objects(values: Iterable[Any]) -> bool:
    return all(isinstance(value, dict) for value in values)


def _numbered(lines: Iterable[Line], path: Path) -> Iterator[Row]:
    for number, row in lines:
        yield Row(f"{path}, line {number}", {str(place): c for place, c in enumerate(row, 1)})


def _header(top: Sequence[list[str]], columns: Columns, path: Path) -> int:
    for position, titles in enumerate(top):
        if any(titles) and places_of(titles, columns) is not None:
            return position
    first = next((", ".join(titles) for titles in top if any(titles)), "")
    raise InputError(
        f"{path}: no header with the columns {', '.join(sorted(names[0] for names in columns))}. "
        f"Its first line is {first[:120]!r}."
    )


def _under_header(lines: Iterator[Line], path: Path, delimiter: str) -> Iterator[Row]:
    number, titles = next(lines, (1, []))
    header = [field_name(title) for title in titles]
    for name, count in Counter(filter(None, header)).most_common(1):
        if count > 1:
            raise InputError(f"{path}, line {number}: two columns are named {name!r}.")
    source = str(path)
    for number, row in lines:
        where = f"{source}, line {number}"
        if any(row[len(header) :]):
            raise InputError(
                f"{where}: {len(row)} cells under {len(header)} column names. "
                f"Put quotes around a cell that contains {delimiter!r}."
            )
        if row != titles:  # Files that were joined repeat their header.
            row += [""] * (len(header) - len(row))
            fields = dict(zip(header, row, strict=False))
            fields.pop("", None)
            yield Row(where, fields)


def stream_columns(path: Path, columns: Columns) -> Iterator[list[str]]:
    """The cells of each row of a table of any size, in the order of `columns`.

    A header is optional. With one, the columns may stand in any order and among others.
    """
    if suffix(path) in (*PARQUET, *EXCEL):
        rows = cells.binary_lines(path, lambda titles: places_of(titles, columns))
        yield from _picked(rows, path, columns, ",")
        return
    with opened(path) as text:
        lines = _bounded_lines(text, path)
        head = list(islice(lines, SAMPLE_LINES))
        delimiter = cells.delimiter_of(head, len(columns))
        rows = cells.split(chain(head, lines), delimiter, path, verbatim=True)
        yield from _picked(rows, path, columns, delimiter)


def _bounded_lines(text: IO[str], path: Path) -> Iterator[str]:
    while line := text.readline(MAX_CELL):
        if len(line) == MAX_CELL:
            raise InputError(f"{path} has a line longer than the limit of {MAX_CELL >> 20} MiB.")
        yield line


def _picked(
    rows: Iterator[Line], path: Path, columns: Columns, delimiter: str
) -> Iterator[list[str]]:
    rows = ((line, cells.trimmed(row)) for line, row in rows)
    top = list(islice(rows, HEADER_WITHIN))
    header, places = None, list(range(len(columns)))
    # A line of one cell above the rest is a title, or a count of the rows.
    start = next((i for i, (_, row) in enumerate(top) if len(row) > 1), 0)
    for position, (line, row) in enumerate(top):
        if found := places_of(row, columns):
            if any(len(above) == len(row) for _, above in top[:position]):
                raise InputError(
                    f"{path}, line {line}: this looks like a header, but a full row stands "
                    "above it. Put a header on the first line."
                )
            header, places, start = row, found, position
            break
    width, last = len(header or columns), max(places)
    for line, row in chain(top[start:], rows):
        if row == header or (len(row) == 1 and row[0].startswith("#")):
            continue
        if last < len(row) <= width and all(picked := [row[place] for place in places]):
            yield picked
        elif len(columns) > 2 or len(row) > width or line == top[start][0]:
            raise InputError(
                f"{path}, line {line}: expected {', '.join(names[0] for names in columns)}, "
                f"but found {delimiter.join(row)[:120]!r}. Other columns need a header, "
                f"and a cell that contains {delimiter!r} needs quotes."
            )
