"""A model that is asked for a menu's label may copy the item instead."""

import pytest

import backtrail
from backtrail.models.choices import from_copy
from backtrail.records import Reply
from tests.reports.test_report import said
from tests.search.toy import Word, Words

MENU = ['follow(entity="Vienna", relation="country")', "Answer: György Ligeti", "Answer: Latin"]


@pytest.mark.parametrize(
    ("text", "chosen"),
    [
        ("Answer: György Ligeti", 1),
        ("**györgy ligeti**.", 1),
        ("The answer is Latin.", 2),
        ('`follow(entity="Vienna", relation="country")`', 0),
        ("Answer:", None),
        ("Answer: György", None),
        ("Not Latin", None),
        ("Latin or György Ligeti", None),
    ],
)
def test_only_a_whole_item_counts(text, chosen):
    shares = from_copy(Reply(text), MENU)
    assert (shares and shares.index(1)) == chosen


def test_a_copy_that_is_cut_off_or_fits_two_items_is_no_choice():
    assert from_copy(Reply("Answer: Latin", finish="length"), MENU) is None
    assert from_copy(Reply("us"), ["US", "us"]) is None


def choose(server):
    return backtrail.run(
        "crosswords", strategies="zero-shot:by=choose", model=server.model, limit=1
    )


def test_a_search_goes_on_with_the_item_that_was_copied(serve):
    def copies_the_last(asked):
        return asked.prompt.splitlines()[-3].partition(") ")[2]

    server = serve(copies_the_last)
    (episode,) = choose(server).episodes()
    assert episode.answer and episode.moves[-1] == copies_the_last(server.requests[-1])
    assert set(episode.replies["solver"]) == {"read"}


def test_an_arm_that_chooses_already_is_not_told_to(serve):
    text = said(choose(serve(lambda asked: "Hmm.")).report())
    assert "keeps to the labels of a menu" in text and "Try by=choose" not in text


def test_the_only_move_is_made_whatever_the_reply(serve):
    word, server = Word(Words(secret="aa", letters="a")), serve(lambda asked: "Hmm.")
    trial = backtrail.Trial(word, "zero-shot:by=choose", server.model)
    trial.run()
    assert trial.search.state(trial.search.chosen) == ("a", "a")
