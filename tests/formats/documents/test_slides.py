"""A deck is read as what shows on its slides."""

import io

import pptx
import pytest
from msgspec.structs import replace
from PIL import Image
from pptx.enum.shapes import MSO_SHAPE
from pptx.oxml.ns import qn
from support import decks
from support.decks import inches, markup, review_deck, saved, shape

from reread.formats.documents.slides import SlidesText, read_blocks
from reread.model.errors import ReadError
from reread.model.limits import DEFAULT_LIMITS


def blocks(deck, kind=None, limits=DEFAULT_LIMITS):
    return [block for block in read_blocks(saved(deck), limits, None) if kind in (None, block.kind)]


def test_slides_come_in_their_shown_order_with_their_titles():
    deck = review_deck()
    decks.move_slide(deck, 4, 1)
    deck.slides.add_slide(deck.slide_layouts[1])
    found = blocks(deck)
    slides = [(block.slide, block.section) for block in found if block.kind == "slide"]
    assert slides == [(1, "Plan"), (2, "Review"), (3, "Revenue"), (4, "Figures"), (5, None)]
    assert [block.kind for block in found if block.slide == 5] == ["slide"]


def test_text_has_the_look_that_it_inherits():
    found = {
        block.text: block for block in blocks(review_deck()) if block.slide != 2 or block.kind != "shape"
    }
    title, line = found["Revenue"], found["The north went up (source)"]
    assert (title.kind, title.font, title.size, title.align) == ("heading", "Calibri", 44, "center")
    assert (line.size, line.bold, line.link) == (28, False, "https://example.com/north")
    assert line.marks == [{"text": "up", "bold": True}, {"text": "(source)", "link": line.link}]
    assert found["Hire"].color == "#FFFFFF"


def test_the_way_in_which_text_is_split_into_runs_does_not_count():
    deck = review_deck()
    line = shape(deck, 2, 0).text_frame.paragraphs[0]
    line.text = "Rev"
    line.add_run().text = "enue"
    line.runs[1].font.bold = False
    assert blocks(deck) == blocks(review_deck())


def test_a_shape_in_a_scaled_and_turned_group_lies_where_it_shows():
    deck = pptx.Presentation()
    group = deck.slides.add_slide(deck.slide_layouts[6]).shapes.add_group_shape()
    for left in (0, 1):
        group.shapes.add_shape(1, *inches(left, 0, 1, 1))
    group.width, group.height, group.rotation = *inches(4, 2), 90
    first = blocks(deck, "shape")[0].details
    assert (first["place"], first["turned"]) == ({"left": 72, "top": -72, "width": 144, "height": 144}, 90)


def test_cells_know_their_place_and_merged_ones_count_once():
    deck = review_deck()
    table = shape(deck, 3, 2).table
    table.cell(0, 0).merge(table.cell(0, 1))
    cells = [(cell.table, cell.row, cell.column, cell.text) for cell in blocks(deck, "cell")]
    assert cells == [(1, 1, 1, "Region\nUnits"), (1, 2, 1, "North"), (1, 2, 2, "120")]


def test_old_and_modern_comments_are_read_with_their_replies():
    deck, year = review_deck(), "http://schemas.microsoft.com/office/2018/10"
    decks.add_comment(deck, "Check this")
    decks.add_part(
        deck, "authors", "authors", '<m:authorLst><m:author id="{A}" name="Cy"/></m:authorLst>', year
    )
    body = "<m:txBody><a:p><a:r><a:t>{}</a:t></a:r></a:p></m:txBody>".format
    replies = f'<m:replyLst><m:reply authorId="{{A}}">{body("Yes")}</m:reply></m:replyLst>'
    thread = f'<m:cmLst><m:cm authorId="{{A}}" status="resolved">{replies}{body("Net?")}</m:cm></m:cmLst>'
    decks.add_part(deck.slides[2], "comments/modern", "comments", thread, year)
    assert [(block.slide, block.text, block.details) for block in blocks(deck, "comment")] == [
        (2, "Check this", {"author": "Bo"}),
        (3, "Net?", {"author": "Cy", "resolved": True}),
        (3, "Yes", {"author": "Cy"}),
    ]


