import random

import pytest

from reread.model.values.word_changes import word_changes, word_difference


@pytest.mark.parametrize(
    ("before", "now", "shown"),
    [
        ("Pay 1,200.50 now", "Pay 1,200.60 now", "Pay [1,200.50 → 1,200.60] now"),
        ("Fees apply.", "Fees never apply.", "Fees [+ never] apply."),
        ("One. Two.", "One.", "One. [- Two.]"),
        ("DRAFT report", "report", "[- DRAFT] report"),
        ("a b", "a  b", "a[␣ → ␣␣]b"),
        ("a b", "a\xa0b", "a[␣ → <U+00A0>]b"),
    ],
)
def test_a_difference_is_shown_among_its_words(before, now, shown):
    assert word_difference(before, now) == shown


def test_distant_edits_of_a_long_text_are_each_found():
    words = [f"w{number % 997}x{number % 13}" for number in range(5000)]
    now = ["first", *words[:2500], *words[2501:], "last"]
    assert len(word_changes(" ".join(words), " ".join(now))) == 3


@pytest.mark.parametrize("length", [8, 400])
def test_the_changes_turn_one_text_into_the_other(length):
    chance = random.Random(length)
    for _ in range(20):
        text, now = ("".join(chance.choices(["a", "b ", " ", ". ", "cd "], k=length)) for _ in "12")
        for lost, added in reversed(word_changes(text, now, spaces=True)):
            text = text[: lost.start] + now[added] + text[lost.stop :]
        assert text == now
