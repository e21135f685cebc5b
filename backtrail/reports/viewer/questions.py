"""A few words of each episode's task, by which a reader can tell its problem from the others."""

import os
import re

from backtrail.journal.scan import EpisodeKey, JournalScan

_SAMPLE = 20
"""What this many tasks all say is taken for an instruction, and left out."""
_LENGTH = 200
_READ = 20 * _LENGTH
_SENTENCES = re.compile(r".*(?:\n|[.?!] )", re.DOTALL)


def questions(journal: JournalScan) -> dict[EpisodeKey, str]:
    tasks = dict(journal.tasks())
    names = sorted(set(tasks.values()))  # They are hashes, so the first few are a random sample.
    sample = [text for name in names[:_SAMPLE] if (text := journal.text(name))]
    opening, shared = "", set[str]()
    if len(sample) > 1:
        sentences = _SENTENCES.match(os.path.commonprefix(sample))  # noqa: RUF071
        opening = sentences[0] if sentences else ""
        shared = set.intersection(*(set(_lines(text, opening)) for text in sample))

    def gist(task: str) -> str:
        own = " ".join(line for line in _lines(task, opening) if line not in shared)
        words = " ".join((own.strip() or task[:_READ]).split())
        return words if len(words) <= _LENGTH else f"{words[: _LENGTH - 1]}…"

    gists = {name: gist(journal.text(name)) for name in names}
    return {key: gists[name] for key, name in tasks.items()}


def _lines(task: str, opening: str) -> list[str]:
    return task.removeprefix(opening)[:_READ].splitlines()
