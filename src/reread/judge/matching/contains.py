"""Looking for a text, an amount, an id or an element inside a value, as the operator `contains` does."""

import re
from decimal import Decimal
from functools import lru_cache, partial
from typing import Any

from msgspec.structs import replace

from reread.contract.model import Ref, Template
from reread.judge.matching.bindings import Bindings, Expected
from reread.judge.matching.masked import contains_masked, involves_secret
from reread.model.phrases import say
from reread.model.secrets.markers import has_note, note_for, without_markers
from reread.model.values.amounts import among_digits, find_amount, with_amounts_marked
from reread.model.values.columns import LITERAL, Column
from reread.model.values.equality import equal, unreadable
from reread.model.values.fields import Spread, is_empty
from reread.model.values.likeness import loosened
from reread.model.values.numbers import CURRENCY, currency_of
from reread.model.values.truth import Truth, Unsure, some
from reread.model.values.types import Secret, Unreadable, Value, nfc, result_of, spell

_FILE_NAME = re.compile(r".*[^/]\.[^./]+")
_WORD_START = r"(?<![^\W_])"
# An id ends where no letter or digit follows, even behind a joining mark: `op-1-b` is another id.
_ID_END = r"(?![^\W_]|-[^\W_]|[_.]\d)"
_ID_START = rf"{_WORD_START}(?<![^\W_]-)"


def contains(found: Value, column: Column, expected: Expected, operand: Any, bindings: Bindings) -> Truth:
    """Whether a value has the expected one inside it. `operand` is how the contract wrote that one."""
    wanted, operation_id = result_of(expected.value), bindings.values.get("operation_id")
    if isinstance(found, Spread):
        if column.type == "path" and isinstance(wanted, str) and _FILE_NAME.fullmatch(wanted):
            # Among the paths in an archive, `a.csv` names a file. `data.csv` and `a.csv.bak` are others.
            ending = f"/{nfc(wanted).lstrip('/')}"
            found = Spread(path for path in found if not isinstance(path, str) or f"/{path}".endswith(ending))
        return some(contains(element, column, expected, operand, bindings) for element in found)
    if isinstance(found, list):
        if operation_id and wanted == operation_id and carries_operation_id(found, operation_id):
            return True
        return some(equal(element, column, *expected) for element in found)
    if isinstance(found, str) and involves_secret(found, wanted):
        search = partial(contains, column=column, expected=expected, operand=operand, bindings=bindings)
        return contains_masked(found, wanted, column.salt, search, per_item=not isinstance(operand, str))
    for value in (found, wanted):
        if isinstance(value, Secret | Unreadable):
            return unreadable(value)
    if is_empty(wanted):
        return Unsure(say("the value to look for is empty"))
    text, part = nfc(spell(found)), nfc(spell(wanted))
    if column.type == "addresses":
        part = part.lower()
    if (amount := bindings.amount(operand, expected)) is not None:
        return _has_amount(text, amount, part, is_text=isinstance(wanted, str))
    if amounts := bindings.amounts_within(operand):
        text, part = with_amounts_marked(text, amounts), with_amounts_marked(part, amounts)
    text, part = _with_plain_spaces(text), _with_plain_spaces(part)
    return part in text and _stands_alone(text, part, operand, operation_id)


def contains_like(
    found: Value, column: Column, expected: Expected, operand: Any, bindings: Bindings
) -> Truth:
    """Whether a value has the expected one inside it, whatever the case and spacing of either."""
    if isinstance(found, Spread):
        return some(contains_like(element, column, expected, operand, bindings) for element in found)
    exact, wanted = contains(found, column, expected, operand, bindings), result_of(expected.value)
    if exact is True or not isinstance(wanted, str) or bindings.amount(operand, expected) is not None:
        return exact
    if isinstance(found, list):
        return loosened(wanted) in (loosened(each) for each in found if isinstance(each, str)) or exact
    if not isinstance(found, str):
        return exact
    if has_note(found, note_for("contains_like", nfc(wanted))):
        return True
    if operation_id := bindings.values.get("operation_id"):
        bindings = replace(bindings, values={**bindings.values, "operation_id": loosened(operation_id)})
    part = Expected(loosened(wanted), expected.column)
    return some((exact, contains(loosened(without_markers(found)), LITERAL, part, operand, bindings)))


def carries_operation_id(value: Value, operation_id: str) -> bool:
    """Whether a value holds the operation id, as all of it or as a whole token in it."""
    value = result_of(value)
    if isinstance(value, list | dict):
        elements = value.values() if isinstance(value, dict) else value
        return any(carries_operation_id(element, operation_id) for element in elements)
    if isinstance(value, Secret | Unreadable):
        return False
    text = spell(value)
    return operation_id in text and bool(_bounded(_ID_START, operation_id, _ID_END).search(text))


def _has_amount(text: str, amount: Decimal, spelled: str, *, is_text: bool) -> Truth:
    currency = currency_of(spelled)
    if currency and currency not in map(currency_of, re.findall(CURRENCY, text)):
        return False
    answers: list[bool | None] = [None if number.doubtful else True for number in find_amount(text, amount)]
    if is_text and spelled.strip().isdigit():  # It may as well be an id, in a list of ids.
        answers.append(among_digits(text, spelled.strip()))
    why = say("{amount} may be only a part of a longer number", amount=spelled)
    return some(Unsure(why) if answer is None else answer for answer in answers)


def _with_plain_spaces(text: str) -> str:
    """Nobody sees whether a line may break at a space."""
    return text.replace("\u00a0", " ").replace("\u202f", " ")


def _stands_alone(text: str, part: str, operand: Any, operation_id: str | None) -> bool:
    """Whether the part is more than a piece of a longer id: `INV-1` is not in `INV-12`, another row's."""
    if isinstance(operand, Ref):
        return bool(_bounded(_WORD_START, part, _ID_END).search(text))
    is_filled_in = isinstance(operand, Template)
    start = r"(?<!\d)(?<!\d[.,])" if is_filled_in and part[0].isdecimal() else ""
    end = r"(?![.,]?\d)" if is_filled_in and part[-1].isdecimal() else ""
    if operation_id and part.startswith(operation_id):
        start = _WORD_START
    if operation_id and part.endswith(operation_id):
        end = _ID_END
    return not (start or end) or bool(_bounded(start, part, end).search(text))


@lru_cache(maxsize=256)
def _bounded(start: str, text: str, end: str) -> re.Pattern[str]:
    return re.compile(start + re.escape(text) + end)