def test_a_diagram_has_its_words():
    deck = review_deck()
    words = (
        "<dataModel><a:p><a:r><a:t>Order</a:t></a:r></a:p><a:p><a:r><a:t>Ship</a:t></a:r></a:p></dataModel>"
    )
    link = decks.add_part(deck.slides[2], "diagrams/data1", "diagramData", words)
    chart = shape(deck, 3, 1).element.find(".//{*}chart")
    chart.getparent().replace(chart, markup(f'<relIds r:dm="{link}"/>'))
    assert [block.text for block in blocks(deck, "diagram")] == ["Order\nShip"]


def test_films_and_objects_are_known_by_their_content():
    def contents(shade):
        deck = review_deck()
        shapes = deck.slides[0].shapes
        shapes.add_movie(decks.picture(shade), *inches(1, 1, 1, 1), mime_type="video/mp4")
        shapes.add_ole_object(decks.picture(shade), "Package", *inches(1, 1), icon_file=decks.picture(9))
        return [block.details["content"] for block in blocks(deck) if block.kind in ("media", "object")]

    assert contents(1) == contents(1)
    assert [old != new for old, new in zip(contents(1), contents(2), strict=True)] == [True, True]


def test_a_slide_number_is_the_same_on_any_slide():
    deck = review_deck()
    field = markup('<a:fld id="{1}" type="slidenum"><a:t>4</a:t></a:fld>')
    shape(deck, 4, 2).element.find(".//{*}p").append(field)
    assert "Draft<number>" in [block.text for block in blocks(deck)]


def test_the_text_of_a_file_is_all_that_shows_and_no_prompt():
    deck = review_deck()
    decks.add_comment(deck, "Check this")
    decks.put_on_template(deck, deck.slide_master, "Confidential")
    decks.put_on_template(deck, deck.slide_layouts[8], "On no slide")
    assert SlidesText().extract(saved(deck)).splitlines() == [
        *("Review", "Total 1.0M", "Revenue", "Total 1.0M", "The north went up (source)", "Thank the team"),
        *("Check this", "Figures", "Sales", "Sales: Q1 1.5; Q2 2", "Region", "Units", "North", "120"),
        *("Plan", "Draft", "Hire", "Confidential"),
    ]


def test_a_slide_that_is_listed_over_and_over_counts_towards_the_limits():
    deck, limits = review_deck(), replace(DEFAULT_LIMITS, document_tags=30_000)
    assert blocks(deck, limits=limits)
    listing = deck.slides._sldIdLst
    listing.extend(markup(f'<p:sldId id="300" r:id="{listing[3].rId}"/>') for _ in range(200))
    with pytest.raises(ReadError, match="more than 30,000 XML tags"):
        blocks(deck, limits=limits)


def test_a_listed_slide_that_is_not_there_is_damage():
    deck = review_deck()
    deck.part.rels.pop(deck.slides._sldIdLst[0].rId)
    with pytest.raises(ReadError, match=r"it is damaged: its part .* is missing"):
        blocks(deck)


def test_a_shape_that_is_filled_with_a_picture_is_that_picture():
    def oval(color, *, as_shape):
        deck, image = pptx.Presentation(), io.BytesIO()
        Image.new("RGB", (4, 4), color).save(image, "PNG")
        shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
        picture = shapes.add_picture(image, *inches(1, 1, 2, 2))
        picture.auto_shape_type = MSO_SHAPE.OVAL
        node = picture._element
        if as_shape:  # LibreOffice stores it so.
            node.tag, node.blipFill.tag = qn("p:sp"), qn("a:blipFill")
            node.find(qn("p:spPr")).append(node.find(qn("a:blipFill")))
        return [block.details for block in blocks(deck, "picture")]

    (details,) = oval("red", as_shape=True)
    assert details["form"] == "ellipse"
    assert [details] == oval("red", as_shape=False)
    assert [details] != oval("blue", as_shape=True)
