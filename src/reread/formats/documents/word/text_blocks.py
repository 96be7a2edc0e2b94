"""One block from the paragraphs of a cell, a note or a comment, or from a single paragraph."""

from itertools import groupby
from typing import Any

from reread.formats.documents.blocks import Block
from reread.formats.documents.word.markup import find
from reread.formats.documents.word.paragraphs import Paragraph
from reread.formats.documents.word.styles import Styles, block_fields
from reread.model.values.scripts import has_other_script
from reread.model.values.types import Record, Value

# Only part of a text has these if they differ within it. Others then take the value that its style gives.
_ALWAYS_SET = ("font", "size", "color", "style", "align")


def text_block(kind: str, paragraphs: list[Paragraph], styles: Styles) -> Block:
    runs = paragraphs[0].runs
    if len(paragraphs) == 1:
        text = "".join([text for text, _ in runs]).rstrip()
    else:
        text = "\n".join("".join(text for text, _ in each.runs).rstrip() for each in paragraphs).strip("\n")
    block = Block(kind=kind, text=text or None, **_looks(kind, text, paragraphs, styles))
    notes: dict[str, list[Value]] = {}
    links: list[str] = []
    for paragraph in paragraphs:
        links += paragraph.links
        if paragraph.tracked:
            block.tracked = block.tracked or []
            block.tracked += paragraph.tracked
        for name, note in paragraph.notes:
            notes.setdefault(name, []).append(note)
    if links:
        block.link = "\n".join(dict.fromkeys(links))
    if notes:
        hidden = "".join(map(str, notes.pop("hidden_text", ()))).strip()
        add_details(block, {**notes, "hidden_text": hidden or None})
    return block


def add_details(block: Block, more: Record) -> None:
    """Blocks that look alike share their `details`, so these are never changed in place."""
    stated = {name: shown for name, shown in more.items() if shown is not None}
    block.details = (block.details or {}) | stated or None


def _looks(kind: str, text: str, paragraphs: list[Paragraph], styles: Styles) -> dict[str, Any]:
    first = paragraphs[0]
    layout = first.layout
    if not text:
        if kind != "cell":
            return block_fields(layout.shown) | {"bold": None, "italic": None}
        # An empty cell has the look that typing would give it, so that filling it changes only its text.
        return block_fields(layout.shown | styles.look(layout, find(first.properties, "rPr")).in_latin)
    is_latin = not has_other_script(text)
    if len(paragraphs) == 1 and is_latin and len({look for _, look in first.runs}) == 1:
        look = first.runs[0][1]
        if look not in layout.fields:
            layout.fields[look] = block_fields(layout.shown | look.in_latin)
        return layout.fields[look]
    stretches = _stretches(paragraphs, is_latin)
    common = _common_look([look for _, look in stretches], layout.shown | styles.look(layout, None).in_latin)
    marks = [
        {"text": words, **{name: shown for name, shown in look.items() if common.get(name) != shown}}
        for words, look in stretches
        if look != common
    ]
    return block_fields(common) | {"marks": marks or None}


def _stretches(paragraphs: list[Paragraph], is_latin: bool) -> list[tuple[str, Record]]:
    """The longest pieces of text that have one look. Spaces show none, so they join the words before them."""
    pieces: list[tuple[str, Record]] = []
    for paragraph in paragraphs:
        for text, look in paragraph.runs:
            if text.strip():
                pieces.append(
                    (text, paragraph.layout.shown | (look.in_latin if is_latin else look.in_any_script))
                )
            elif pieces:
                pieces.append((text, pieces[-1][1]))
        if pieces:
            pieces.append(("\n", pieces[-1][1]))
    groups = groupby(pieces, key=lambda piece: piece[1])
    return [("".join([text for text, _ in group]).strip(), look) for look, group in groups]


def _common_look(looks: list[Record], of_style: Record) -> Record:
    """It does not depend on how long each stretch is, so that a longer word changes no look."""
    common = dict(looks[0])
    for name in {name for look in looks[1:] for name, _ in looks[0].items() - look.items()}:
        if name not in _ALWAYS_SET:
            del common[name]
        elif any(look.get(name) == of_style[name] for look in looks):
            common[name] = of_style[name]
    return common
