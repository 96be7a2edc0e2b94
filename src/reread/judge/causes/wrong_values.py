"""Words a wrong value: what was expected and found, and the likely cause where there is one."""

import datetime as dt
import unicodedata
from collections.abc import Sequence
from decimal import Decimal

from msgspec.structs import replace

from reread.contract.model import Condition, Conditions, Ref, Test
from reread.contract.operators import operator_named
from reread.judge.causes.changed_words import changed_words
from reread.judge.changes import Pair
from reread.judge.counts import more_fields
from reread.judge.items import Item
from reread.judge.matching.bindings import placeholders_and_refs
from reread.judge.matching.conditions import holds
from reread.model.file_fields import FILE_LISTS
from reread.model.findings import Difference, quoted
from reread.model.phrases import Message, Phrase, joined, say, standing_for
from reread.model.values.columns import LITERAL, Column
from reread.model.values.dates import date_readings
from reread.model.values.numbers import number_readings, significant_digits
from reread.model.values.stored_types import is_error_value, spelled_type, stored_type
from reread.model.values.types import Formula, Secret, Value, fold, result_of, spell

_MOST_NAMED = 4
_NEAR_RATIO = 0.8  # How alike two texts must be for one to be a near name.
_LONGEST_NAME = 200
_FLOAT_DIGITS = 13  # A number with more may have been through binary floating point.
_WITHOUT_CAUSE = (list, dict, Secret, type(None))
_DAYS_FROM_1900_TO_1904 = 1462  # Between the two date systems of spreadsheets.


def explain_differences(
    item: Item, pair: Pair, conditions: Conditions, differences: list[Difference]
) -> list[Phrase]:
    """A phrase for each of the first few conditions that a record does not meet, and one for the rest."""
    phrases = [_explain(item, pair, conditions[each.field], each) for each in differences[:_MOST_NAMED]]
    if len(differences) > _MOST_NAMED:
        phrases.append(more_fields(len(differences) - _MOST_NAMED))
    return phrases


def respelling_hint(before: Value, found: Value, column: Column) -> Phrase | None:
    """The hint for a value that was only saved again under other regional settings."""
    if column.type is not None or not isinstance(before, str) or not isinstance(found, str):
        return None
    for kind, read in (("number", number_readings), ("date", date_readings)):
        if set(read(before.strip()).values()) & set(read(found.strip()).values()):
            return _declare_type_hint(column, kind)
    return None


def _explain(item: Item, pair: Pair, condition: Condition, difference: Difference) -> Phrase:
    name, found, record = difference.field, difference.found, pair.record
    if fold(name) == "attachments.sha256" and (about_files := _explain_attachments(item, difference)):
        return about_files
    fact = say(
        "{field} is {found}, expected {expected}",
        field=name,
        found=quoted(found),
        expected=_expectation_in_words(difference.expected)
        or item.bindings.as_expected(condition, difference.expected),
    )
    if words := changed_words(item.table, pair, name):
        expected = fact.values["expected"]
        fact = standing_for(say("{fact}, expected {expected}", fact=words, expected=expected), fact)
    if fold(name) in FILE_LISTS and (about_one := _explain_inner_file(item, found, condition)):
        return standing_for(about_one, fact)
    if cause := _storage_cause(item, item.table.view.get(record, name), name, condition):
        return say("{fact} ({cause})", fact=fact, cause=cause)
    test, *more = condition
    if more or not operator_named(test.op).names_value:
        return fact
    choices = item.bindings.resolve(test.operand) if test.op == "equals" else []
    expected_column = choices[0].column if choices else LITERAL
    cause = _belongs_to_neighbour(item, name, condition, found) or _likely_cause(
        found, item.table.view.column(name), difference.expected, expected_column
    )
    return say("{fact} ({cause})", fact=fact, cause=cause) if cause else fact


