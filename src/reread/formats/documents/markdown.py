"""Markdown, as CommonMark with GitHub's tables.

A block has the text that is shown, so a paragraph that is wrapped anew is no change. Each line that shows
nothing, such as front matter or the target of a link, is a block too.
"""

import re
from collections.abc import Iterator
from itertools import groupby

from markdown_it import MarkdownIt
from markdown_it.rules_block.table import escapedSplit
from markdown_it.token import Token

from reread.formats.documents.blocks import Block, Tally, without_blanks
from reread.formats.documents.plain import line_block, lines_of_text
from reread.model.limits import Limits
from reread.model.values.types import Record

_MARKS = {"strong": "bold", "em": "italic", "s": "struck_out"}
_VERBATIM = {"fence": "code", "code_block": "code", "html_block": "html", "hr": "rule"}
_INLINE_MARKUP = re.compile(r"[\n\\`*_~\[<&]")
_LONGEST_PARSED = 100_000  # The parser is slow and large on a longer paragraph, which is kept as it is typed.


class _Parser(MarkdownIt):
    def normalizeLink(self, url: str) -> str:
        """An address stays as it was typed."""
        return url


def read_blocks(data: bytes, limits: Limits, encoding: str | None = None) -> Iterator[Block]:
    lines = lines_of_text(data, limits, encoding)
    Tally(limits).add(sum(line.count("|") for line in lines) // 2)
    section = None
    for block in map(Tally(limits).count, _Reader(lines).blocks()):
        if block.kind == "heading":
            section = block.text
        block.section = section
        yield block


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self._lines = lines
        self._inline = _Parser().enable("strikethrough")
        self._next_line = 0  # The first that no block has taken.
        self._open: list[Token] = []
        self._numbers: list[int | None] = []  # For each open list, the number of its last item.
        self._item: Record | None = None  # The details of an item whose text is still to come.
        self._table = self._row = self._column = 0

    def blocks(self) -> Iterator[Block]:
        start = _front_matter_length(self._lines)
        yield from (line_block("front matter", line) for line in self._lines[1:start][:-1] if line.strip())
        self._next_line = start
        text = "\n" * start + "\n".join(self._lines[start:]) + "\n"
        for token in _Parser().enable("table").disable("inline").parse(text):
            if token.nesting > 0:
                self._enter(token)
            elif token.nesting < 0:
                if self._open.pop().type.endswith("list_open"):
                    self._numbers.pop()
            else:
                first, end = (self._open[-1].map if token.type == "inline" else None) or token.map or (0, 0)
                yield from self._other_lines(first)
                self._next_line = max(self._next_line, end + (self._parent() == "th"))
                yield from self._leaf(token)
        yield from self._other_lines(len(self._lines))

    def _parent(self) -> str:
        return self._open[-1].type.removesuffix("_open") if self._open else ""

    def _enter(self, token: Token) -> None:
        self._open.append(token)
        match self._parent():
            case "bullet_list" | "ordered_list":
                self._numbers.append(None)
            case "list_item":
                self._item = {"list": "1." if token.info else "bullet"}
                if token.info:
                    # Numbers that follow from the one before are left out, so that an insertion changes none.
                    number, last = int(token.info), self._numbers[-1]
                    if number not in ((1,) if last is None else (last, last + 1)):
                        self._item["starts_at"] = number
                    self._numbers[-1] = number
            case "table":
                self._table, self._row = self._table + 1, 0
            case "tr":
                self._row, self._column = self._row + 1, 0
            case "th" | "td":
                self._column += 1

    def _other_lines(self, end: int) -> Iterator[Block]:
        for line in self._lines[self._next_line : end]:
            if line.strip().strip("> \t"):
                is_definition = line.lstrip().startswith("[")
                yield Block(kind="link target" if is_definition else "markup", text=line.strip())

    def _leaf(self, token: Token) -> list[Block]:
        details: Record = {
            **(self._item or {}),
            "level": len(self._numbers) or None,
            "quoted": sum(each.type == "blockquote_open" for each in self._open) or None,
        }
        if token.type in _VERBATIM:
            # Editors trim the ends of lines as they save.
            text = "\n".join(line.rstrip() for line in token.content.rstrip().split("\n"))
            blocks = [Block(kind=_VERBATIM[token.type], text=text or None)]
            details["language"] = token.info.strip()
        else:
            blocks = self._inline_blocks(token.content)
            if self._parent() == "heading":
                level = int(self._open[-1].tag[1])
                blocks[0].kind, blocks[0].style = "heading", f"Heading {level}"
                details["heading_level"] = level
            elif self._parent() in ("th", "td"):
                details["beyond_last_column"] = self._place_in_table(blocks)
            elif self._item and blocks[0].kind == "paragraph":
                blocks[0].kind = "list item"
        self._item = None
        blocks[0].details = without_blanks((blocks[0].details or {}) | details)
        return blocks

    def _place_in_table(self, blocks: list[Block]) -> str:
        """Returns what the row has after its last column, which the parser drops."""
        blocks[0].kind = "cell"
        blocks[0].align = str(self._open[-1].attrs.get("style", "left")).rpartition(":")[2]
        for block in blocks:
            block.table, block.row, block.column = self._table, self._row, self._column
        if self._column > 1:
            return ""
        header, row = (self._lines[(token.map or [0])[0]] for token in (self._open[-4], self._open[-2]))
        header_cells, cells = (
            escapedSplit(line.strip("> \t").removeprefix("|").removesuffix("|")) for line in (header, row)
        )
        return "|".join(cells[len(header_cells) :]).strip()

    def _inline_blocks(self, source: str) -> list[Block]:
        """A paragraph, then its pictures. A link by reference stays as typed, since its target is a block."""
        block = Block(kind="paragraph", text=source or None, bold=False, italic=False)
        if len(source) > _LONGEST_PARSED or not _INLINE_MARKUP.search(source):
            return [block]
        pieces: list[tuple[str, frozenset[str]]] = []
        pictures, links, marks = [], [], []
        for token in self._inline.parseInline(source)[0].children or ():
            if token.tag in _MARKS:
                marks.append(_MARKS[token.tag]) if token.nesting > 0 else marks.pop()
            elif token.type == "link_open":
                links.append(_address(token, "href"))
            elif token.type == "image":
                details: Record = {"content": _address(token, "src"), "description": token.content}
                pictures.append(Block(kind="picture", details=without_blanks(details)))
            elif text := {"softbreak": " ", "hardbreak": "\n"}.get(token.type, token.content):
                pieces.append((text, frozenset([*marks, "code"] if token.type == "code_inline" else marks)))
        block.text, block.link = "".join(text for text, _ in pieces).strip() or None, "\n".join(links) or None
        _set_marks(block, pieces)
        is_only_pictures = pictures and not block.text and not links and self._parent() == "paragraph"
        return pictures if is_only_pictures else [block, *pictures]


def _set_marks(block: Block, pieces: list[tuple[str, frozenset[str]]]) -> None:
    groups = groupby(pieces, key=lambda piece: piece[1])
    stretches = [
        (words, look) for look, group in groups if (words := "".join(text for text, _ in group).strip())
    ]
    common = frozenset.intersection(*(look for _, look in stretches)) if stretches else frozenset()
    block.bold, block.italic = "bold" in common, "italic" in common
    block.details = dict.fromkeys(sorted(common - {"bold", "italic"}), True)
    block.marks = [
        {"text": words, **dict.fromkeys(sorted(look - common), True)}
        for words, look in stretches
        if look - common
    ] or None


def _address(token: Token, attribute: str) -> str:
    title = token.attrs.get("title")
    return f'{token.attrs[attribute]} "{title}"' if title else str(token.attrs[attribute])


def _front_matter_length(lines: list[str]) -> int:
    """With its two fences. A blank line follows a rule at the top of a file, but not a fence."""
    fence = lines[0].rstrip()
    if fence not in ("---", "+++") or not "".join(lines[1:2]).strip():
        return 0
    return next((at + 1 for at, line in enumerate(lines) if at and line.rstrip() in (fence, "...")), 0)
