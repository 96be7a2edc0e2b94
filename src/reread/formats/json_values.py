"""JSON with its numbers exact, and the paths that find records in it."""

import json
import re
from collections.abc import Iterator
from itertools import chain, compress
from typing import Any, TypeAlias

import msgspec

from reread.formats.decoding import decode_text
from reread.model.errors import ReadError
from reread.model.limits import DEFAULT_LIMITS, NESTING, Limits
from reread.model.phrases import Message, Phrase, message_of, say
from reread.model.values.types import Record, Value, to_number, to_value

Steps: TypeAlias = tuple[str, ...]  # The names that lead from the top of a document to a place in it.

_DECODER = msgspec.json.Decoder(float_hook=to_number)
_LONGEST_INTEGER = 4300  # At this many digits, both Python and msgspec stop.
_JMESPATH_SYNTAX = r"""[][*|&(){}"'`<>=!]|^@(\.|$)"""
_STRING = r'(?s)"(?:[^"\\]++|\\.)*+"?'
_CONTAINERS = frozenset((dict, list))
_HINTED_PATHS = 3


class InvalidJsonError(ReadError):
    """The text is not the JSON that was expected. The message gives the line."""


def parse_json(data: bytes, encoding: str | None = None, limits: Limits = DEFAULT_LIMITS) -> Value:
    """One JSON document. Raises ReadError, which is transient if the document is cut short."""
    if len(data) > limits.json_bytes:
        most = f"{limits.json_bytes:,}"
        raise ReadError(say("the JSON is larger than the limit of {count} bytes. Use JSON Lines", count=most))
    return parse_json_text(decode_text(data, encoding), limits=limits)


def parse_json_text(text: str, first_line: int = 1, limits: Limits = DEFAULT_LIMITS) -> Value:
    """The same for text that is already decoded, and that starts at a given line of its file."""
    brackets = _count_opening_brackets(text)
    if brackets > limits.json_containers:
        _check_container_count(text, limits.json_containers)
    try:
        try:
            document: Value = _DECODER.decode(text)
        except (msgspec.DecodeError, ValueError):
            document = _parse_leniently(text, first_line)
    except RecursionError:
        raise _too_deep() from None
    except MemoryError:
        raise ReadError(say("the JSON does not fit in memory. Use JSON Lines")) from None
    if brackets > NESTING and any(depth > NESTING for depth, _ in enumerate(nesting_levels([document]), 1)):
        raise _too_deep()
    return document


def nesting_levels(values: list[Any]) -> Iterator[list[Any]]:
    """The objects and lists among some values, then those directly inside them, and so on.

    This visits every value of a large document, so the loops are left to `itertools`.
    """
    while level := list(compress(values, map(_CONTAINERS.__contains__, map(type, values)))):
        yield level
        values = list(chain.from_iterable(item.values() if type(item) is dict else item for item in level))


def _count_opening_brackets(text: str) -> int:
    return text.count("{") + text.count("[")


def _check_container_count(text: str, most: int) -> None:
    """This comes before parsing, which would fill the memory. Brackets inside strings do not count."""
    in_strings = sum(_count_opening_brackets(string[0]) for string in re.finditer(_STRING, text))
    if _count_opening_brackets(text) - in_strings > most:
        raise ReadError(
            say(
                "the JSON has more than the limit of {count} objects and lists. "
                "Use JSON Lines, or smaller pages",
                count=f"{most:,}",
            )
        )


def _parse_leniently(text: str, first_line: int) -> Value:
    """Unlike msgspec, Python's parser takes the NaN that Python writes, and gives the line of a mistake."""
    try:
        document: Value = json.loads(text, parse_float=to_number, parse_int=_integer, parse_constant=str)
    except json.JSONDecodeError as error:
        if not text.strip():
            raise ReadError(say("it is empty, where JSON was expected"), transient=True) from None
        line, column = error.lineno + first_line - 1, error.colno
        if _is_cut_short(error):
            reason = say("the JSON is cut short at line {line}, column {column}", line=line, column=column)
            raise InvalidJsonError(reason, transient=True) from None
        cause: Message = error.msg[0].lower() + error.msg[1:].removesuffix(" at")
        if is_trailing_comma(error):
            cause = say("a comma stands before the closing bracket")
        raise InvalidJsonError(
            say(
                "the JSON is not valid at line {line}, column {column}: {cause}",
                line=line,
                column=column,
                cause=cause,
            )
        ) from None
    return _without_surrogates(document) if re.search(r"\\u[dD]", text) else document