def _storage_cause(item: Item, stored: Value, name: str, condition: Condition) -> Phrase | None:
    """Says so if a value fails only for how it is stored."""
    column, value = item.table.view.column(name), result_of(stored)
    if column.in_workbook and is_error_value(value):
        return say("it is an error value")
    if not (column.in_workbook or item.table.shape.alternatives) and item.bindings.copied(condition):
        return None  # Plain equality has overlooked already how a value is stored.
    untyped = tuple(test for test in condition if test.op != "type")
    if holds(stored, untyped, column, replace(item.bindings, lenient=True), False) is not True:
        return None
    if isinstance(value, str) and holds(value.strip(), condition, column, item.bindings, False) is True:
        return say("they differ in outer spaces")
    is_by_type = column.in_workbook or untyped != condition
    if isinstance(stored, Formula) and untyped != condition and Test("type", "formula") not in condition:
        return say("it is stored as a formula")
    if is_by_type and Test("type", "formula") in condition and not isinstance(stored, Formula):
        return say("it was typed in, and is no formula")
    if column.in_workbook and spelled_type(value) == "number":
        return say("it is stored as text, so the sheet's SUM will skip it")
    if column.in_workbook and spelled_type(value) == "date":
        return say("it is stored as text, not as a date")
    causes = {"text": say("it is stored as text"), "number": say("it is stored as a number")}
    return causes.get(stored_type(value) or "") if is_by_type else None


def _explain_inner_file(item: Item, files: Value, condition: Condition) -> Phrase | None:
    """Says what is amiss in the member or attachment that a condition names, and not in the whole list."""
    for test in condition:
        if test.op != "element" or holds(files, (test,), LITERAL, item.bindings, False) is not False:
            continue
        key = next((key for key in ("path", "name") if key in test.operand), None)
        if key is None or not isinstance(files, list):
            continue
        shown = item.table.masked(item.bindings.show(test.operand))
        for file in files:
            if not isinstance(file, dict):
                continue
            unmet = [
                field
                for field, tests in test.operand.items()
                if holds([file], (Test("element", {field: tests}),), LITERAL, item.bindings, False) is False
            ]
            if unmet and key not in unmet and unmet[0] in file:
                return say(
                    "in {file}, {field} is {found}, expected {expected}",
                    file=quoted(file[key]),
                    field=unmet[0],
                    found=quoted(file[unmet[0]]),
                    expected=_expectation_in_words(shown[unmet[0]]) or quoted(shown[unmet[0]]),
                )
        names = [file.get(key) for file in files if isinstance(file, dict)]
        if not any(holds(name, test.operand[key], LITERAL, item.bindings, False) is True for name in names):
            return say("it holds no {file}, only {files}", file=quoted(shown[key]), files=quoted(names))
    return None


def _explain_attachments(item: Item, difference: Difference) -> Phrase | None:
    """Names attachments by the watched files that have their content, since a hash alone says nothing."""

    def as_files(hashes: Sequence[Value]) -> str:
        names = []
        for digest in map(spell, hashes[:_MOST_NAMED]):
            path = item.case.paths_by_hash.get(digest)
            names.append(f"{path} ({digest[:8]}…)" if path else f"{digest[:8]}…")
        return ", ".join(names)

    found, wanted = _as_list(difference.found or []), _as_list(difference.expected)
    are_hashes = bool(wanted) and all(isinstance(value, str) for value in (*found, *wanted))
    if not found:
        expected = (
            as_files(wanted)
            if are_hashes
            else _expectation_in_words(difference.expected) or quoted(difference.expected)
        )
        return say("no attachment, expected {expected}", expected=expected)
    if are_hashes and not any(digest in wanted for digest in found):
        return say(
            "the attachment is another file: {found}, expected {expected}",
            found=as_files(found),
            expected=as_files(wanted),
        )
    return None


def _as_list(value: Value) -> list[Value]:
    return value if isinstance(value, list) else [value]


def _expectation_in_words(expected: Value) -> Message | None:
    """The expectations that have shorter words than those of their operators."""
    match expected:
        case {"contains": wanted, **rest} if not rest:
            return say(
                "to contain {values}", values=joined([quoted(part) for part in _as_list(wanted)], ", ")
            )
        case {"is": value, "type": str(), **rest} if not rest:
            return quoted(value)
        case {"ref": str(ref), **rest} if not rest:
            return say("the value of {ref}, which is not confirmed", ref=ref)
    return None


def _belongs_to_neighbour(item: Item, name: str, condition: Condition, found: Value) -> Phrase | None:
    """Says so if a value is the one that is required of the row above or below."""
    column = item.table.view.column(name)
    # What a ref means for the neighbour is not known, since the prefilter may have taken its record out.
    leaves = placeholders_and_refs(condition) if item.effect_items.refs else ()
    if found is None or any(isinstance(leaf, Ref) for leaf in leaves):
        return None
    for step in (-1, 1):
        neighbour = item.effect_items.bindings_at(item.number + step)
        if neighbour and holds(found, condition, column, neighbour, False) is True:
            return say("it belongs to the previous row") if step < 0 else say("it belongs to the next row")
    return None


