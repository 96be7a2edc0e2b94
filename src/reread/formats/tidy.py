"""Large delimited files that are tidy enough to be stored as they are, and scanned by any CSV reader.

Tidy means UTF-8, one row a line, every row as wide as the header, no empty row, and quotes only
around whole cells. Such a file is never parsed in Python, which alone would take longer than the
whole benchmark of a million rows does.
"""

import re
from collections.abc import Iterator

from reread.formats.decoding import is_utf8
from reread.formats.dialect import DELIMITERS, Dialect
from reread.formats.header import used_width
from reread.formats.reader import OpenFile
from reread.model.tables import Batch
from reread.model.values.csv_lines import Lines


def count_tidy_rows(file: OpenFile, dialect: Dialect) -> list[int] | None:
    """How many rows each block of a large, tidy file has. None for any other file."""
    if file.stream.seek(0, 2) < file.limits.tidy_bytes or not _has_tidy_header(file, dialect):
        return None
    checker = _BlockChecker(dialect.delimiter.encode(), len(dialect.header))
    counts = []
    for block in _blocks(file):
        if (count := checker.count_rows(block)) is None:
            return None
        counts.append(count)
    return counts


def tidy_batches(
    file: OpenFile, columns: tuple[str, ...], delimiter: str, row_counts: list[int]
) -> Iterator[Batch]:
    """The blocks that were counted. The caller finds out if the file has changed since then."""
    for block, count in zip(_blocks(file), row_counts, strict=False):
        yield Batch(Lines(block, columns, delimiter, count))


def _has_tidy_header(file: OpenFile, dialect: Dialect) -> bool:
    is_plain = dialect.delimiter in DELIMITERS and not dialect.spaced and is_utf8(file.options.encoding)
    is_first = dialect.header_index == 0 and not dialect.skipped_lines
    if not (is_plain and is_first and 2 <= used_width(dialect.header) == len(dialect.header)):
        return False
    file.stream.seek(0)
    line = file.stream.readline(file.limits.prefilter_line_bytes)
    is_one_line = line.endswith(b"\n") and b"\r" not in line[:-2] and line.count(b'"') % 2 == 0
    return is_one_line and b"\0" not in line and _is_valid_utf8(line)


class _BlockChecker:
    """Proves a block tidy with a few passes over its bytes, each of which runs in C."""

    def __init__(self, delimiter: bytes, width: int) -> None:
        # A row's outline is what is left of it without its quoted cells and its ordinary characters.
        self._row_outline = delimiter * (width - 1) + b"\n"
        self._ordinary = bytes(set(range(256)) - set(delimiter + b'"\r\n\0\x1a\x1e\x1f'))
        self._quoted_cell = re.compile(
            rb'(?<![^%b\n])"(?:[^"\r\n\0\x1a\x1e\x1f]|"")*+"(?![^%b\n])' % (delimiter, delimiter)
        )
        # A row may be blank only if it has no plain ASCII letter, digit or sign.
        visible = bytes(set(range(33, 127)) - set(delimiter + b'"'))
        self._maybe_blank_row = re.compile(rb"\n[^%b\n]++\n" % re.escape(visible))

    def count_rows(self, block: bytes) -> int | None:
        """None if the block is not tidy."""
        unquoted = self._quoted_cell.sub(b"", block) if b'"' in block else block
        outline = unquoted.translate(None, self._ordinary)
        count = len(outline) // len(self._row_outline)
        if outline != self._row_outline * count or not block.endswith(b"\n"):
            return None
        first_row = b"\n" + block[: block.find(b"\n") + 1]
        if self._maybe_blank_row.match(first_row) or self._maybe_blank_row.search(block):
            return None
        is_plain_text = block.isascii() or (_is_valid_utf8(block) and b"\xef\xbb\xbf" not in block)
        return count if is_plain_text else None


def _blocks(file: OpenFile) -> Iterator[bytes]:
    """The lines under the header, each ending in a bare line feed. One that is too long is cut, with none."""
    stream, longest = file.stream, file.limits.prefilter_line_bytes
    stream.seek(0)
    stream.readline()
    while block := stream.read(file.limits.block_bytes):
        rest_of_line = stream.readline(longest + 1)
        block += rest_of_line
        if b"\r" in block:
            block = block.replace(b"\r\n", b"\n")
        yield block if block.endswith(b"\n") or len(rest_of_line) > longest else block + b"\n"


def _is_valid_utf8(data: bytes) -> bool:
    try:
        return data.isascii() or bool(data.decode())
    except UnicodeDecodeError:
        return False
