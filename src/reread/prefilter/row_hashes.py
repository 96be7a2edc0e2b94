"""Reduces each record and each item to a few hashes, in DuckDB tables whose rows are in stored order.

The tables `old_records_T` and `new_records_T` have a row for each record of table number T, with:

- `key_hash`: shared by all records that the judge may take for one
- `row_hash`: shared only by records that are the same
- `irregular`: the row may not be set aside, whatever its hashes say

The table `item_hashes_E` has a row for each item of effect number E. Where the effect needs the columns
below, its items have them, and its records have them with `_E` at the end:

- `match_bucket`: the bucket of the fields in `match`. In a crowd it has those of `with` too
- `crowd_bucket`, `with_bucket` and `new_key_bucket`: of `match` alone, of `with`, and of where a move goes
- `match_hash`, `with_hash` and `expected_hash`: the exact hashes of `match`, of `with`, and of both

Only records have these:

- `rest_hash_E`: the exact hash of what an update or a move must leave as it is
- `rest_identity_E`: the same for a move, but shared however it is spelled
- `written_identity_E`: of what an update must write. It differs only where the judge sees a change

A value that comes from a `ref` is not in an item's row. Its part of a hash is added in `joins`, by xor.
"""

from dataclasses import dataclass, field
from functools import partial

from reread.contract.model import Ref
from reread.judge.effects.moves import COPY_MARK, free_fields
from reread.judge.effects.typed_as_text import column_type, required_types
from reread.judge.watched_table import WatchedTable
from reread.prefilter.cells import (
    NESTED,
    NULL,
    RESPELLED_TYPES,
    Cell,
    Looseness,
    bucket_hash,
    composed,
    concatenated,
    exact_hash,
    line_hash,
)
from reread.prefilter.database import Database
from reread.prefilter.equalities import (
    EffectPlan,
    Equality,
    exact_forms,
    least_looseness,
    plan_effect,
    view_for_buckets,
)
from reread.prefilter.field_hashes import (
    HashParts,
    exact_hash_of,
    hash_parts,
    identity_hash_of,
    in_order_of_fields,
    null_if,
)
from reread.prefilter.operator_columns import OperatorColumns
from reread.prefilter.scan import Scan
from reread.prefilter.table_groups import CannotFilterError, TableGroup, makes_records
from reread.query.table_scan import literal

_MOST_FIELDS = 500
NO_HASH = f"case when false then {exact_hash([])} end"  # It is null, and has the type of a hash.


@dataclass
class HashedRows:
    """One DuckDB table of hashes, with the SQL for each of its columns."""

    name: str
    scan: Scan
    columns: dict[str, str] = field(default_factory=dict)
    # These columns say how much looseness each row needs in the bucket of an equality.
    looseness_columns: dict[str, Equality] = field(default_factory=dict)
    ref_parts: dict[str, str] = field(default_factory=dict)  # For items: what refs will add to a column.
    has_irregular_rows: bool = False
    buckets_differ: bool = False  # For items: `begin` found that no two share a `match_bucket`.


