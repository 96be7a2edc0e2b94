"""Values as JSON and back, with nothing lost. Plain values are plain JSON, which other tools can scan."""

import datetime as dt
from collections.abc import Iterable, Sequence
from contextlib import suppress
from decimal import Decimal
from functools import lru_cache
from operator import attrgetter
from typing import Any, cast

import msgspec

from reread.model.phrases import Phrase
from reread.model.values.records_by_column import ColumnValues, RecordsByColumn
from reread.model.values.types import (
    Formula,
    PartlyHidden,
    Record,
    Secret,
    Unreadable,
    Value,
    types_in_records,
)

# Any other value is stored as a mapping with this key, which holds the name of its type and its parts.
TAG = "$reread"
_PHRASE = "phrase"  # Beside the tag of an unreadable value, this key keeps what can be translated.
_QUOTED_TAG, _QUOTED_PHRASE = f'"{TAG}"'.encode(), f'"{_PHRASE}"'.encode()
_PLAIN_TYPES = frozenset((str, int, Decimal, bool, type(None)))
_TIME_TAGS = {dt.datetime: "datetime", dt.date: "date", dt.time: "time"}  # A datetime is a date too.
_TIME_START = b'{%b:["datetime",' % _QUOTED_TAG
_encoder = msgspec.json.Encoder(decimal_format="number")
_decoder = msgspec.json.Decoder(float_hook=Decimal)


def encode_records(records: Iterable[Record]) -> bytes:
    """Encode records as JSON Lines."""
    if isinstance(records, RecordsByColumn) and TAG not in records.columns:
        # A struct takes no name that needs an escape, and JSON no lone surrogate.
        with suppress(ValueError):
            columns = map(_packed_column, records.columns.values())
            return _encoder.encode_lines(list(map(_struct_with(tuple(records.columns)), *columns)))
    batch = list(records)
    try:
        if types_in_records(batch) <= _PLAIN_TYPES and _QUOTED_TAG not in (
            lines := _encoder.encode_lines(batch)
        ):
            return lines
        return _encoder.encode_lines([_pack(record, False, True) for record in batch])
    except UnicodeEncodeError:
        return _encoder.encode_lines([_pack(record, True, True) for record in batch])


@lru_cache(maxsize=256)
def _struct_with(names: tuple[str, ...]) -> Any:
    """A struct is encoded as a mapping is, and is made several times as quickly."""
    fields = {f"field_{position}": name for position, name in enumerate(names)}
    return msgspec.defstruct("Line", list(fields), rename=fields, gc=False)


def _packed_column(column: ColumnValues) -> Sequence[Any]:
    if column.types <= _PLAIN_TYPES:
        return column.values
    if column.types <= {dt.date, type(None)}:
        return list(map(_encoded_day, cast("Sequence[dt.date | None]", column.values)))
    if column.types == {dt.datetime} and set(map(attrgetter("tzinfo"), column.values)) <= {None, dt.UTC}:
        # The encoder spells these as `isoformat` does, but for the Z, and in a fifth of the time.
        times = _encoder.encode_lines(column.values).replace(b"Z", b"+00:00")
        tagged = _TIME_START + times[:-1].replace(b"\n", b"]}\n" + _TIME_START) + b"]}"
        return list(map(msgspec.Raw, tagged.split(b"\n")))
    return [_pack(value, False, True) for value in column.values]


@lru_cache(maxsize=4096)
def _encoded_day(day: dt.date | None) -> msgspec.Raw:
    """Days repeat. Times cannot be cached so, since equal ones may differ in their zones."""
    return msgspec.Raw(encode(day))


def decode_records(lines: bytes) -> list[Record]:
    records: list[Any] = _decoder.decode_lines(lines)
    return [_unpack(record) for record in records] if _QUOTED_TAG in lines else records


def encode(value: Any, *, phrases: bool = False) -> bytes:
    """Encode any nesting of values, lists and mappings. What is hashed or compared must lack `phrases`."""
    try:
        return _encoder.encode(value if _is_plain(value) else _pack(value, False, phrases))
    except UnicodeEncodeError:
        return _encoder.encode(_pack(value, True, phrases))


def encode_each(values: list[Any], parts: Iterable[Value]) -> list[bytes]:
    """`encode` for many lists at once, in which nothing but the `parts` may be other than plain."""
    if _PLAIN_TYPES.issuperset(map(type, parts)):
        with suppress(UnicodeEncodeError):
            return list(map(_encoder.encode, values))
    return list(map(encode, values))


def decode(data: bytes) -> Any:
    value = _decoder.decode(data)
    return _unpack(value) if _QUOTED_TAG in data else value


def without_phrases(line: bytes) -> bytes:
    """A stored record in the form that can be compared with one from a baseline that kept no phrases."""
    if _QUOTED_TAG in line and _QUOTED_PHRASE in line:
        return encode(decode(line)) + line[len(line.rstrip()) :]
    return line


