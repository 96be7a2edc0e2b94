"""The tables of a file: the one entry for inputs, and for the `table` and `command` sources."""

import os
import re
import stat
from collections.abc import Callable, Collection, Iterable, Iterator
from pathlib import Path
from typing import IO

from msgspec.structs import replace

from reread.formats.decoding import AS_GUESSED_BEFORE, EncodingError, check_encoding
from reread.formats.detect import detect_table_format
from reread.formats.json_values import check_path
from reread.formats.options import InputOptions
from reread.formats.reader import OpenFile
from reread.formats.registry import FileFormat, import_reader
from reread.model.errors import ReadError
from reread.model.limits import DEFAULT_LIMITS, Limits
from reread.model.phrases import Message, message_of, say
from reread.model.tables import MAIN, Batch, Gap, Piece, Shape
from reread.model.values.numbers import number_readings
from reread.model.values.types import Formula, Record, Unreadable, Value, spell

_TOTAL_LABEL = (
    r"(?i)(?:grand? )?(?:total(?:s|es?)?|totaal|totaux|sum(?:me|a)?|gesamt(?:summe)?)"
    r"(?: general| général)? ?:?"
)


def check_options(options: InputOptions) -> None:
    """Raise ValueError, with the fix, for what the options' types cannot say."""
    check_encoding(options.encoding)
    check_path(options.records)
    if options.delimiter in ('"', "\r", "\n"):
        raise ValueError(say("`delimiter` cannot be a quote or a line end. Give the character between cells"))


def read_tables(file: OpenFile, file_format: FileFormat | None = None) -> Iterator[Piece]:
    """Every table of an open file, in the format that is given or else detected."""
    file_format = file_format or detect_table_format(file)
    assert file_format.table_reader is not None
    if file.options.records is not None and file_format.is_text and "records" not in file_format.options:
        raise ReadError(say("it is not JSON, which `records` needs"))
    taken = {name: getattr(file.options, name) for name in ("format", *file_format.options)}
    yield from import_reader(file_format.table_reader)(replace(file, options=InputOptions(**taken)))


def read_file(
    path: Path,
    options: InputOptions,
    *,
    known_columns: Collection[str] = (),
    named_fields: Collection[str] = (),
    is_input: bool = True,
    limits: Limits = DEFAULT_LIMITS,
) -> Iterator[Piece]:
    """The tables of a file on this machine. An input has only the main one.

    Raises ReadError if the file is missing, or cannot be opened or parsed. Every reason names the file.
    """
    try:
        check_options(replace(options, encoding=None) if options.encoding == AS_GUESSED_BEFORE else options)
    except ValueError as error:
        raise ReadError(say("{file}: {reason}", file=path.name, reason=error)) from None

    def read(stream: IO[bytes]) -> Iterator[Piece]:
        file = OpenFile(
            stream=stream,
            name=path.name,
            path=path,
            options=options,
            limits=limits,
            known_columns=tuple(known_columns),
            named_fields=tuple(named_fields),
        )
        return _read_input(file) if is_input else _read_source(file)

    yield from read_local_file(path, read)


def read_local_file(path: Path, read: Callable[[IO[bytes]], Iterator[Piece]]) -> Iterator[Piece]:
    """What `read` makes of a regular file, while that does not change. Every reason names the file."""
    try:
        with _open_regular_file(path) as stream:
            for piece in _while_unchanged(read(stream), stream, path):
                yield replace(piece, reason=_naming(path, piece.reason)) if isinstance(piece, Gap) else piece
    except EncodingError as error:
        raise EncodingError(_naming(path, message_of(error)), error.line) from None
    except ReadError as error:
        raise ReadError(_naming(path, message_of(error)), transient=error.transient) from None
    except OSError as error:
        raise cannot_open(path, error) from None


def main_table_only(pieces: Iterable[Piece]) -> Iterator[Piece]:
    for piece in pieces:
        table = piece.name if isinstance(piece, Shape) else piece.table
        if table in (MAIN, None):
            yield piece


def cannot_open(path: Path, error: OSError) -> ReadError:
    if isinstance(error, FileNotFoundError):
        return ReadError(say("{path} does not exist", path=path))
    is_locked = getattr(error, "winerror", None) in (32, 33)  # Another program has it open on Windows.
    cause = (error.strerror or str(error)).lower()
    return ReadError(say("{path} cannot be read: {reason}", path=path, reason=cause), transient=is_locked)


def _read_input(file: OpenFile) -> Iterator[Piece]:
    """Taken for a record, a total under an input would double every sum, and be asked for too."""
    file_format = detect_table_format(file)
    pieces = main_table_only(read_tables(file, file_format))
    if file.options.header_row is None and file_format.may_end_in_total:
        pieces = _refusing_units(pieces)
    if file.options.footer_rows:
        pieces = _without_last_records(pieces, file.options.footer_rows)
    elif file.options.footer_rows is None and file_format.may_end_in_total:
        pieces = _refusing_a_total(pieces)
    yield from pieces


