"""A contract's text as plain values with their lines, and a Python mapping as such text."""

import datetime as dt
import enum
import json
import os
import re
from collections.abc import Iterator, Mapping
from decimal import Decimal
from functools import cached_property
from typing import Any

import msgspec

from reread.contract.mistake import Mistake, check_characters, too_deep, too_large, too_many
from reread.contract.model import Place, error_at
from reread.formats.decoding import EncodingError, decode_text
from reread.model.limits import DEFAULT_LIMITS, NESTING, Limits
from reread.model.phrases import Phrase, say
from reread.model.values.numbers import exact_number
from reread.model.values.types import spell, to_number


class Document(msgspec.Struct, frozen=True):
    """What a contract's text says, before anything is checked against the language."""

    value: Any  # This is None, a bool, an int, a Decimal or a str, or lists and dicts of them.
    lines: Mapping[Place, int]


def decode(data: bytes, file: str = "contract", limits: Limits = DEFAULT_LIMITS) -> str:
    """Return a contract file's bytes as text. They are UTF-8, or what their byte-order mark says."""
    if len(data) > limits.contract_bytes:
        raise error_at(file, {}, (), too_large(limits).message)
    try:
        return decode_text(data)
    except EncodingError as error:
        message = say("This is not UTF-8 text. Save the file as UTF-8.")
        raise error_at(file, {(): error.line}, (), message) from None


def read_document(text: str, file: str = "contract", limits: Limits = DEFAULT_LIMITS) -> Document:
    """Read YAML or JSON. Raises ContractError, with the line and the likely fix, if it is neither."""
    try:
        return _read(text.removeprefix("\ufeff"), file, limits)
    except Mistake as mistake:
        lines: dict[Place, int] = {(): mistake.line} if mistake.line else {}
        raise error_at(file, lines, mistake.place, mistake.message) from None


def document_text(mapping: Mapping[Any, Any], limits: Limits = DEFAULT_LIMITS) -> str:
    """Write a contract that was given as a Python mapping as JSON, which parses back to the same contract."""
    try:
        plain = _PlainCopier(limits).copy(mapping, ())
    except Mistake as mistake:
        raise error_at("contract", {}, mistake.place, mistake.message) from None
    encoded = msgspec.json.Encoder(decimal_format="number").encode(plain)
    indented = msgspec.json.format(encoded, indent=2) + b"\n"
    return (indented if len(indented) <= limits.contract_bytes else encoded).decode()


def _read(text: str, file: str, limits: Limits) -> Document:
    if len(text) > limits.contract_bytes or len(text.encode("utf-8", "replace")) > limits.contract_bytes:
        raise too_large(limits)
    check_characters(text, (), first_line=1)
    if re.match(r"\s*\{", text):
        try:
            return _read_json(text, limits)
        except json.JSONDecodeError as error:
            if file.lower().endswith(".json"):  # Any other file may be YAML that starts with a brace.
                raise _json_mistake(error) from None
    from reread.contract.yaml_text import read_yaml

    return Document(*read_yaml(text, limits))


def _read_json(text: str, limits: Limits) -> Document:
    """The library for JSON tells no lines. So when one is needed, the text is read again as YAML."""
    try:
        value = json.loads(
            text,
            object_pairs_hook=_without_repeats,
            parse_int=exact_number,
            parse_float=exact_number,
            parse_constant=str,
        )
        count = _count_checked_nodes(value)
    except (Mistake, RecursionError) as error:
        from reread.contract.yaml_text import raise_with_line

        raise_with_line(text, limits)
        raise error if isinstance(error, Mistake) else too_deep() from None
    if count > limits.contract_nodes:
        raise too_many(limits)
    return Document(value, _JsonLines(text, limits))


def _count_checked_nodes(value: Any) -> int:
    """Count the keys and values level by level, and refuse deep nesting and halves of characters."""
    level, count = [value], 0
    for _ in range(NESTING):
        count += len(level)
        inner: list[Any] = []
        for node in level:
            if isinstance(node, dict | list):
                inner += [*node, *node.values()] if isinstance(node, dict) else node
        check_characters("".join(node for node in inner if isinstance(node, str)), ())
        level = inner
    if any(isinstance(node, dict | list) for node in level):
        raise too_deep()
    return count + len(level)


