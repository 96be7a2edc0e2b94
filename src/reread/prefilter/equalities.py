"""Finds the conditions of an effect that are simple equalities, and whether it asks anything more.

An item can be set aside only if equalities are all that its `match` asks. They are useful in any case,
because they tell which records an item cannot be about.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from reread.contract.model import Condition, Conditions, Count, Ref, Rule, Template
from reread.judge.items import EffectItems
from reread.judge.matching.bindings import RowField
from reread.judge.unclaimed.rules import Rules
from reread.judge.watched_table import WatchedTable
from reread.model.secrets.patterns import SAMPLE_SECRET, find_secrets
from reread.model.values.placeholders import Placeholder
from reread.model.values.types import Value
from reread.prefilter.cells import INTEGER, Cell, Looseness, constant, fits_in_sql, matches, trimmed, type_of
from reread.prefilter.scan import Scan
from reread.prefilter.table_groups import CannotFilterError, TableGroup, makes_records
from reread.query.table_scan import literal

_ID_TYPES = ("uuid", "salesforce_id")
_TEXT_TYPES = {"text", "path", *_ID_TYPES}
_STORED_BOOLEANS = ("true", "false", "0", "1")
# A column of any other declared type needs `Looseness.ANY`.
_LOOSENESS_OF_TYPES: dict[str | None, Looseness] = {
    **dict.fromkeys((None, *_ID_TYPES), Looseness.TEXT),
    **dict.fromkeys(("text", "path", "number"), Looseness.INTEGER),
}


@dataclass(frozen=True, eq=False)
class Equality:
    """One field of a record that must equal one value of the item."""

    field: str
    expected: Cell | Ref

    @property
    def ref(self) -> Ref | None:
        return self.expected if isinstance(self.expected, Ref) else None


@dataclass(eq=False)
class EffectPlan:
    """How one effect is filtered. Its two numbers end the names of its SQL tables and columns."""

    items: EffectItems
    number: int
    table_number: int
    rows: Scan  # The rows of its `each`.
    match: list[Equality]
    with_: list[Equality]
    can_set_aside: bool = False
    crowded: bool = False  # Many items have one `match`, so `with` goes into their buckets too.

    @property
    def verb(self) -> str:
        return self.items.effect.verb

    @property
    def table(self) -> WatchedTable:
        return self.items.table

    @property
    def match_refs(self) -> list[Ref]:
        return [equality.ref for equality in self.match if equality.ref]

    @property
    def refs(self) -> list[Ref]:
        return [equality.ref for equality in (*self.match, *self.with_) if equality.ref]

    @property
    def operators(self) -> Conditions:
        """The conditions of `with` that ask more than its equalities do."""
        equal = {equality.field for equality in self.with_}
        return {name: tests for name, tests in self.items.with_.items() if len(tests) > (name in equal)}

    @property
    def new_key(self) -> list[Equality]:
        """The equalities that say where a move goes."""
        return [equality for equality in self.with_ if _is_in_key(self.table, equality.field)]


def plan_effect(group: TableGroup, items: EffectItems, rows: Scan) -> EffectPlan:
    """Raises CannotFilterError if SQL cannot even tell which records the items are about."""
    plan = EffectPlan(
        items,
        number=group.effects.index(items),
        table_number=group.tables.index(items.table),
        rows=rows,
        match=_equalities(group, items, rows, items.effect.match),
        with_=_equalities(group, items, rows, items.with_),
    )
    if plan.verb == "update" and not plan.table.key:
        raise CannotFilterError
    if plan.verb == "move" and not _has_known_destination(plan):
        raise CannotFilterError
    if items.unasked_columns:
        raise CannotFilterError
    plan.can_set_aside = _is_matched_by_equality(group, plan) and (
        group.at_begin or _is_confirmed_by_equality(plan)
    )
    return plan


def exact_forms(expected: Cell, found: Cell) -> tuple[str, str] | None:
    """SQL for an item's value and a record's, which is the same only if the judge would find them equal.

    Two texts have the same form only if they are identical. Returns None if even that would prove nothing.
    """
    declared, found = {expected.column.type, found.column.type} - {None}, found.as_result()
    if declared and declared <= _TEXT_TYPES:
        return expected.as_text().exact_form(), found.exact_form()
    if declared == {"boolean"}:
        # The record keeps its other typed values, so that they differ from the item's, which match nothing.
        found = Cell(found.as_text(*_STORED_BOOLEANS).text, found.json)
        return expected.as_text(*_STORED_BOOLEANS).exact_form(), found.exact_form()
    if declared not in (set(), {"number"}, {"date"}):
        return None
    # Two declared columns may each read one text, such as 03/04/2026, in their own way.
    only_plain = next(iter(declared), None)
    has_decimal_comma = "," in (expected.column.declared_decimal, found.column.declared_decimal)
    if has_decimal_comma or bool(expected.stored_type) == bool(found.stored_type):
        return expected.exact_form(only_plain=only_plain), found.exact_form()
    # One side is stored typed, and the other side's text stands for such values. Without this, the judge
    # would get most rows that were imported from a CSV file into a workbook or a database.
    return (
        expected.exact_form(stands_for=found.stored_type, only_plain=only_plain),
        found.exact_form(stands_for=expected.stored_type),
    )


def view_for_buckets(expected: Cell, found: list[Cell]) -> Callable[[Cell], Cell]:
    """How to see each of these cells before its bucket is taken. `found` is one field, before and now."""
    if (id_type := found[0].column.type or "") in _ID_TYPES:
        return lambda cell: cell.among_ids(id_type)
    cells = (expected, *found)
    declared = {cell.column.type for cell in cells} - {None}
    if declared == {"date"} or (not declared and any(type_of(cell.sample) == "date" for cell in cells)):
        return Cell.among_dates
    return lambda cell: cell


def least_looseness(expected: Cell, found: Cell) -> Looseness:
    """The looseness that the declared types and the samples need. Later rows may need more."""
    needs = [_LOOSENESS_OF_TYPES.get(cell.column.type, Looseness.ANY) for cell in (expected, found)]
    if found.column.type in ("text", "path"):
        needs = [Looseness.TEXT]
    samples = (expected.sample, found.sample)
    looseness = max(*needs, *map(_looseness_of, samples))
    texts = [sample for sample in samples if isinstance(sample, str)]
    if looseness is Looseness.INTEGER and not all(re.fullmatch(f"{INTEGER}|[^0-9]*", text) for text in texts):
        return Looseness.NUMBER
    return looseness


def _looseness_of(value: Value) -> Looseness:
    if value is None or isinstance(value, str):
        return Looseness.TEXT
    if type_of(value) not in ("number", "boolean"):
        return Looseness.ANY
    return Looseness.INTEGER if re.fullmatch(INTEGER, str(value)) else Looseness.NUMBER


def _is_matched_by_equality(group: TableGroup, plan: EffectPlan) -> bool:
    """Whether equalities alone say which one record each item is about."""
    items, effect = plan.items, plan.items.effect
    if not _covers(plan.match, effect.match) or not (effect.count == Count() or items.matches_all):
        return False
    if items.table.view.in_workbook and any(
        map(_turns_on_type, (*effect.match.values(), *items.with_.values()))
    ):
        return False
    # Only the judge knows who was invited. A tool call may fit a confirmed item and a missing one.
    if effect.irreversible_with_attendees or effect.tool:
        return False
    # The judge looks for a move's new key as if it were written in the contract, in no declared column.
    destination = [equality.expected for equality in plan.new_key] if plan.verb == "move" else []
    if any(isinstance(cell, Cell) and cell.column.type for cell in destination):
        return False
    others = (other for other in group.effects if other.table is items.table and other is not items)
    return not items.matches_all or all(map(makes_records, others))


def _turns_on_type(condition: Condition) -> bool:
    """Whether `is` tells a typed cell from its text here, which exact forms take for the same."""
    operands = (test.operand for test in condition if test.op == "is")
    return any(not isinstance(text, str) or re.search(r"\d|true|false", text) for text in operands)


def _is_confirmed_by_equality(plan: EffectPlan) -> bool:
    """Whether the judge would ask nothing more of an item whose equalities and operators hold."""
    items, effect, table = plan.items, plan.items.effect, plan.table
    if effect.pending or (plan.verb == "update" and not items.with_):
        return False
    if plan.operators and plan.verb in ("move", "delete"):
        return False
    # An item is unknown while any that it refers to is, even if the ref is only in `unfinished`.
    if len(plan.refs) < len(items.refs):
        return False
    # With a ref in `match`, `begin` could not check that just one baseline record matches.
    if items.match_refs and not makes_records(items):
        return False
    # If a person declared an item not done, the judge must see when it is done after all.
    if items.case.history.not_done:
        return False
    # A rewritten file must have other content, and a message no other recipient.
    if (plan.verb == "write" and table.shape.stamp) or (makes_records(items) and table.shape.recipients):
        return False
    absence_in_doubt = (
        table.gap or table.source.eventual or table.now.shape.lags or not table.now.shape.exists
    )
    if plan.verb in ("delete", "move") and absence_in_doubt:
        return False
    return not any(_may_forbid(rule, items) for rule in Rules(items.case, table).forbid)


def _may_forbid(rule: Rule, items: EffectItems) -> bool:
    """Whether a rule may forbid the very change that confirms an item."""
    verb, table = items.effect.verb, items.table
    change = "create" if makes_records(items) else verb
    if verb != "move" and rule.change and change not in rule.change:
        return False
    if verb != "update" or not rule.fields or table.shape.content:
        return True
    # An ignored field may have changed too.
    may_have_changed = (*map(table.view.steps, items.written_fields), *table.comparison.ignored)
    forbidden = {table.view.steps(name)[0] for name in rule.fields}
    return any(steps[0] in forbidden for steps in may_have_changed)


def _has_known_destination(plan: EffectPlan) -> bool:
    named = [name for name in plan.items.with_ if _is_in_key(plan.table, name)]
    if plan.items.matches_all or not named or len(named) != len(plan.new_key):
        return False
    return not any(equality.ref for equality in plan.new_key)


def _is_in_key(table: WatchedTable, field: str) -> bool:
    return table.view.steps(field) in map(table.view.steps, table.key)


def _covers(equalities: list[Equality], conditions: Conditions) -> bool:
    return len(equalities) == sum(map(len, conditions.values()))


def _equalities(group: TableGroup, items: EffectItems, rows: Scan, conditions: Conditions) -> list[Equality]:
    values = items.case.sealed.values
    equalities = []
    for field, tests in conditions.items():
        operands = [test.operand for test in tests if test.op in ("equals", "is")]
        if not operands or not _is_stored_field(items, field) or _may_be_masked(operands[0], values):
            continue
        operand = operands[0]
        if isinstance(operand, Ref):
            parent = group.items_by_effect[operand.effect]
            if not items.matches_all and parent in group.effects and _is_stored_field(parent, operand.field):
                equalities.append(Equality(field, operand))
        elif expected := expected_cell(operand, None if items.matches_all else rows, values):
            equalities.append(Equality(field, expected))
    return equalities


def _may_be_masked(operand: Any, values: Mapping[str, str]) -> bool:
    """Whether the contract spells a secret, for which the table has a marker. SQL cannot compare the two."""
    parts = operand.parts if isinstance(operand, Template) else (operand,)
    filled = (
        values.get(part.name, SAMPLE_SECRET) if isinstance(part, Placeholder) else part for part in parts
    )
    return bool(find_secrets("".join(part for part in filled if isinstance(part, str))))


def _is_stored_field(items: EffectItems, field: str) -> bool:
    """Whether every stored record has the field at its top level."""
    steps = items.table.view.steps(field)
    return len(steps) == 1 and steps[0] not in items.table.shape.on_demand


def expected_cell(operand: Any, rows: Scan | None, values: Mapping[str, str]) -> Cell | None:
    """The operand as SQL over the item's row, or None if SQL cannot express it."""
    if isinstance(operand, RowField):
        return _row_cell(operand.name, rows)
    if isinstance(operand, Template):
        if len(operand.parts) > 1:
            return _template_cell(operand, rows, values)
        operand = operand.parts[0]
        if isinstance(operand, Placeholder):
            if operand.name not in values:
                return _row_cell(operand.name, rows)
            operand = values[operand.name]
    if isinstance(operand, str | int | Decimal | None) and fits_in_sql(operand):
        return constant(operand)
    return None


def _row_cell(name: str, rows: Scan | None) -> Cell | None:
    if rows is None or len(steps := rows.view.steps(name)) > 1 or steps[0] in rows.table.shape.on_demand:
        return None
    return rows.cell(name)


def _template_cell(template: Template, rows: Scan | None, values: Mapping[str, str]) -> Cell | None:
    pieces = []
    for part in template.parts:
        if isinstance(part, str) or part.name in values:
            text = part if isinstance(part, str) else values[part.name].strip()
            if not fits_in_sql(text):
                return None
            pieces.append(literal(text))
        elif cell := _row_cell(part.name, rows):
            pieces.append(f"""case when {cell.json} is null then coalesce({trimmed(cell.text)}, '')
                when {matches(cell.json, INTEGER)} then {cell.json} end""")
        else:
            return None
    text = f"({' || '.join(pieces)})"
    # Where SQL cannot spell a part as the judge does, the value is one that nothing equals.
    return Cell(text, f"case when {text} is null then {literal('{!')} end", sample="")