def is_trailing_comma(error: json.JSONDecodeError) -> bool:
    """Python says so itself only from 3.13."""
    before, rest = error.doc[: error.pos].rstrip(), error.doc[error.pos :]
    return "trailing comma" in error.msg or (before.endswith(",") and rest.startswith(("}", "]")))


def _is_cut_short(error: json.JSONDecodeError) -> bool:
    """Whether more text could still make a valid document of it."""
    before, rest = error.doc[: error.pos], error.doc[error.pos :].rstrip()
    if error.msg.startswith("Extra data") or (rest and not before.strip()):
        return False
    return (
        error.msg.startswith("Unterminated string")
        or any(word.startswith(rest) for word in ("true", "false", "null"))
        or re.fullmatch(r"[-.]|[eE][-+]?|\\?u[0-9a-fA-F]{0,4}", rest) is not None
    )


def _integer(spelling: str) -> int | str:
    return int(spelling) if len(spelling) <= _LONGEST_INTEGER else spelling


def _without_surrogates(value: Any) -> Any:
    """Half a surrogate pair cannot be stored or shown, so it keeps the spelling of its escape."""
    if isinstance(value, str):
        return value.encode("utf-8", "backslashreplace").decode()
    if isinstance(value, list):
        return [_without_surrogates(inner) for inner in value]
    if isinstance(value, dict):
        return {_without_surrogates(name): _without_surrogates(inner) for name, inner in value.items()}
    return value


def _too_deep() -> ReadError:
    return ReadError(say("the JSON is nested more than {count} levels deep", count=NESTING))


def check_path(path: str | None) -> None:
    """Raise ValueError if this is neither dotted names nor JMESPath."""
    if path and _is_jmespath(path):
        try:
            _compile(path)
        except ReadError as error:
            raise ValueError(message_of(error)) from None


def value_at(document: Value, path: str | None) -> Value:
    """The value at a path of dotted names, or of JMESPath. None where there is none."""
    if not path:
        return document
    if (steps := _steps_by_names(document, path)) is not None:
        for name in steps:
            assert isinstance(document, dict)
            document = document[name]
        return document
    if path.startswith("$."):  # JSONPath spells the root so.
        return value_at(document, path[2:])
    return to_value(_search(path, _compile(path), document)) if _is_jmespath(path) else None


def records_at(document: Value, path: str | None) -> list[Record]:
    """The list of objects at a path. Anything else is a ReadError, never an empty table."""
    found = value_at(document, path)
    place = f"`{path}`" if path else say("the top")
    if not isinstance(found, list):
        raise ReadError(
            say(
                "the JSON has {what} at {place}, not a list of records. {fix}",
                what=_describe(found),
                place=place,
                fix=_hint_at_records(document),
            )
        )
    records: list[Record] = []
    for entry in found:
        if not isinstance(entry, dict):
            raise ReadError(
                say(
                    "entry {number} of the JSON list at {place} is {what}, not an object. "
                    "For a list of plain values, set `records` to {path}",
                    number=len(records) + 1,
                    place=place,
                    what=_describe(entry),
                    path=(path or "") + "[*].{value: @}",
                )
            )
        records.append(entry)
    if path and "[" in path and _steps_by_names(document, path) is None:
        _check_projections(path.removeprefix("$."), document)
    return records


def places_of(document: Value, path: str | None) -> list[Steps]:
    """Each place in a document from which a path takes its records."""
    if not path:
        return [()]
    if (steps := _steps_by_names(document, path)) is not None:
        return [steps]
    if path.startswith("$."):
        return places_of(document, path[2:])
    return _places_read(_compile(path))[0] if _is_jmespath(path) else []


