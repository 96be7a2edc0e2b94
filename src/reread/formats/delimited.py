"""CSV and TSV. Every cell is text or null, and no row is dropped without a gap."""

import contextlib
import csv
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from reread.formats.decoding import lines_of, text_blocks
from reread.formats.dialect import Dialect, find_dialect
from reread.formats.header import SEARCHED_ROWS, column_names, count_named, is_empty, record_above, used_width
from reread.formats.reader import OpenFile
from reread.formats.tidy import count_tidy_rows, tidy_batches
from reread.formats.titles import title_batch, title_lines
from reread.model.errors import ReadError
from reread.model.phrases import say
from reread.model.tables import Batch, Gap, Piece, Shape
from reread.model.values.types import records_of

_SAMPLE_LINES = 10 * SEARCHED_ROWS  # A row may span several lines.


def read_delimited(file: OpenFile) -> Iterator[Piece]:
    """The records under the header, and the lines above it as `titles`."""
    csv.field_size_limit(file.limits.cell_bytes)  # The module has no setting for one reader.
    dialect = find_dialect(_first_lines(file), file)
    if _may_be_no_table(file) and not _shows_a_table(dialect, file):
        raise ReadError(
            say("it is not JSON, nor CSV with the expected columns. If it is CSV, set `format: csv`")
        )
    if dialect.header_index is None:
        _require_empty(_Rows(file, dialect))
        yield Shape(blank_is_null=True)
        return
    row_counts = count_tidy_rows(file, dialect)
    width = len(dialect.header) if row_counts is not None else _widest_row(file, dialect)
    columns = column_names(dialect.header, width, file.limits)
    yield Shape(columns=columns, blank_is_null=True, local_numbers=dialect.local_numbers)
    if row_counts is not None:
        yield from tidy_batches(file, columns, dialect.delimiter, row_counts)
        return
    if titles := title_lines(dialect.rows_above_header):
        yield title_batch(titles)
    misplaced = None if file.options.header_row else record_above(dialect.rows, dialect.header_index)
    if misplaced is not None:
        yield Gap(
            say(
                "row {row} looks like a record, but the header is below it, in row {header_row}. "
                "Move the header to the top, or set `header_row`",
                row=misplaced + 1,
                header_row=dialect.header_index + 1,
            )
        )
    rows = _Rows(file, dialect)
    cells = _cells(rows, len(columns))
    while batch := list(islice(cells, file.limits.batch_records)):
        yield Batch(records_of(columns, batch))
    if rows.gap:
        yield rows.gap


def _first_lines(file: OpenFile) -> list[str]:
    lines: list[str] = []
    wanted, length = _SAMPLE_LINES + (file.options.header_row or 0), 0
    for block in text_blocks(file.stream, file.options.encoding, file.limits):
        lines += lines_of(block)
        length += len(block)
        if length > file.limits.cell_bytes or len(lines) >= wanted:
            break
    return lines[:wanted]


def _may_be_no_table(file: OpenFile) -> bool:
    """Whether the text may be an error message, saved or printed where the table should be."""
    if file.printed:
        return file.options.format is None or bool(file.known_columns)
    return file.stated_format not in (None, "csv", "tsv")


def _shows_a_table(dialect: Dialect, file: OpenFile) -> bool:
    """Any message would pass for a header with no rows under it, and so prove everything absent."""
    if expected := file.known_columns or file.named_fields:
        return count_named(dialect.header, expected) > 0
    width = len(dialect.header)
    return width > 1 and any(len(row) == width for row in dialect.rows_below_header)


def _require_empty(rows: "_Rows") -> None:
    if not all(map(is_empty, rows)):
        raise ReadError(say("its first rows are all empty, and its header is further down. Set `header_row`"))
    if rows.gap:
        raise ReadError(rows.gap.reason)


def _widest_row(file: OpenFile, dialect: Dialect) -> int:
    """The last column that any row uses. It is found first, so that every record has every column."""
    width = used_width(dialect.header)
    with contextlib.suppress(ReadError):  # The read itself reports it, after the rows before it.
        for row in _Rows(file, dialect):
            if len(row) > width:
                width = max(width, used_width(row))
    return width


def _cells(rows: "_Rows", width: int) -> Iterator[Sequence[str | None]]:
    """The cells of each row that is not empty."""
    for row in rows:
        if not "".join(row).strip():
            continue
        if len(row) > width and not is_empty(row[width:]):
            raise ReadError(say("it changed while it was read"), transient=True)
        if len(row) != width:
            row = (row + [""] * width)[:width]
        yield row if all(row) else [cell or None for cell in row]


class _Rows:
    """The rows under the header. They end early where quoting is broken, and `gap` then says why.

    Quoting is strict, or one unclosed quote would swallow the rows after it.
    """

    def __init__(self, file: OpenFile, dialect: Dialect) -> None:
        self.gap: Gap | None = None
        self._dialect, self._limits = dialect, file.limits
        self._block_lines: list[str] = []
        self._lines_before_block = 0
        blocks = text_blocks(file.stream, file.options.encoding, file.limits)
        lines = chain.from_iterable(map(self._enter_block, blocks))
        self._reader = csv.reader(
            islice(lines, dialect.skipped_lines, None),
            delimiter=dialect.delimiter,
            skipinitialspace=dialect.spaced,
            strict=True,
        )

    def __iter__(self) -> Iterator[list[str]]:
        header_index = self._dialect.header_index
        return islice(self._all_rows(), 0 if header_index is None else header_index + 1, None)

    def _all_rows(self) -> Iterator[list[str]]:
        reader = self._reader
        while True:
            lines_before_row = reader.line_num
            try:
                for row in reader:
                    yield row
                    lines_before_row = reader.line_num
                return
            except csv.Error as error:
                recovered = self._recover(error, lines_before_row + 1 + self._dialect.skipped_lines)
            if recovered is None:
                return
            yield recovered

    def _enter_block(self, block: str) -> list[str]:
        self._lines_before_block += len(self._block_lines)
        self._block_lines = lines_of(block)
        return self._block_lines

    def _recover(self, error: csv.Error, first_line: int) -> list[str] | None:
        """The row that the strict reader refused, if it has only one meaning. Otherwise this sets `gap`."""
        # The csv module tells its errors apart by nothing but their text.
        if "field limit" in str(error):
            reason = say(
                "a cell on line {line} is longer than the limit of {count} characters",
                line=first_line,
                count=f"{self._limits.cell_bytes:,}",
            )
            self.gap = Gap(reason)
        elif "end of data" in str(error):
            may_be_half_written = not self._block_lines[-1].endswith(("\r", "\n"))
            reason = say("a quote on line {line} is never closed", line=first_line)
            self.gap = Gap(reason, transient=may_be_half_written)
        elif row := self._row_with_text_after_a_quote(first_line):
            return row
        else:
            reason = say(
                'a quote on line {line} is not closed where its cell ends. Write "" for a quote in a cell',
                line=first_line,
            )
            self.gap = Gap(reason)
        return None

    def _row_with_text_after_a_quote(self, first_line: int) -> list[str] | None:
        """Spreadsheets read `"a" b` as `a b`. So does this, where the row stays within its one line."""
        dialect = self._dialect
        if first_line != self._reader.line_num + dialect.skipped_lines:
            return None
        line = self._block_lines[first_line - self._lines_before_block - 1]
        # A quote that is still open takes in the empty line too, and only one row comes out.
        rows = list(csv.reader([line, ""], delimiter=dialect.delimiter, skipinitialspace=dialect.spaced))
        return rows[0] if len(rows) == 2 and '\\"' not in line else None