def identical(one: Record, other: Record) -> bool:
    """Whether two records are surely the same. `==` alone would take `true` for 1."""
    try:
        return one == other and _encoder.encode(one) == _encoder.encode(other)
    except UnicodeEncodeError:
        return False


def _is_plain(value: Any) -> bool:
    """Whether nothing in it needs a tag. It is far quicker than `_pack`, which calls itself for each part."""
    parts = [value]
    for part in parts:
        kind = type(part)
        if kind in _PLAIN_TYPES:
            continue
        if kind is list or kind is tuple:
            parts += part
        elif kind is dict and TAG not in part:
            parts += part.values()
        else:
            return False
    return True


def _pack(value: Any, escape_surrogates: bool, phrases: bool = False) -> Any:
    """Replace each value that is not plain JSON with its tagged form."""
    kind = type(value)
    if kind in _TIME_TAGS:
        return {TAG: [_TIME_TAGS[kind], value.isoformat()]}
    if kind is str:
        # An undecodable file name holds lone surrogates, which JSON cannot.
        if escape_surrogates and _has_lone_surrogate(value):
            return {TAG: ["bytes", value.encode("utf-8", "surrogatepass").hex()]}
        return value
    if kind in _PLAIN_TYPES or kind is float:
        return value
    if isinstance(value, dict | list | tuple):
        return _pack_container(value, escape_surrogates, phrases)
    if isinstance(value, Secret) and value.masked is None:  # The ids of stored items hash this form.
        return {TAG: ["secret", _pack([value.exact, value.text, value.other], escape_surrogates)]}
    if isinstance(value, Formula | Secret | Unreadable):
        return _pack_struct(value, escape_surrogates, phrases)
    if name := next((name for base, name in _TIME_TAGS.items() if isinstance(value, base)), None):
        return {TAG: [name, value.isoformat()]}
    raise TypeError(f"a {kind.__name__} is not a value that a record may hold")


def _pack_struct(value: Formula | Secret | Unreadable, escape_surrogates: bool, phrases: bool) -> Any:
    parts = value.english_parts() if isinstance(value, Unreadable) else msgspec.structs.astuple(value)
    packed = {TAG: [type(value).__name__.lower(), _pack(parts, escape_surrogates, phrases)]}
    if phrases and isinstance(value, Unreadable) and isinstance(value.reason, Phrase):
        packed[_PHRASE] = _pack(msgspec.to_builtins(value.reason), escape_surrogates)
    return packed


def _pack_container(
    value: dict[str, Any] | list[Any] | tuple[Any, ...], escape_surrogates: bool, phrases: bool
) -> Any:
    """Most elements are plain, and a call for each would take most of the time."""
    kept = frozenset() if escape_surrogates else _PLAIN_TYPES
    if not isinstance(value, dict):
        if kept.issuperset(map(type, value)):
            return value
        return [inner if type(inner) in kept else _pack(inner, escape_surrogates, phrases) for inner in value]
    if TAG in value or (escape_surrogates and any(map(_has_lone_surrogate, value))):
        return {TAG: ["mapping", _pack(list(value.items()), escape_surrogates, phrases)]}
    packed = value
    for name, inner in value.items():
        if type(inner) not in kept:
            if packed is value:
                packed = dict(value)
            packed[name] = _pack(inner, escape_surrogates, phrases)
    return packed


def _has_lone_surrogate(text: str) -> bool:
    if text.isascii():
        return False
    try:
        text.encode()
    except UnicodeEncodeError:
        return True
    return False


_READERS_BY_TAG: dict[str, Any] = {
    "bytes": lambda text: bytes.fromhex(text).decode("utf-8", "surrogatepass"),
    "mapping": dict,
    "date": dt.date.fromisoformat,
    "datetime": dt.datetime.fromisoformat,
    "time": dt.time.fromisoformat,
    "formula": lambda parts: Formula(*parts),
    "partlyhidden": lambda parts: PartlyHidden(*parts),
    "secret": lambda parts: Secret(*parts),
    "unreadable": lambda parts: Unreadable(*parts),
}


def _phrase(template: str, values: dict[str, Any]) -> Phrase:
    return Phrase(template, {name: v if type(v) is str else _phrase(*v) for name, v in values.items()})


def _unpack(value: Any) -> Any:
    if type(value) is dict:
        if TAG in value:
            name, inner = value[TAG]
            if _PHRASE in value:
                return _READERS_BY_TAG[name]([_phrase(*_unpack(value[_PHRASE])), *_unpack(inner)[1:]])
            unpacked: Value = _READERS_BY_TAG[name](_unpack(inner))
            return unpacked
        return {
            name: inner if type(inner) in _PLAIN_TYPES else _unpack(inner) for name, inner in value.items()
        }
    return [_unpack(inner) for inner in value] if type(value) is list else value