def _read_source(file: OpenFile) -> Iterator[Piece]:
    """A total under a source's records is watched like any record."""
    file_format = detect_table_format(file)
    if file_format.source_type != "table":
        raise ReadError(
            say(
                "it is {what}. Read it with a source of `type: {type}`",
                what=file_format.noun,
                type=file_format.source_type,
            )
        )
    yield from read_tables(file, file_format)


def _without_last_records(pieces: Iterable[Piece], count: int) -> Iterator[Piece]:
    last_records: list[Record] = []
    for piece in pieces:
        if isinstance(piece, Batch):
            records = [*last_records, *piece.records]
            last_records = records[-count:]
            piece = Batch(records[:-count])
        yield piece


def _refusing_units(pieces: Iterable[Piece]) -> Iterator[Piece]:
    """Taken for a record, a row of units under the header would be asked for, and a repair would send it."""
    first_two: list[Record] = []
    for piece in pieces:
        if isinstance(piece, Batch) and len(first_two) < 2:
            first_two += piece.records[: 2 - len(first_two)]
            if len(first_two) == 2 and _is_units(*first_two):
                raise ReadError(
                    say(
                        "the row under its header looks like units, not a record. Remove that row or, "
                        "if it is a record, set `header_row`"
                    )
                )
        yield piece


def _is_units(record: Record, below: Record) -> bool:
    """Whether a row has only words or signs above numbers, and nothing above the names."""
    filled = {name: cell for name, cell in record.items() if spell(cell).strip()}
    if not filled or not any(spell(cell).strip() for name, cell in below.items() if name not in filled):
        return False
    return all(
        isinstance(cell, str) and not re.search(r"\d", cell) and _is_number(below.get(name))
        for name, cell in filled.items()
    )


def _refusing_a_total(pieces: Iterable[Piece]) -> Iterator[Piece]:
    last_record: Record = {}
    count = 0
    for piece in pieces:
        if isinstance(piece, Batch) and piece.records:
            last_record, count = piece.records[-1], count + len(piece.records)
        yield piece
    if count > 1 and _is_total(last_record):
        raise ReadError(
            say(
                "its last row looks like a total. Set `footer_rows: 1` to leave it out, "
                "or `footer_rows: 0` if it is a record"
            )
        )


def _is_total(record: Record) -> bool:
    """Whether a row is a label such as `Total`, and then nothing but numbers."""
    cells = [cell for cell in record.values() if _is_number(cell) or spell(cell).strip()]
    if len(cells) < 2 or not isinstance(cells[0], str) or not re.fullmatch(_TOTAL_LABEL, cells[0].strip()):
        return False
    return all(map(_is_number, cells[1:]))


def _is_number(cell: Value) -> bool:
    return isinstance(cell, Formula | Unreadable) or bool(number_readings(spell(cell).strip()))


def _open_regular_file(path: Path) -> IO[bytes]:
    _require_regular(path.stat())  # Merely opening a pipe or a device can block, or have an effect.
    stream = open(path, "rb", opener=_open_without_blocking)  # noqa: SIM115
    try:
        _require_regular(os.fstat(stream.fileno()))
    except ReadError:
        stream.close()
        raise
    return stream


def _open_without_blocking(name: str, flags: int) -> int:
    return os.open(name, flags | getattr(os, "O_NONBLOCK", 0))


def _require_regular(status: os.stat_result) -> None:
    if stat.S_ISDIR(status.st_mode):
        raise ReadError(say("it is a folder, not a file"))
    if not stat.S_ISREG(status.st_mode):
        raise ReadError(say("it is a pipe or a device, not a file"))


def _while_unchanged(pieces: Iterator[Piece], stream: IO[bytes], path: Path) -> Iterator[Piece]:
    """Nothing read after a change is passed on, since half a row would look like a wrong write."""

    def versions() -> list[tuple[int, ...]]:
        statuses = (os.fstat(stream.fileno()), path.stat())  # A new file may have taken the path.
        return [(it.st_ino, it.st_size, it.st_mtime_ns, it.st_ctime_ns) for it in statuses]

    def has_changed() -> bool:
        try:
            return versions() != first_versions
        except FileNotFoundError:
            return True

    first_versions = versions()
    reason = say("it changed while it was read")
    try:
        for piece in pieces:
            if not isinstance(piece, Shape) and has_changed():
                break
            yield piece
    except ReadError:
        if has_changed():
            raise ReadError(reason, transient=True) from None
        raise
    if has_changed():
        yield Gap(reason, transient=True)


def _naming(path: Path, reason: Message) -> Message:
    """The reason, led by the file's name unless it has that already."""
    if path.suffix and path.name in str(reason):
        return reason
    return say("{file}: {reason}", file=path.name, reason=reason)
