"""The rules of equality and order between an expected value and a stored one.

Each value comes with its column, whose habits say how its text is read: `column` for the one that was found,
and `origin` for the one that is expected.
"""

import datetime as dt
import operator
import re
from collections.abc import Callable, Hashable, Sequence
from decimal import Decimal
from functools import lru_cache
from typing import Any

from reread.model.lazy_regex import lazy_regex
from reread.model.limits import NUMBER_DIGITS
from reread.model.phrases import say
from reread.model.secrets.hashes import hide
from reread.model.secrets.markers import START, is_marker_of, same_text, without_notes
from reread.model.values.columns import Column
from reread.model.values.dates import date_readings, instant, time_reading
from reread.model.values.numbers import CURRENCY, currency_of, number_readings, significant_digits
from reread.model.values.repeat_rules import canonical_rule
from reread.model.values.truth import Truth, Unsure, every
from reread.model.values.types import PartlyHidden, Secret, Unreadable, Value, nfc, result_of, spell

BOOLEANS = {"true": True, "false": False, "verdadero": True, "falso": False}
# In a column that is declared as `boolean`, more words count.
DECLARED_BOOLEANS = BOOLEANS | {
    **dict.fromkeys(("1", "yes", "y", "t", "sí", "si"), True),
    **dict.fromkeys(("0", "no", "n", "f"), False),
}
# One word that starts with a letter, and not with a currency, spells no number, date or time.
_ONLY_TEXT = lazy_regex(rf"(?!{CURRENCY})[A-Za-z]\S*")
ONLY_A_HASH = Unsure(say("the value is kept only as a hash, so only equality can be tested"))
# Values of these types are brought to one spelling. Those, paths and text are compared as text alone.
_RESPELLED_TYPES = (
    *("addresses", "formula", "cell", "uuid", "salesforce_id", "octal", "number_format"),
    *("keyword", "repeat_rule"),
)
_TEXT_TYPES = ("path", "text", *_RESPELLED_TYPES)


def equal(found: Value, column: Column, expected: Value, origin: Column) -> Truth:
    """Whether a stored value is the expected one. Each is read by the habits of its own column."""
    if type(found) is str and type(expected) is str and column.type is None and origin.type is None:
        if (same := found == expected or equal_texts(found, expected)) is not None:
            return same
        return spelling(found, None) == spelling(expected, None) or _equal_masked(
            found, column, expected, origin
        )
    found, expected = result_of(found), result_of(expected)
    if isinstance(expected, PartlyHidden) and isinstance(found, str | None):
        expected = expected.text
    if (
        isinstance(found, str)
        and isinstance(expected, str)
        and _equal_masked(found, column, expected, origin)
    ):
        return True
    for value in (found, expected):
        if isinstance(value, Unreadable):
            return unreadable(value)
    if found is None or expected is None:
        other = expected if found is None else found
        blank = isinstance(other, str) and not other.strip()
        return other is None or (blank and (column.blank_is_null or origin.blank_is_null))
    if isinstance(found, Secret) or isinstance(expected, Secret):
        salt = column.salt or origin.salt
        by_marker = is_marker_of(found, expected) or is_marker_of(expected, found)
        return by_marker or _equal_secrets(hide(found, salt), hide(expected, salt))
    if isinstance(found, list | dict) or isinstance(expected, list | dict):
        return _equal_nested(found, column, expected, origin)
    if column.type == "color":
        from reread.model.values.styles import same_colors

        return same_colors(spell(found), spell(expected))
    if column.type in _TEXT_TYPES:
        return spelling(found, column.type) == spelling(expected, column.type)
    return _equal_scalars(found, column, expected, origin)


def equal_texts(found: str, expected: str) -> bool | None:
    """`equal` for two texts in columns with no type. None if either may hold a secret's marker."""
    if START in found or START in expected:
        return None
    if found.isascii() and expected.isascii():
        return found.strip() == expected.strip()
    return nfc(found).strip() == nfc(expected).strip()


def at_least(found: Value, column: Column, bound: Value, origin: Column) -> Truth:
    """Whether a value is not below a bound, as a number, a date or a time."""
    return _in_order(operator.ge, found, column, bound, origin)


def at_most(found: Value, column: Column, bound: Value, origin: Column) -> Truth:
    """Whether a value is not above a bound, as a number, a date or a time."""
    return _in_order(operator.le, found, column, bound, origin)