def _likely_cause(found: Value, column: Column, expected: Value, expected_column: Column) -> Phrase | None:
    if isinstance(found, _WITHOUT_CAUSE) or isinstance(expected, _WITHOUT_CAUSE):
        return None
    found_text, expected_text = spell(found).strip(), spell(expected).strip()
    if (
        expected_text[:1] == "0"
        and expected_text[1:2].isdecimal()
        and expected_text.lstrip("0") == found_text.lstrip("0")
        and len(found_text) < len(expected_text)
    ):
        return say("leading zeros were lost")
    if (found_dates := column.dates(found)) and (expected_dates := expected_column.dates(expected)):
        return _date_cause(found_dates[0], expected_dates[0], column)
    found_numbers, expected_numbers = column.numbers(found), expected_column.numbers(expected)
    if found_numbers and expected_numbers:
        return _number_cause(Decimal(found_numbers[0]), Decimal(expected_numbers[0]), column, expected_text)
    if found_text == expected_text:
        return say("they differ in outer spaces") if column.type == "path" else None
    if isinstance(found, str) and column.type != "formula":
        return _text_cause(found_text, expected_text)
    return None


def _date_cause(found: dt.date, expected: dt.date, column: Column) -> Phrase | None:
    if found == expected:
        return _declare_type_hint(column, "date")
    swapped = (found.year, found.day, found.month)
    if swapped == (expected.year, expected.month, expected.day) and found.day != found.month:
        return say("day and month are swapped")
    if abs(found.toordinal() - expected.toordinal()) == _DAYS_FROM_1900_TO_1904:
        return say("the 1900 and 1904 date systems were mixed")
    return None


def _number_cause(found: Decimal, expected: Decimal, column: Column, expected_text: str) -> Phrase | None:
    if found == expected:
        return _declare_type_hint(column, "number")
    if found == -expected:
        return say("the sign is reversed")
    digits, expected_digits = significant_digits(found), significant_digits(expected)
    has_marks = not expected_text.isdecimal()
    if digits == expected_digits or (has_marks and found in number_readings(expected_text).values()):
        return say("the decimal mark moved")
    if len(expected_digits) <= len(digits) <= _FLOAT_DIGITS:
        return None
    error = abs(found - expected)
    last_place = Decimal(1).scaleb(found.adjusted() - len(digits) + 1)
    was_rounded = len(digits) < len(expected_digits) and error < min(last_place, Decimal(1))
    was_a_float = len(digits) > _FLOAT_DIGITS and error < abs(expected).scaleb(-14)
    return say("precision was lost") if was_rounded or was_a_float else None


def _declare_type_hint(column: Column, kind: str) -> Phrase:
    option = f"columns: {{{column.name}: {kind}}}"
    return say("the same value in another spelling: if that will do, declare {option}", option=option)


def _text_cause(found: str, expected: str) -> Phrase | None:
    if found.casefold() == expected.casefold():
        return say("they differ in case")
    if _without_accents_or_spaces(found) == _without_accents_or_spaces(expected):
        return say("they differ in accents or spaces")
    if found.encode("cp1252", "replace").decode("utf-8", "replace") == expected:
        return say("it was written in the wrong encoding")
    if len(found) >= 4 and expected.startswith(found):
        return say("it was cut short")
    if 5 <= len(expected) <= _LONGEST_NAME and _is_near(found[:_LONGEST_NAME], expected):
        return say("a near name")
    return None


def _is_near(found: str, expected: str) -> bool:
    from difflib import SequenceMatcher

    # A character that the other text lacks cannot match, and those are far quicker to count.
    if 2 * sum(map(expected.__contains__, found)) < _NEAR_RATIO * (len(found) + len(expected)):
        return False
    return SequenceMatcher(None, found, expected).ratio() >= _NEAR_RATIO


def _without_accents_or_spaces(text: str) -> str:
    if text.isascii():
        return "".join(text.lower().split())
    letters = unicodedata.normalize("NFKD", text.casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter) and not letter.isspace())
