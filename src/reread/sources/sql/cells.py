"""Turning the rows that a driver returns into records."""

import datetime as dt
import hashlib
import re
from collections.abc import Sequence
from decimal import Decimal
from math import isfinite
from typing import Any

import msgspec

from reread.formats.json_values import parse_json
from reread.model.errors import ReadError
from reread.model.limits import NUMBER_DIGITS, Limits
from reread.model.values.codec import decode
from reread.model.values.records_by_column import ColumnValues, RecordsByColumn
from reread.model.values.types import Record, Value, to_value
from reread.sources.sql.dialect import Column

Rows = Sequence[Sequence[Any]]
_VALUE_TYPES = frozenset({str, int, bool, dt.date, dt.datetime, dt.time, type(None)})


def cell_value(cell: object, limits: Limits) -> Value:
    """A large blob is known by its hash, which is enough to show a change."""
    if isinstance(cell, bytes) and len(cell) > limits.spelled_blob_bytes:
        return f"sha256:{hashlib.sha256(cell).hexdigest()}"
    return to_value(cell)


def as_blob(text: str) -> bytes | None:
    """The blob that reads as this text, if any does."""
    return bytes.fromhex(text[2:]) if re.fullmatch("0x(?:[0-9a-fA-F]{2})*", text) else None


def to_records(columns: Sequence[Column], rows: Rows, limits: Limits) -> Sequence[Record]:
    """It works a column at a time, since most columns need nothing done."""
    if not (columns and rows):
        return [{} for _ in rows]
    by_column = zip(columns, zip(*rows, strict=True), strict=True)
    return RecordsByColumn(
        {column.name: _column_values(column, cells, limits) for column, cells in by_column}
    )


def _column_values(column: Column, cells: Sequence[Any], limits: Limits) -> ColumnValues:
    types = set(map(type, cells))
    other_types = types - _VALUE_TYPES
    if column.kind == "json":
        values = [
            json_or_text(cell, limits) if isinstance(cell, str) else cell_value(cell, limits)
            for cell in cells
        ]
    elif not other_types or (other_types == {Decimal} and _are_plain_decimals(cells)):
        return ColumnValues(cells, types)
    elif types <= {float, int, type(None)} and all(map(isfinite, filter(None, cells))):
        values = decode(msgspec.json.encode(cells))  # It gives the digits of `repr` in a third of the time.
    else:
        values = [cell if type(cell) in _VALUE_TYPES else cell_value(cell, limits) for cell in cells]
    return ColumnValues(values, set(map(type, values)))


def _are_plain_decimals(cells: Sequence[Any]) -> bool:
    """Whether `to_number` would keep each: none is too long, NaN or infinite, or has an exponent."""
    spellings = [str(cell) for cell in cells if cell is not None]
    return max(map(len, spellings)) <= NUMBER_DIGITS and not "".join(spellings).strip("-.0123456789")


def json_or_text(text: str, limits: Limits) -> Value:
    """A JSON column may hold a document past a limit or, in SQLite, any text. As text, a change shows."""
    try:
        return parse_json(text.encode(), limits=limits)
    except (ReadError, ValueError):
        return text