def join_key(value: Value, column_type: str | None) -> Hashable:
    """Return a coarse key for joins. Equal values share it under every reading, and others seldom do."""
    if type(value) is str and column_type is None and len(value) <= NUMBER_DIGITS:
        return _text_key(value)
    value = result_of(value)
    if isinstance(value, Secret):
        return value.masked or value.other or value.text
    if isinstance(value, list | dict):
        return type(value)
    if value and column_type == "color":
        return column_type  # Equal colours may differ a little in every digit.
    if value is not None and column_type in _RESPELLED_TYPES:
        value = spelling(value, column_type)
    if isinstance(value, str):
        return _text_key(value) if len(value) <= NUMBER_DIGITS else _text_key.__wrapped__(value)
    if isinstance(value, int | Decimal):
        return significant_digits(value)
    if isinstance(value, dt.date):
        moment = instant(value)
        # The parts are a set, so that the key is the same under every order of day, month and year.
        return frozenset((moment.year % 100, moment.month, moment.day)), moment.time()
    return time_of_day(value) if isinstance(value, dt.time) else value


@lru_cache(maxsize=2**16)  # An item and its record mostly hold the same texts.
def _text_key(value: str) -> Hashable:
    text = without_notes(nfc(value).strip())
    if text.lower() in DECLARED_BOOLEANS:
        return join_key(DECLARED_BOOLEANS[text.lower()], None)
    if _ONLY_TEXT.fullmatch(text):
        return text
    readings: list[Value] = [*number_readings(text).values()] or [*date_readings(text).values()]
    spelled = readings[0] if readings else time_reading(text)
    return (text or None) if spelled is None else join_key(spelled, None)


def join_keys(value: Value, column_type: str | None) -> Sequence[Hashable]:
    """Return every key that a value may be found under. That is mostly just its `join_key`.

    A time such as `03/04/2026 23:00 -05:00` has one for each reading, since its zone moves it to another day.
    """
    if type(value) is str and ":" in value:
        readings = set(date_readings(value.strip()).values())
        if len(readings) > 1:
            return list({join_key(reading, None) for reading in readings})
    if isinstance(value, Secret) and value.masked and value.text:
        return value.masked, value.text
    return (join_key(value, column_type),)


def spelling(value: Value, column_type: str | None) -> str:
    """Return a value as the text that a column of this type compares."""
    text = nfc(spell(value))
    if column_type == "path":
        return text
    text = text.strip()
    if column_type == "addresses":
        bare = re.search(r"<([^<>]*)>$", text)
        return (bare[1].strip() if bare else text).lower()
    if column_type in ("formula", "cell"):
        from reread.model.values.formulas import canonical_cell, canonical_formula

        return canonical_formula(text) if column_type == "formula" else canonical_cell(text)
    if column_type == "number_format":
        from reread.model.values.styles import canonical_number_format

        return canonical_number_format(text)
    if column_type == "keyword":
        return text.lower()
    if column_type == "repeat_rule":
        return canonical_rule(text)
    if column_type == "octal":
        return text.removeprefix("0o").lstrip("0")
    if column_type == "uuid":
        return text.replace("-", "").lower()
    return _short_salesforce_id(text) if column_type == "salesforce_id" else text


