"""One line of a spreadsheet an episode."""

from typing import BinaryIO

from backtrail.journal.reader import Journal
from backtrail.reports.formats.spreadsheet import from_rows
from backtrail.reports.traces.rows import tidy_rows


def write(journal: Journal, out: BinaryIO) -> None:
    out.write(from_rows(tidy_rows(journal)).encode())