class RowHashes:
    """The tables of hashes for one group of tables."""

    def __init__(self, database: Database, group: TableGroup) -> None:
        self.database, self.group = database, group
        self.plans: list[EffectPlan] = []
        for items in group.effects:
            if items.rows is None:
                raise CannotFilterError
            table, view = items.rows
            self.plans.append(plan_effect(group, items, Scan(database.with_file(table), view, group.limits)))
        self._scans = {
            table: [
                Scan(stored, table.view, group.limits) for stored in (table.before or table.now, table.now)
            ]
            for table in group.tables
        }
        self._looseness: dict[Equality, Looseness] = {}
        # `choose_columns` fills these.
        self.records: dict[WatchedTable, tuple[HashedRows, HashedRows]] = {}
        self.items: dict[EffectPlan, HashedRows] = {}
        self.operators: dict[EffectPlan, OperatorColumns] = {}
        self.ref_columns: dict[Ref, str] = {}  # The parent's records have each name with `_text` and `_json`.

    def create_tables(self) -> None:
        """Hash every row, and do it again with coarser buckets if the samples gave too fine ones."""
        while True:
            self.choose_columns()
            records = [old for old, _ in self.records.values()]
            if not self.group.at_begin:
                records += [new for _, new in self.records.values()]
            loosened = [self._create_table(hashed) for hashed in (*records, *self.items.values())]
            if not any(loosened):
                return

    def choose_columns(self) -> None:
        """Work out the SQL of every table, without running it."""
        self.records = {
            table: (HashedRows(f"old_records_{number}", old), HashedRows(f"new_records_{number}", new))
            for number, (table, (old, new)) in enumerate(self._scans.items())
        }
        self.items = {plan: HashedRows(f"item_hashes_{plan.number}", plan.rows) for plan in self.plans}
        self.ref_columns, self.operators = {}, {}
        for table, sides in self.records.items():
            for side in sides:
                self._add_record_columns(table, side)
        for plan in self.plans:
            if plan.operators and plan.can_set_aside:
                self._add_operator_columns(plan)
            self._add_effect_columns(plan)

    def parent_of(self, ref: Ref) -> EffectPlan:
        return next(plan for plan in self.plans if plan.items.effect.name == ref.effect)

    def compares_records(self, table: WatchedTable) -> bool:
        """Whether the table has records both at the baseline and now."""
        return bool(table.before and table.before.count and table.now.count) and not self.group.at_begin

    def _create_table(self, hashed: HashedRows) -> bool:
        """Returns whether some row needs a coarser bucket than it was given."""
        hashed.buckets_differ = self.database.create_hashes(hashed.name, hashed.columns, hashed.scan)
        totals = ["count(*)"]
        for flag in ("irregular", "opaque_key"):
            totals.append(f"coalesce(bool_or({flag}), false)" if flag in hashed.columns else "false")
        totals += (f"coalesce(max({column}), 0)" for column in hashed.looseness_columns)
        row_count, hashed.has_irregular_rows, has_opaque_key, *needs = self.database.row(
            f"select {', '.join(totals)} from {hashed.name}"
        )
        if has_opaque_key or row_count != hashed.scan.table.count:
            raise CannotFilterError
        loosened = False
        for equality, needed in zip(hashed.looseness_columns.values(), needs, strict=True):
            if needed > self._looseness[equality]:
                self._looseness[equality], loosened = Looseness(needed), True
        return loosened

    def _compared_fields(self, table: WatchedTable) -> list[str]:
        """The fields whose change counts."""
        ignored = {steps[0] for steps in table.comparison.ignored if len(steps) == 1}
        if any(plan.verb == "write" and plan.table is table for plan in self.plans):
            ignored.discard(table.shape.stamp or "")
        return [name for name in dict.fromkeys((*table.view.fields, *table.shape.key)) if name not in ignored]

    def _matched_records(self, plan: EffectPlan) -> HashedRows:
        """The records that the effect's `match` is about."""
        old, new = self.records[plan.table]
        return new if makes_records(plan.items) and not self.group.at_begin else old

    def _add_record_columns(self, table: WatchedTable, side: HashedRows) -> None:
        scan, fields = side.scan, self._compared_fields(table)
        if any(len(table.view.steps(name)) > 1 for name in table.key) or len(fields) > _MOST_FIELDS:
            raise CannotFilterError
        key_cells = [scan.cell(name) for name in table.key]
        key = [cell.identity(scan.rounded) for cell in key_cells]
        # Such a key may be the same as another in ways that only the judge knows.
        opaque = [
            f"coalesce({identity} = {NESTED}, true)"
            for cell, identity in zip(key_cells, key, strict=True)
            if not cell.is_only_text
        ]
        irregular = [scan.irregular]
        if key_cells:
            irregular.append(" and ".join(f"{cell.exact_form()} is null" for cell in key_cells))
        else:  # A record without a key is known by all its fields.
            key = [composed(concatenated([scan.cell(name).exact_form() for name in fields]))]
        if table.shape.special:  # A link in the place of a required file confirms nothing.
            irregular.append(f"{scan.cell(table.shape.special).exact_form()} is not null")
        if table.view.in_workbook and side is self.records[table][1] and not self.group.at_begin:
            irregular += (scan.cell(name).may_spell_figure() for name in self._fields_of_figures(table))
        side.columns |= {
            "key_hash": bucket_hash(key),
            "row_hash": self._row_hash(table, scan, fields),
            "irregular": f"({' or '.join(irregular)})",
            "opaque_key": f"({' or '.join(opaque) or 'false'})",
        }

    def _row_hash(self, table: WatchedTable, scan: Scan, fields: list[str]) -> str:
        """Where an unchanged record is stored as the same line again, its fields need not be taken apart."""
        if not self.compares_records(table):
            return "0::tinyint"
        old, new = self._scans[table]
        columns = old.table.shape.columns
        compares_lines = columns and columns == new.table.shape.columns and set(columns) <= set(fields)
        # A workbook may spell its numbers anew whenever it is saved.
        if compares_lines and old.is_json and new.is_json and not table.view.in_workbook:
            return exact_hash(["line"])
        forms = {side: [side.cell(name).exact_form() for name in fields] for side in (old, new)}
        return (line_hash if new.is_whole_line(forms[new]) else exact_hash)(forms[scan])

    def _fields_of_figures(self, table: WatchedTable) -> list[str]:
        """The columns of a tab in which an item is wrong for typing a number or a date as text."""
        effects = [items for items in self.group.effects if items.table is table]
        required = required_types(table, effects)
        fields = table.now.fields if effects else ()
        return [name for name in fields if column_type(table, required, {}, name) in ("number", "date")]

    def _add_operator_columns(self, plan: EffectPlan) -> None:
        (old, new), at_begin = self.records[plan.table], self.group.at_begin
        if at_begin and plan.verb != "update":
            return
        try:
            operators = self.operators[plan] = OperatorColumns(plan, old.scan, new.scan, at_begin=at_begin)
        except CannotFilterError:
            plan.can_set_aside = at_begin
            return
        if plan.verb == "update" and not at_begin:
            fields, rounds = [equality.field for equality in plan.with_], plan.table.comparison.rounds
            operators.require_change(
                *(identity_hash_of(side.scan, fields, judge_rounds=rounds) for side in (old, new))
            )
        old.columns |= operators.of_old
        new.columns |= operators.of_new
        self.items[plan].columns |= operators.of_items

    def _add_effect_columns(self, plan: EffectPlan) -> None:
        old, new = self.records[plan.table]
        matched, everything = self._matched_records(plan), [*plan.match, *plan.with_]
        self._add_bucket(plan, "match_bucket", everything if plan.crowded else plan.match, [matched])
        if plan.crowded:
            self._add_bucket(plan, "crowd_bucket", plan.match, [new])
            self._add_exact_hash(plan, "match_hash", plan.match, new)
        if plan.verb == "move":
            self._add_destination_columns(plan)
        if self.group.at_begin:
            self._add_exact_hash(plan, "expected_hash", plan.match, old)
            if plan.verb == "update" or makes_records(plan.items):
                self._add_bucket(plan, "with_bucket", plan.with_, [old])
            return
        if plan.verb in ("update", "move"):
            self._add_exact_hash(plan, "match_hash", plan.match, old)
            self._add_exact_hash(plan, "with_hash", plan.with_, new)
            add_rest = self._add_rest_of_update if plan.verb == "update" else self._add_rest_of_move
            add_rest(plan)
        else:
            self._add_exact_hash(plan, "expected_hash", everything, matched)
        if plan.table.spec.operation_field and plan.verb not in ("delete", "move"):
            self._require_operation_id(plan, plan.table.spec.operation_field)

    def _add_bucket(
        self, plan: EffectPlan, column: str, equalities: list[Equality], sides: list[HashedRows]
    ) -> None:
        item_buckets, record_buckets = [], [list[str]() for _ in sides]
        for equality in equalities:
            expected = self._expected(equality)
            viewed = view_for_buckets(
                expected, [scan.cell(equality.field) for scan in self._scans[plan.table]]
            )
            expected, found = viewed(expected), [viewed(side.scan.cell(equality.field)) for side in sides]
            needs = (least_looseness(expected, cell) for cell in found)
            looseness = self._looseness[equality] = max(self._looseness.get(equality, Looseness.TEXT), *needs)
            if ref := equality.ref:
                parents = self._matched_records(self.parent_of(ref))
                self._measure_looseness(equality, parents, viewed(parents.scan.cell(ref.field)))
            else:
                self._measure_looseness(equality, self.items[plan], expected)
            item_buckets.append(expected.bucket(looseness))
            for side, cell, buckets in zip(sides, found, record_buckets, strict=True):
                self._measure_looseness(equality, side, cell)
                buckets.append(cell.bucket(looseness))
        self._add_to_items(plan, column, hash_parts(equalities, item_buckets, bucket_hash))
        for side, buckets in zip(sides, record_buckets, strict=True):
            side.columns[f"{column}_{plan.number}"] = hash_parts(equalities, buckets, bucket_hash).combined

    def _measure_looseness(self, equality: Equality, hashed: HashedRows, cell: Cell) -> None:
        assumed = self._looseness[equality]
        if (
            assumed is not Looseness.ANY
            and (needed := cell.needed_looseness(hashed.scan.rounded, assumed)) != "0"
        ):
            column = f"looseness_{len(hashed.looseness_columns)}"
            hashed.columns[column] = f"({needed})::tinyint"
            hashed.looseness_columns[column] = equality

    def _add_exact_hash(
        self, plan: EffectPlan, column: str, equalities: list[Equality], side: HashedRows
    ) -> None:
        # A field is hashed once, though `with: row` names again the one that `match` does.
        by_forms: dict[tuple[str, str], Equality] = {}
        for equality in in_order_of_fields(plan.table, equalities):
            if forms := exact_forms(self._expected(equality), side.scan.cell(equality.field)):
                by_forms[forms] = equality
            else:
                plan.can_set_aside = False
        if not plan.can_set_aside:
            self.items[plan].columns[column] = side.columns[f"{column}_{plan.number}"] = NO_HASH
            return
        distinct, wanted_forms = list(by_forms.values()), [form for form, _ in by_forms]
        # Other hashes are combined by xor, and need a salt.
        is_line = column == "expected_hash" and plan.rows.is_whole_line(wanted_forms) and not plan.refs
        hash_of = line_hash if is_line else partial(exact_hash, salt=column)
        expected = hash_parts(distinct, wanted_forms, hash_of)
        found = hash_parts(distinct, [form for _, form in by_forms], hash_of)
        from_refs = expected.from_refs
        if from_refs:  # An id that the parent's record lacks equals nothing.
            ids = (self._expected(equality).exact_form() for equality in equalities if equality.ref)
            from_refs = null_if(" or ".join(f"{form} is null" for form in ids), from_refs)
        self._add_to_items(
            plan, column, HashParts(null_if(plan.rows.irregular, expected.from_row), from_refs)
        )
        side.columns[f"{column}_{plan.number}"] = found.combined

    def _add_destination_columns(self, plan: EffectPlan) -> None:
        self._add_bucket(plan, "new_key_bucket", plan.new_key, list(self.records[plan.table]))
        columns = self.items[plan].columns
        new_key = {equality.field: self._expected(equality) for equality in plan.new_key}
        if self.group.at_begin:
            blanks = (f"{cell.bucket(Looseness.INTEGER)} = ''" for cell in new_key.values())
            columns["new_key_is_blank"] = " or ".join(blanks)
        elif "path" in new_key:  # `report.pdf` and `Report (1).pdf` share this hash.
            base_name = f"regexp_replace(lower({new_key['path'].text}), {literal(COPY_MARK)}, '\\1')"
            columns["base_name_hash"] = f"hash({base_name})"

    def _add_rest_of_update(self, plan: EffectPlan) -> None:
        table, steps = plan.table, plan.table.view.steps
        fields = self._compared_fields(table)
        may_change = {steps(name)[0] for name in plan.items.written_fields if len(steps(name)) == 1}
        may_change -= {steps(name)[0] for name in table.key}
        # If only a field of `may_change` has changed, the judge warns that the update held already.
        required = {steps(name)[0] for name in (*plan.items.with_, table.spec.operation_field) if name}
        required -= {ignored[0] for ignored in table.comparison.ignored}
        written = [name for name in fields if name in may_change & required]
        rest = [name for name in fields if name not in may_change]
        for side in self.records[table]:
            identity = identity_hash_of(side.scan, written, judge_rounds=table.comparison.rounds)
            side.columns[f"written_identity_{plan.number}"] = identity
            side.columns[f"rest_hash_{plan.number}"] = exact_hash_of(side.scan, rest)

    def _add_rest_of_move(self, plan: EffectPlan) -> None:
        table, steps = plan.table, plan.table.view.steps
        kept_key = {steps(name)[0] for name in table.key} - {steps(new.field)[0] for new in plan.new_key}
        may_change = {free[0] for free in free_fields(plan.items) if len(free) == 1} - kept_key
        rest = [name for name in self._compared_fields(table) if name not in may_change]
        one_spelling = [name for name in rest if table.view.column(name).type not in RESPELLED_TYPES]
        for side in self.records[table]:
            exact = side.columns[f"rest_hash_{plan.number}"] = exact_hash_of(side.scan, rest)
            identity = identity_hash_of(side.scan, one_spelling, judge_rounds=False)
            side.columns[f"rest_identity_{plan.number}"] = f"coalesce({identity}, {exact})"

    def _require_operation_id(self, plan: EffectPlan, operation_field: str) -> None:
        """Let only a record that holds exactly this operation's id pair with an item.

        Leaving all such items to the judge would make the `operation-field` benchmark ten times slower.
        """
        if len(plan.table.view.steps(operation_field)) > 1:
            raise CannotFilterError
        old, new = self.records[plan.table]
        operation_id = literal(plan.items.case.operation_id or "")
        column = f"{'expected_hash' if makes_records(plan.items) else 'with_hash'}_{plan.number}"
        is_ours = f"{new.scan.cell(operation_field).text} = {operation_id}"
        new.columns[column] = f"case when {is_ours} then {new.columns[column]} end"
        if makes_records(plan.items):
            # An older record that carries this operation's id counts for an item, changed or not.
            older = old.scan.cell(operation_field).exact_form()
            old.columns["irregular"] += f" or coalesce(contains({older}, {operation_id}), false)"

    def _add_to_items(self, plan: EffectPlan, column: str, parts: HashParts) -> None:
        self.items[plan].columns[column] = parts.from_row
        if parts.from_refs:
            self.items[plan].ref_parts[column] = parts.from_refs

    def _expected(self, equality: Equality) -> Cell:
        """The item's value. That of a ref is carried in two columns of the parent's records."""
        if isinstance(equality.expected, Cell):
            return equality.expected
        ref = equality.expected
        parents = self._matched_records(self.parent_of(ref))
        cell = parents.scan.cell(ref.field)
        name = self.ref_columns.setdefault(ref, f"ref_{len(self.ref_columns)}")
        parents.columns |= {f"{name}_text": cell.text, f"{name}_json": cell.json}
        json = NULL if cell.json == NULL else f"{name}_json"
        return Cell(f"{name}_text", json, cell.column, cell.sample, cell.never_empty)
