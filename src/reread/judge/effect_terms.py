"""What an effect asks of its table, whichever row it is filled in with."""

from functools import cached_property

from msgspec import structs

from reread.contract.model import Condition, Conditions, Effect, Ref, Test, nested_parts
from reread.contract.operators import operator_named
from reread.judge.case import Case, creates_records
from reread.judge.matching.bindings import RowField, placeholders_and_refs
from reread.judge.matching.row_test import RowTest
from reread.model.file_fields import DEFECT
from reread.model.values.types import fold


class EffectTerms:
    def __init__(self, case: Case, effect: Effect) -> None:
        self.case, self.effect = case, effect
        self.table = case.table(effect.table)
        if effect.verb == "move" and self.table.traits.in_order:  # A paragraph's place is among its fields.
            self.effect = effect = structs.replace(effect, verb="update")
        self.rows = case.rows(effect)
        self.creates = creates_records(effect)
        conditions = (effect.match, effect.with_, effect.pending, effect.unfinished)
        self.refs = [leaf for leaf in placeholders_and_refs(conditions) if isinstance(leaf, Ref)]
        self.match_refs = [leaf for leaf in placeholders_and_refs(effect.match) if isinstance(leaf, Ref)]
        # Its items are the records that one `match` finds.
        self.matches_all = effect.count == "all" and effect.each is None
        self.varying_fields = {name for name, tests in effect.match.items() if self.columns_in(tests)}

    @cached_property
    def with_(self) -> Conditions:
        """The effect's `with`, in which `with: row` is spelled out as one condition for each column."""
        if not self.effect.with_row or self.rows is None:
            return self.effect.with_
        table, _ = self.rows
        skipped = {fold(self.table.spec.operation_field or ""), *table.shape.on_demand}
        names = (name for name in table.fields if fold(name) not in skipped)
        copied: Conditions = {name: (Test("equals", RowField(name)),) for name in names}
        implied = {name: tests for name, tests in self.effect.with_.items() if name not in map(fold, copied)}
        return copied | implied

    @cached_property
    def fills_new_file(self) -> bool:
        """Whether `with: row` gives all the columns of a view's file that was not there before."""
        table = self.table
        is_view = table.source.name in (self.case.sealed.views or {})
        is_new = table.before is not None and not table.before.shape.exists
        return self.effect.with_row and self.effect.verb == "create" and is_view and is_new

    @cached_property
    def unasked_columns(self) -> list[str]:
        """Those of a new file that the effect does not name. An export must carry only what was agreed."""
        if not self.fills_new_file:
            return []
        named = {fold(name) for name in (*self.effect.match, *self.with_, *self.table.spec.ignore)}
        return [name for name in self.table.now.shape.columns or () if fold(name) not in named]

    @cached_property
    def match_test(self) -> RowTest:
        return self._row_test(self.effect.match, any_of=True)

    @cached_property
    def with_test(self) -> RowTest:
        return self._row_test(self.with_, any_of=False)

    def _row_test(self, conditions: Conditions, *, any_of: bool) -> RowTest:
        rows = self.rows[1] if self.rows and not self.matches_all else None
        return RowTest(conditions, self.table.view, rows, self.case.sealed.values, any_of=any_of)

    @cached_property
    def implies_more(self) -> bool:
        """Whether a record may be wrong although it holds all that the contract spells out."""
        shape = self.table.shape
        is_special = shape.special or shape.recipients or shape.alternatives or DEFECT in shape.on_demand
        return bool(is_special or self.table.view.in_workbook or self.unasked_columns)

    @cached_property
    def has_partial_tests(self) -> bool:
        conditions = (*self.effect.match.values(), *self.with_.values())
        return any(operator_named(test.op).seeks_parts for condition in conditions for test in condition)

    @cached_property
    def matches_as_stored(self) -> bool:
        tests = (part for part in nested_parts(self.effect.match) if isinstance(part, Test))
        return any(operator_named(test.op).as_stored for test in tests)

    @cached_property
    def matches_tolerantly(self) -> bool:
        tests = (part for part in nested_parts(self.effect.match) if isinstance(part, Test))
        return any(operator_named(test.op).tolerant for test in tests)

    @cached_property
    def written_conditions(self) -> list[tuple[str, Condition]]:
        """Each field and condition of `with` and, since a new record must meet that too, of `match`."""
        return [*self.with_.items(), *(self.effect.match.items() if self.creates else ())]

    @cached_property
    def written_fields(self) -> list[str]:
        """The fields that the effect may change in a record that it keeps."""
        operation_field = self.table.spec.operation_field
        return [*self.with_, *self.effect.may_change, *([operation_field] if operation_field else [])]

    @cached_property
    def ranked_fields(self) -> list[str]:
        """The fields that each item bounds in its own way, with `min`, `max` or `near`."""
        return [
            name
            for name, condition in self.written_conditions
            if self.varies([test for test in condition if test.op == "near" or operator_named(test.op).bound])
        ]

    def varies(self, conditions: object) -> bool:
        """Whether the conditions may ask something else of each item."""
        leaves = placeholders_and_refs(conditions)
        return bool(self.columns_in(conditions)) or any(isinstance(leaf, Ref) for leaf in leaves)

    def columns_in(self, conditions: object) -> list[str]:
        """The columns of the row that the conditions use."""
        values = self.case.sealed.values
        return [
            leaf.name
            for leaf in placeholders_and_refs(conditions)
            if isinstance(leaf, RowField) or (not isinstance(leaf, Ref) and leaf.name not in values)
        ]