class _JsonLines(Mapping[Place, int]):
    """The line of each place in a JSON text, worked out when an error first asks for one."""

    def __init__(self, text: str, limits: Limits) -> None:
        self._text, self._limits = text, limits

    @cached_property
    def _lines(self) -> Mapping[Place, int]:
        from reread.contract.yaml_text import lines_of_json

        return lines_of_json(self._text, self._limits)

    def __getitem__(self, place: Place) -> int:
        return self._lines[place]

    def __iter__(self) -> Iterator[Place]:
        return iter(self._lines)

    def __len__(self) -> int:
        return len(self._lines)


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        raise Mistake((), say("A key is repeated. Rename or remove one."))
    return mapping


def _json_mistake(error: json.JSONDecodeError) -> Mistake:
    problem = error.msg.removesuffix(" at").removesuffix(" starting")
    problem = problem[:1].lower() + problem[1:]
    message = say(
        "This is not valid JSON: {problem} at column {column}.", problem=problem, column=error.colno
    )
    return Mistake((), message, _json_fix(error), line=error.lineno)


def _json_fix(error: json.JSONDecodeError) -> Phrase:
    from reread.formats.json_values import is_trailing_comma

    rest = error.doc[error.pos :]
    if is_trailing_comma(error):
        return say("Remove the comma before the closing bracket.")
    if rest.startswith(("'", "“", "”", "‘", "’")):
        return say('Use straight double quotes (").')
    if rest.startswith(("/", "#")):
        return say("JSON has no comments. Remove it, or write the contract in YAML.")
    if "escape" in error.msg:
        return say("Write a backslash as \\\\.")
    return say("Look for a missing comma, quote or bracket.")


class _PlainCopier:
    """Copies Python objects as the plain values that a contract may hold, within the limits.

    It counts as it goes, since one object may stand in many places, or inside itself.
    """

    def __init__(self, limits: Limits) -> None:
        self._limits = limits
        self._nodes = self._characters = 0

    def copy(self, thing: Any, place: Place) -> Any:
        self._nodes += 1
        if self._nodes > self._limits.contract_nodes:
            raise too_many(self._limits)
        if type(thing) is str or not isinstance(thing, Mapping | list | tuple):
            return self._copy_scalar(thing, place)
        if len(place) >= NESTING:
            raise too_deep()
        if not isinstance(thing, Mapping):
            return [self.copy(inner, (*place, index)) for index, inner in enumerate(thing)]
        plain = {}
        for key, inner in thing.items():
            name = "null" if key is None else spell(self.copy(key, place))
            if name in plain:
                message = say(
                    "The key {key} is repeated, once as text. Rename or remove one.", key=repr(name)
                )
                raise Mistake(place, message)
            plain[name] = self.copy(inner, (*place, name))
        return plain

    def _copy_scalar(self, thing: Any, place: Place) -> Any:
        value = _plain_scalar(thing, place)
        if isinstance(value, str):
            self._characters += len(value)
            if self._characters > self._limits.contract_bytes:
                raise too_large(self._limits)
            check_characters(value, place)
        return value


def _plain_scalar(thing: Any, place: Place) -> Any:
    if thing is None or type(thing) in (str, bool):
        return thing
    if isinstance(thing, enum.Enum):
        return _plain_scalar(thing.value, place)
    if isinstance(thing, int | float | Decimal):
        return to_number(repr(float(thing)) if isinstance(thing, float) else str(Decimal(thing)))
    if isinstance(thing, str | os.PathLike):
        return str(os.fsdecode(thing))
    if isinstance(thing, dt.date | dt.time):
        return thing.isoformat()
    if isinstance(thing, dt.timedelta):
        return f"{to_number(repr(thing.total_seconds())):f}s"
    from uuid import UUID

    if isinstance(thing, UUID):
        return str(thing)
    message = say(
        "A contract cannot hold a {type}. Give text, a number or a list.", type=type(thing).__name__
    )
    raise Mistake(place, message)