def _places_read(node: Any) -> tuple[list[Steps], bool]:
    """The places that a JMESPath reads, and whether it only names one, so that a later step goes deeper."""
    kind, children = node["type"], node["children"]
    if kind == "field":
        return [(node["value"],)], True
    if kind in ("current", "identity"):
        return [()], True
    if kind in ("subexpression", "pipe"):
        reached: Steps = ()
        for child in children:
            places, only_names = _places_read(child)
            if not only_names:
                return [(*reached, *steps) for steps in places], False
            reached += places[0]
        return [reached], True
    if kind in ("literal", "expref"):
        return [], False
    if kind.endswith("projection") or kind == "index_expression":
        children = children[:1]  # The others are read from what the first one gives.
    return [steps for child in children for steps in _places_read(child)[0]], False


def _steps_by_names(value: Value, path: str) -> Steps | None:
    """None if the names lead nowhere. A name may itself hold dots, as `@odata.nextLink` does."""
    if not isinstance(value, dict):
        return None
    if path in value:
        return (path,)
    for dot in re.finditer(r"\.", path):
        name = path[: dot.start()]
        if rest := _steps_by_names(value.get(name), path[dot.end() :]):
            return (name, *rest)
    return None


def _is_jmespath(path: str) -> bool:
    return re.search(_JMESPATH_SYNTAX, path) is not None


def _compile(path: str) -> Any:
    import jmespath

    try:
        return jmespath.compile(path).parsed
    except (ValueError, RecursionError):
        raise ReadError(
            say("`{path}` is not a path. Give dotted names, as in data.items, or JMESPath", path=path)
        ) from None


def _search(path: str, tree: Any, document: Value) -> Any:
    from jmespath.parser import ParsedResult

    try:
        return ParsedResult(path, tree).search(document)
    except (ValueError, TypeError, ArithmeticError):  # Their messages quote the data.
        raise ReadError(say("the JMESPath `{path}` does not fit the types in this JSON", path=path)) from None


def _check_projections(path: str, document: Value) -> None:
    """JMESPath drops the entries that lack a projected name, so a misspelling would give no records."""
    tree = _compile(path)
    while tree["type"] in ("projection", "flatten", "pipe", "filter_projection"):
        inner = tree["children"][0]
        if tree["type"] == "projection":
            given, kept = _search(path, inner, document), _search(path, tree, document)
            if isinstance(given, list) and isinstance(kept, list) and len(kept) < len(given):
                raise ReadError(
                    say(
                        "{count} of {total} entries of the JSON have nothing at `{path}`. Correct `records`, "
                        "or pass over such entries with a filter, as in items[?name].name",
                        count=len(given) - len(kept),
                        total=len(given),
                        path=path,
                    )
                )
        tree = inner


def _describe(value: Value) -> Phrase:
    kinds = {
        type(None): say("nothing"),
        dict: say("an object"),
        list: say("a list"),
        str: say("text"),
        bool: say("a boolean"),
    }
    return kinds.get(type(value), say("a number"))


def _hint_at_records(document: Value) -> Phrase:
    if isinstance(document, list):
        return say("The top is a list, which needs no `records`")
    paths = [f"`{path[:60]}`" for path in _paths_to_records(document, depth=3)[:_HINTED_PATHS]]
    if not paths:
        return say("Set `records` to the path of the list, or to [@] if the document is one record")
    choices: Message = paths[0]
    for path in paths[1:]:
        choices = say("{one} or {other}", one=choices, other=path)
    return say("Set `records` to {paths}", paths=choices)


def _paths_to_records(value: Value, depth: int) -> list[str]:
    """The dotted paths to lists that are empty or start with an object, the shallowest first."""
    if not isinstance(value, dict) or not depth:
        return []
    here, below = [], []
    for name, inner in value.items():
        if isinstance(inner, list) and (not inner or isinstance(inner[0], dict)):
            here.append(name)
        below += [f"{name}.{path}" for path in _paths_to_records(inner, depth - 1)]
    return here + below
