"""What the placeholders and refs in a condition stand for, for one item."""

from collections.abc import Callable, Hashable, Iterator, Mapping
from decimal import Decimal
from functools import lru_cache
from itertools import islice, product
from typing import Any, NamedTuple

from msgspec import Struct

from reread.contract.condition_words import condition_in_words
from reread.contract.model import Condition, Conditions, Ref, Template, Test
from reread.contract.operators import TextSearch, operator_named
from reread.judge.matching.index import Clues, with_elements
from reread.judge.matching.ranges import Bound
from reread.judge.matching.views import View
from reread.model.findings import quoted
from reread.model.limits import DEFAULT_LIMITS, Limits
from reread.model.phrases import Message, say, standing_for
from reread.model.secrets.markers import has_marker, marker_of
from reread.model.values.amounts import has_cents
from reread.model.values.columns import LITERAL, Column
from reread.model.values.equality import join_keys
from reread.model.values.nearness import Tolerance, span, tolerance_of
from reread.model.values.placeholders import Placeholder
from reread.model.values.truth import Unsure
from reread.model.values.types import PartlyHidden, Record, Secret, Unreadable, Value, result_of, spell

# A list or a mapping with several refs in it stands for every combination of their values, up to this many.
_MOST_COMBINATIONS = 1_000
# A ref that may mean more values than this narrows no search, and is shown by its name.
_LONGEST_WORDING = 200  # A longer condition is shown as it is written, which can be cut short.
_FEW_CHOICES = 20


class Expected(NamedTuple):
    """A value that a condition asks for, and the column whose habits say how to read it."""

    value: Value
    column: Column = LITERAL


class Choices(list[Expected]):
    """The values of a ref to all the items of an effect, indexed so that a record is not tried on each."""

    def __init__(self, values: list[Expected]) -> None:
        super().__init__(values)
        self._buckets_by_type: dict[str | None, dict[Hashable, list[Expected]]] = {}
        unreadable = [choice for choice in values if isinstance(result_of(choice.value), Unreadable)]
        self._unindexed = unreadable[:1] + [c for c in values if isinstance(c.value, Secret | list)]

    def candidates(self, found: Value, column: Column) -> list[Expected]:
        """Return the choices that a value may equal."""
        values = with_elements(found)
        if len(self) <= _FEW_CHOICES:
            return self
        if any(isinstance(value, Secret | Unreadable) or has_marker(value) for value in values):
            return self
        if column.type not in self._buckets_by_type:
            buckets = self._buckets_by_type[column.type] = {}
            for choice in self:
                for key in join_keys(choice.value, column.type):
                    buckets.setdefault(key, []).append(choice)
        buckets = self._buckets_by_type[column.type]
        keys = (key for value in values for key in join_keys(value, column.type))
        return [choice for key in keys for choice in buckets.get(key, ())] + self._unindexed


class ShownCondition(dict[str, Value]):
    """Operators and their operands. Its type tells it from a required mapping that has the same keys."""


class RowField(Struct, frozen=True):
    """A column of the item's row, as `with: row` names it. Unlike a placeholder, `--set` cannot shadow it."""

    name: str


def _unconfirmed_ref(ref: Ref) -> list[Expected]:
    return [Expected(Unreadable(say("{effect} is not yet confirmed", effect=ref.effect)))]


@lru_cache(maxsize=64)  # It is asked for each pair of an item and a near record.
def _literal_tolerance(text: str) -> Tolerance | None:
    return tolerance_of(text, LITERAL)


