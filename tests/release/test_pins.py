import pytest
from release import pins

PINNED = "verify\n  --job: text\n"


@pytest.fixture
def file(tmp_path, monkeypatch):
    monkeypatch.delenv(pins.ACCEPT, raising=False)
    (tmp_path / "some.txt").write_text(PINNED)
    return tmp_path / "some.txt"


def test_an_addition_fails_until_it_is_accepted(file, monkeypatch):
    more = {"verify": ["--job: text", "--fast: flag"], "undo": []}
    with pytest.raises(AssertionError, match=r"(?s)PIN_ADDITIONS=1.*undo.*--fast"):
        pins.hold("some", more, file.parent)
    monkeypatch.setenv(pins.ACCEPT, "1")
    pins.hold("some", more, file.parent)
    assert pins.read("some", file.parent) == more


@pytest.mark.parametrize(
    "found", [{}, {"verify": []}, {"verify": ["--job: flag"]}, {"check": ["--job: text"]}]
)
def test_a_removal_or_a_change_cannot_be_accepted(file, monkeypatch, found):
    monkeypatch.setenv(pins.ACCEPT, "1")
    with pytest.raises(AssertionError, match=r"(?s)gone or changed.*--job: text"):
        pins.hold("some", found, file.parent)
    assert file.read_text() == PINNED
