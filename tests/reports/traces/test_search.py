import json

import pytest

import backtrail
from backtrail.journal.texts import PIECE
from backtrail.reports.traces.search import MAX_LENGTH, around
from backtrail.support.errors import InputError
from tests.reports.maze import ESCAPES, MARKUP
from tests.reports.texts import FOUND


@pytest.mark.parametrize(("text", "expected"), FOUND.items())
def test_a_text_is_found_where_it_is(hidden, text, expected):
    matches = backtrail.Run(hidden).grep(text)

    assert [(m.episode.problem, m.where, m.call) for m in matches] == expected
    assert all(len(around(match.excerpt, text)[1]) == len(text) for match in matches)


def test_it_finds_what_reading_every_call_finds(run):
    def texts(episode):
        yield run.trace(episode).task
        for call in run.calls(episode):
            yield from (call.reply.text, call.reply.thinking, *call.request.options)
            yield from (turn.content for turn in call.request.messages)

    whole = [(episode, "\0".join(texts(episode)).lower()) for episode in run.episodes()]
    sizes = set()
    for text in ("drawn as table", "by home is", "hmm", ESCAPES, "way by", "absent"):
        expected = [episode for episode, said in whole if text.lower() in said]
        assert [match.episode for match in run.grep(text)] == expected
        sizes.add(len(expected))
    assert sizes == {0, 3, 6, 9}


def test_the_longest_text_is_found_across_pieces_and_a_longer_one_refused(hidden):
    run, longest = backtrail.Run(hidden), "needle".rjust(MAX_LENGTH, "x")

    assert MAX_LENGTH <= PIECE
    assert [match.episode.problem for match in run.grep(longest)] == ["across", "early"]
    for text, said in {f"x{longest}": "at most 1,000 characters", "": "is empty"}.items():
        with pytest.raises(InputError, match=said):
            run.grep(text)


def test_show_lists_the_matches_that_pass_its_other_filters(hidden, cli):
    _, *lines = cli("show", hidden, "--grep", "Needle", "--outcome", "correct").stdout.splitlines()

    assert [line.split()[0] for line in lines[::2]] == ["reply", "tool", "across", "option"]
    assert lines[1] == "  call 1, reply: One NEEDLE."
    assert lines[3].startswith("  call 1, observation: needle </script>") and "\x1b" not in lines[3]
    assert MARKUP in cli("show", hidden, "--grep", "[bold red]").stdout
    assert cli("show", hidden, "key", "--grep", "needle").stderr == "No episode matches.\n"
    (line,) = cli("show", hidden, "--grep", "café", "--format", "jsonl").stdout.splitlines()
    assert json.loads(line)["episode"]["problem"] == "unicode"