def _short_salesforce_id(text: str) -> str:
    """The last three characters of a long Salesforce id each say which of five others are capitals."""
    if not re.fullmatch(r"[0-9A-Za-z]{15}[0-5A-Za-z]{3}", text):
        return text
    masks = ["ABCDEFGHIJKLMNOPQRSTUVWXYZ012345".index(letter) for letter in text[15:].upper()]
    return "".join(
        letter.upper() if masks[at // 5] >> at % 5 & 1 else letter.lower()
        for at, letter in enumerate(text[:15])
    )


def unreadable(value: Unreadable | Secret) -> Unsure:
    """Say why nothing can be decided about such a value."""
    if isinstance(value, Secret):
        return ONLY_A_HASH
    return Unsure(say("the value cannot be read: {reason}", reason=value.reason))


def _in_order(
    compare: Callable[[Any, Any], bool], found: Value, column: Column, bound: Value, origin: Column
) -> Truth:
    found, bound = result_of(found), result_of(bound)
    for value in (found, bound):
        if isinstance(value, Unreadable | Secret):
            return unreadable(value)
    left: Sequence[Any] = column.numbers(found, zeros=True)
    right: Sequence[Any] = origin.numbers(bound, zeros=True)
    if not (left and right):
        left, right = column.dates(found), origin.dates(bound)
        # A bound that is a day takes in the whole of that day.
        by_day = right and not isinstance(right[0], dt.datetime)
        scale: Callable[[dt.date], Any] = dt.date.toordinal if by_day else instant
        left, right = [*map(scale, left)], [*map(scale, right)]
    if not (left and right):
        left, right = [time_of_day(found)], [time_of_day(bound)]
        if None in (*left, *right):
            return False if found is None or not spell(found).strip() else _unordered(found, bound)
    answers = {compare(one, other) for one in left for other in right}
    return agreed(answers, found, column, len(left) > 1, bound, origin)


def _equal_scalars(found: Value, column: Column, expected: Value, origin: Column) -> Truth:
    """Two texts may be ids, so they are compared as numbers or dates only where a column declares so."""
    column_types = {column.type, origin.type}
    if isinstance(found, bool) or isinstance(expected, bool) or "boolean" in column_types:
        words = DECLARED_BOOLEANS if "boolean" in column_types else BOOLEANS
        one, other = (spelling(value, None) for value in (found, expected))
        return words.get(one.lower(), one) == words.get(other.lower(), other)
    both_texts = isinstance(found, str) and isinstance(expected, str)
    left: Sequence[Hashable] = ()
    right: Sequence[Hashable] = ()
    if not both_texts or "number" in column_types:
        left, right = column.numbers(found), origin.numbers(expected)
        if both_texts and len({currency_of(str(found)), currency_of(str(expected))} - {None}) > 1:
            return False
    if not (left and right) and (not both_texts or "date" in column_types):
        left, right = [*map(instant, column.dates(found))], [*map(instant, origin.dates(expected))]
    same_text = both_texts and spelling(found, None) == spelling(expected, None)
    if not (left and right):
        return same_text or (
            not both_texts and time_of_day(found) is not None and time_of_day(found) == time_of_day(expected)
        )
    if same_text and max(len(left), len(right)) > 1:
        return True  # A copy of the text is right, however it is read.
    return agreed({a == b for a in left for b in right}, found, column, len(left) > 1, expected, origin)


def _equal_nested(found: Value, column: Column, expected: Value, origin: Column) -> Truth:
    if column.type == "addresses":
        return _addresses(found) == _addresses(expected)
    if isinstance(found, list) and isinstance(expected, list):
        if column.any_order:
            found, expected = (
                sorted(paths, key=lambda path: nfc(spell(path))) for paths in (found, expected)
            )
        pairs = zip(found, expected, strict=False)
        return len(found) == len(expected) and every(equal(a, column, b, origin) for a, b in pairs)
    if isinstance(found, dict) and isinstance(expected, dict):
        return every(equal(found.get(name), column, expected.get(name), origin) for name in found | expected)
    return False


def _addresses(value: Value) -> set[str]:
    return {spelling(address, "addresses") for address in (value if isinstance(value, list) else [value])}


def _equal_masked(found: str, column: Column, expected: str, origin: Column) -> bool:
    """A value in the contract has its secrets written out, where the stored one has markers."""
    if START not in found and START not in expected:
        return False
    column_type = "path" if column.type == "path" else None
    return same_text(
        spelling(found, column_type), spelling(expected, column_type), column.salt or origin.salt
    )


def _equal_secrets(one: Value, other: Value) -> bool:
    if not (isinstance(one, Secret) and isinstance(other, Secret)):
        return False
    if one.masked and one.masked == other.masked:
        return True
    if one.text and other.text:
        return one.text == other.text
    return one.other is not None and one.other == other.other


def agreed(
    answers: set[bool], found: Value, column: Column, found_is_ambiguous: bool, other: Value, origin: Column
) -> Truth:
    """Return the answer if every reading gives the same one, and otherwise say which value is ambiguous."""
    if len(answers) == 1:
        return answers.pop()
    return column.ambiguity(found) if found_is_ambiguous else origin.ambiguity(other)


def time_of_day(value: Value) -> dt.time | None:
    """Return the time that a value is or spells, in UTC if it has a zone."""
    clock = time_reading(value.strip()) if isinstance(value, str) else value
    if not isinstance(clock, dt.time):
        return None
    return instant(dt.datetime.combine(dt.date(2000, 1, 1), clock)).time()


def _unordered(found: Value, bound: Value) -> Unsure:
    why = say(
        "{found} cannot be ordered against {bound}: they are not both numbers, or both dates",
        found=spell(found)[:80],
        bound=spell(bound)[:80],
    )
    return Unsure(why)
