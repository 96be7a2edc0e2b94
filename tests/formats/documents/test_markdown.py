import re

import pytest

from reread.formats.documents import markdown, plain
from reread.model.errors import ReadError
from reread.model.limits import DEFAULT_LIMITS, Limits

NOTES = """---
title: Terms
---
# Terms

Pay within **30 days**,
as [agreed](https://example.com/a "Minutes").

1. First
2. Second
   - Inner

> Quoted <b>words</b>

```sh
# no heading
```

Prices
------

| Item | Price |
|------|------:|
| Desk | 12 | extra |

![Logo](logo.png)

<!-- unseen -->

See [more][site].

[site]: https://example.com/b
"""


def read(text, reader=markdown):
    return list(reader.read_blocks(text.encode(), DEFAULT_LIMITS, None))


def test_markdown_gives_the_text_that_shows_under_its_heading():
    found = read(NOTES)
    assert [(block.kind, block.text, block.section) for block in found] == [
        ("front matter", "title: Terms", None),
        ("heading", "Terms", "Terms"),
        ("paragraph", "Pay within 30 days, as agreed.", "Terms"),
        *(("list item", text, "Terms") for text in ("First", "Second", "Inner")),
        ("paragraph", "Quoted <b>words</b>", "Terms"),
        ("code", "# no heading", "Terms"),
        ("heading", "Prices", "Prices"),
        *(("cell", text, "Prices") for text in ("Item", "Price", "Desk", "12")),
        ("picture", None, "Prices"),
        ("html", "<!-- unseen -->", "Prices"),
        ("paragraph", "See [more][site].", "Prices"),
        ("link target", "[site]: https://example.com/b", "Prices"),
    ]
    assert found[2].marks == [{"text": "30 days", "bold": True}]
    assert (found[12].row, found[12].column, found[12].align) == (2, 2, "right")


def test_no_word_or_number_of_a_markdown_file_goes_unwatched():
    before = read(NOTES)
    for word in re.finditer(r"\w+", NOTES):
        assert read(f"{NOTES[: word.end()]}7{NOTES[word.end() :]}") != before, word


@pytest.mark.parametrize("reader", [markdown, plain])
def test_line_ends_a_byte_order_mark_and_a_last_newline_are_no_change(reader):
    before = read(NOTES, reader)
    for text in (NOTES.replace("\n", "\r\n"), NOTES.replace("\n", "\r"), "\ufeff" + NOTES, NOTES.rstrip()):
        assert read(text, reader) == before
    assert list(reader.read_blocks(NOTES.encode("utf-16"), DEFAULT_LIMITS, None)) == before
    assert read("", reader) == []


def test_a_new_item_changes_no_other_although_they_are_numbered_again():
    assert read("1. a\n2. new\n3. b")[::2] == read("1. a\n2. b")


def test_plain_text_has_a_block_for_each_line():
    found = read("Terms\n=====\nPay *now*\n  or later\n\n# Fees\nNone", plain)
    assert [(block.text, block.section) for block in found] == [
        *((text, "Terms") for text in ("Terms", "=====", "Pay *now*", "or later")),
        *((text, "Fees") for text in ("# Fees", "None")),
    ]
    assert found[3].details == {"indent": 2}


@pytest.mark.parametrize("reader", [markdown, plain])
def test_too_many_lines_and_bytes_that_are_no_text_are_refused(reader):
    with pytest.raises(ReadError, match="more than 2 paragraphs"):
        list(reader.read_blocks(b"a\nb\nc", Limits(document_blocks=2), None))
    with pytest.raises(ReadError, match="line 1 is not UTF-8"):
        list(reader.read_blocks(b"caf\xe9 au lait", DEFAULT_LIMITS, None))


def test_spaces_at_the_end_of_a_line_of_code_are_no_change_but_its_indent_is_kept():
    (block,) = read("```\nif late:  \n    pay()\t\n```\n")
    assert block.text == "if late:\n    pay()"