class Bindings(Struct):
    """Fills in operands from the run's values, an item's row, and other effects' records."""

    values: Mapping[str, str]  # These are `operation_id`, `began_at` and the names from `--set`.
    row: Record | None = None
    view: View | None = None  # This reads the row.
    refs: Callable[[Ref], list[Expected]] = _unconfirmed_ref
    limits: Limits = DEFAULT_LIMITS  # Pass the run's own: they bound the time that a `regex` may take.
    # With this, a condition overlooks outer spaces and stored types, and takes an error value for text.
    lenient: bool = False

    def resolve(self, operand: Any, escape: Callable[[str], str] | None = None) -> list[Expected]:
        """Return the values that an operand may be. That is one, but a ref may give none or several."""
        if isinstance(operand, RowField):
            return [self._row_field(operand.name)]
        if isinstance(operand, Template):
            return [self._fill(operand, escape)]
        if isinstance(operand, Ref):
            return self.refs(operand)
        if isinstance(operand, dict):
            lists = self._combinations(list(operand.values()))
            return [Expected(dict(zip(operand, values, strict=True))) for values in lists]
        if isinstance(operand, list):
            return [Expected(values) for values in self._combinations(operand)]
        return [Expected(operand)]

    def amount(self, operand: Any, resolved: Expected) -> Decimal | None:
        """Return the amount that `contains` looks for by its value, or None if it looks for a spelling."""
        value, column = result_of(resolved.value), resolved.column
        if isinstance(operand, Ref) or column.type not in (None, "number"):
            return None
        if len(numbers := column.numbers(value)) != 1 or value == self.values.get("operation_id"):
            return None
        # Text in the contract is an amount only if it has cents, since `1.2` may be a version.
        is_quoted = isinstance(value, str) and not isinstance(operand, Template | RowField)
        return None if is_quoted and not has_cents(spell(value)) else Decimal(numbers[0])

    def amounts_within(self, operand: Any) -> list[Decimal]:
        """Return the amounts that placeholders put into a longer text."""
        parts = operand.parts if isinstance(operand, Template) else ()
        filled = (self._placeholder(part.name) for part in parts if isinstance(part, Placeholder))
        return [amount for value in filled if (amount := self.amount(operand, value)) is not None]

    def tolerance(self, condition: Condition) -> Tolerance | Unsure:
        """Return what the `within` of a condition says. A placeholder may give something unfit."""
        (within,) = self.resolve(next(test.operand for test in condition if test.op == "within"))
        if within.column is LITERAL and isinstance(within.value, str):
            tolerance = _literal_tolerance(within.value)
        else:
            tolerance = tolerance_of(*within)
        return tolerance or Unsure(
            say("`within` is {found}, which is no amount, share or time", found=quoted(within.value))
        )

    def equalities(self, conditions: Conditions) -> dict[str, list[Value]]:
        """Return the fields that must equal something, each with the values that would do."""
        wanted: dict[str, list[Value]] = {}
        for name, condition in conditions.items():
            if (text := self._copied_text(condition)) is not None:
                wanted[name] = [text]
                continue
            for test in condition:
                if operator_named(test.op).names_value:
                    choices = self.resolve(test.operand)
                    if len(choices) <= _FEW_CHOICES:
                        wanted[name] = [choice.value for choice in choices]
        return wanted

    def clues(self, *all_conditions: Conditions) -> Clues:
        """Return what an index can look for, to find the records that may meet all these conditions."""
        equal: dict[str, list[Value]] = {}
        parts: list[tuple[str, Value]] = []
        bounds: dict[str, list[Bound]] = {}
        alike: list[tuple[str, list[Value]]] = []
        for conditions in all_conditions:
            for name, condition in conditions.items():
                for test in condition:
                    operator = operator_named(test.op)
                    if (texts := self._texts_like(test)) is not None:
                        alike.append((name, texts))
                    elif test.op == "near" and (near := self._bounds_near(test, condition)):
                        bounds.setdefault(name, []).extend(near)
                    elif operator.search:
                        fixed = self._fixed_parts(test, operator.search)
                        parts += ((name, part) for part in fixed if spell(part).strip())
                    elif operator.bound and len(choices := self.resolve(test.operand)) == 1:
                        bounds.setdefault(name, []).append(Bound(operator.bound == "lower", *choices[0]))
                    elif test.op == "one_of":
                        options = [self.equalities({name: choice}).get(name) for choice in test.operand]
                        if None not in options:
                            equal[name] = [value for values in options for value in values or ()]
            equal |= self.equalities(conditions)
        return Clues(equal, parts, list(bounds.items()), alike)

    def hidden(self, conditions: Conditions) -> Record:
        """Return the fields that must equal one secret. A direct read takes that from the input's file."""
        return {
            name: values[0]
            for name, values in self.equalities(conditions).items()
            if len(values) == 1 and isinstance(values[0], Secret | PartlyHidden)
        }

    def plain(self, conditions: Conditions) -> Record:
        """Return the fields that must equal one known value."""
        return {
            name: result_of(values[0])
            for name, values in self.equalities(conditions).items()
            if len(values) == 1 and not isinstance(result_of(values[0]), Unreadable | Secret)
        }

    def show(self, conditions: Conditions, mapping: type[Record] = dict) -> Record:
        """Return conditions as a contract would write them, with everything that is known filled in.

        A field's condition is of the type `mapping`, unless it asks for just one known value.
        """
        return {
            name: self._copied_text(condition) or self._show_condition(condition, mapping)
            for name, condition in conditions.items()
        }

    def as_expected(self, condition: Condition, shown: Value) -> Message:
        """Word a condition to follow "expected". `shown` is the condition as `show` gives it."""
        if all(operator_named(test.op).names_value for test in condition):
            return quoted(shown)
        words = say("a value that {condition}", condition=condition_in_words(condition, self._spell_value))
        return standing_for(words, quoted(shown)) if len(str(words)) <= _LONGEST_WORDING else quoted(shown)

    def _spell_value(self, operand: Any) -> Message:
        return spell(self._show_value(operand)) or say("empty")

    def _show_condition(self, condition: Condition, mapping: type[Record] = dict) -> Value:
        shown = mapping()
        for test in condition:
            operator = operator_named(test.op)
            name = operator.written_as or operator.name
            match operator.takes.form:
                case "condition":
                    shown[name] = self._show_condition(test.operand)
                case "conditions":
                    shown[name] = [self._show_condition(choice) for choice in test.operand]
                case "fields":
                    shown[name] = self.show(test.operand)
                case "value" if test.op == "contains_like":
                    like: Value = {"like": self._show_value(test.operand)}
                    others = shown.get(name, [])
                    parts = [*others, like] if isinstance(others, list) else [others, like]
                    shown[name] = parts if others else like
                case "value":
                    shown[name] = self._show_value(test.operand, mapping)
        return shown["is"] if list(shown) == ["is"] else shown

    def _show_value(self, operand: Any, mapping: type[Record] = dict) -> Value:
        choices = self.resolve(operand)
        if 0 < len(choices) <= _FEW_CHOICES and not any(isinstance(c.value, Unreadable) for c in choices):
            return result_of(choices[0].value)
        ref = next((leaf for leaf in placeholders_and_refs(operand) if isinstance(leaf, Ref)), None)
        return mapping({"ref": f"{ref.effect}.{ref.field}"}) if ref else choices[0].value

    def copied(self, condition: Condition) -> tuple[Value, Column] | None:
        """Return the value of the row that a condition asks for, and its column, if that is all it asks."""
        row, view = self.row, self.view
        if row is None or view is None or (name := copied_column(condition, self.values, view)) is None:
            return None
        return view.get(row, name), view.column(name)

    def _copied_text(self, condition: Condition) -> str | None:
        """Return what a condition asks for if that is just a text of the row, which is the commonest case.

        This saves about a seventh of the time that the judge takes over 8,000 missing rows.
        """
        column = copied_column(condition, self.values, self.view)
        value = self.row.get(column) if self.row and column is not None else None
        return value if type(value) is str else None

    def _texts_like(self, test: Test) -> list[Value] | None:
        """Return the texts of which a value must be like one, for `like` and for a choice among such."""
        tests = [choice[0] for choice in test.operand] if test.op == "one_of" else [test]
        ops = {each.op for each in tests}
        if "like" not in ops or not ops <= {"like", "equals"}:
            return None
        texts = [choice.value for each in tests for choice in self.resolve(each.operand)[: _FEW_CHOICES + 1]]
        return texts if len(texts) <= _FEW_CHOICES else None

    def _bounds_near(self, test: Test, condition: Condition) -> list[Bound]:
        choices, tolerance = self.resolve(test.operand), self.tolerance(condition)
        if len(choices) != 1 or isinstance(tolerance, Unsure) or not (ends := span(*choices[0], tolerance)):
            return []
        return [Bound(True, ends[0], LITERAL), Bound(False, ends[1], LITERAL)]

    def _fixed_parts(self, test: Test, search: TextSearch) -> Iterator[Value]:
        """Yield the texts and amounts that every value which passes a search must hold."""
        if search.fixed_parts is None:
            return
        for operand in test.operand if isinstance(test.operand, list) else [test.operand]:
            choices = self.resolve(operand, search.escape)
            value = result_of(choices[0].value) if len(choices) == 1 else None
            if isinstance(value, Secret | Unreadable | list | dict):
                continue
            if test.op not in ("contains", "contains_like"):
                yield from search.fixed_parts(spell(value))
            # `contains` finds an amount however it is spelled, so its spelling here is no clue.
            elif value is not None and (amount := self.amount(operand, choices[0])) is not None:
                yield amount
            else:
                yield next(iter(self.amounts_within(operand)), value)

    def _combinations(self, operands: list[Any]) -> Iterator[list[Value]]:
        for combination in islice(product(*map(self.resolve, operands)), _MOST_COMBINATIONS):
            yield [choice.value for choice in combination]

    def _fill(self, template: Template, escape: Callable[[str], str] | None) -> Expected:
        if len(template.parts) == 1 and escape is None and isinstance(template.parts[0], Placeholder):
            return self._placeholder(template.parts[0].name)
        pieces, why_hidden = [], None
        for part in template.parts:
            if isinstance(part, str):
                pieces.append(part)
                continue
            value = result_of(self._placeholder(part.name).value)
            if isinstance(value, Unreadable):
                return Expected(Unreadable(value.reason))
            if isinstance(value, Secret):
                why_hidden = say("{name} is kept only as a hash", name=part.name)
                value = marker_of(value)
                if escape or not value:
                    return Expected(Unreadable(why_hidden))
            # A space around a manifest's cell is no part of the name that the cell goes into.
            pieces.append((escape or str)(spell(value).strip()))
        text = "".join(pieces)
        return Expected(PartlyHidden(why_hidden, text) if why_hidden else text)

    def _placeholder(self, name: str) -> Expected:
        return Expected(self.values[name]) if name in self.values else self._row_field(name)

    def _row_field(self, name: str) -> Expected:
        if self.row is None or self.view is None:
            return Expected(Unreadable(say("{name} has no value", name=f"{{{name}}}")))
        return Expected(self.view.get(self.row, name), self.view.column(name))


def copied_column(condition: Condition, values: Mapping[str, str], view: View | None) -> str | None:
    """Return the row's column that a condition asks for, if that is all it asks and no type is declared."""
    if len(condition) != 1 or (test := condition[0]).op != "equals" or view is None:
        return None
    operand = test.operand
    if type(operand) is Template and len(operand.parts) == 1:
        operand = operand.parts[0]
    is_copied = type(operand) is RowField or (type(operand) is Placeholder and operand.name not in values)
    return operand.name if is_copied and view.is_plain(operand.name) else None


def placeholders_and_refs(part: Any) -> Iterator[Placeholder | RowField | Ref]:
    """Yield every placeholder, row field and ref in some conditions, a condition or an operand."""
    if isinstance(part, Placeholder | RowField | Ref):
        yield part
    elif isinstance(part, Test):
        yield from placeholders_and_refs(part.operand)
    elif isinstance(part, Template):
        yield from placeholders_and_refs(part.parts)
    elif isinstance(part, dict | list | tuple):
        for inner in part.values() if isinstance(part, dict) else part:
            yield from placeholders_and_refs(inner)
