"""Sets aside the records of a large table that certainly offend no check, and counts and adds them up.

Each side of a check becomes a table in stored order, with the columns that its kind needs and `selected`:
true if the record is certainly one of the side's, false if certainly not, and otherwise null.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal

from reread.contract.model import Check, Conditions, EffectName, Selection
from reread.judge.case import Case
from reread.judge.checks.selections import UndecidedError, select
from reread.judge.items import EffectItems
from reread.judge.matching.views import View
from reread.judge.prefiltered import CheckedRows, ConfirmedItems, RowNumbers
from reread.model.secrets.markers import START
from reread.model.tables import Table
from reread.model.values.dates import MONTHS
from reread.model.values.numbers import CURRENCY, EXACT
from reread.prefilter.cells import Cell, Looseness, bucket_hash, exact_hash, matches
from reread.prefilter.conditions import Answers, all_of, can_test, is_null, plain_moment, plain_number
from reread.prefilter.database import Database, scratch_database
from reread.prefilter.equalities import exact_forms, expected_cell, least_looseness, view_for_buckets
from reread.prefilter.scan import Scan
from reread.prefilter.table_groups import CannotFilterError
from reread.query.table_scan import literal

# Every collation sorts such text by its lower case, unless it spells an amount or a date.
_WORDS = "[A-Za-z][A-Za-z0-9]*|[A-Za-z][A-Za-z ]*[A-Za-z]"
# Nor do they differ over such ids, as long as all have their hyphens in the same places.
_ID = "[A-Za-z]+-[0-9]+"


@dataclass
class _Side:
    """The stored table that holds a selection's records."""

    selection: Selection
    table: Table
    view: View
    # For an effect, the records of the items that were set aside. Any other may be one of its records too.
    confirming: RowNumbers | None = None


def filter_checks(
    case: Case, items_by_effect: dict[str, EffectItems], confirmed: Mapping[str, ConfirmedItems]
) -> dict[str, list[CheckedRows]]:
    """What the judge must see of each side, for the checks that are worth filtering."""
    large = []
    for check in case.contract.checks.values():
        selections = [side for side in (check.subject, check.other) if isinstance(side, Selection)]
        if check.kind in _KINDS and not (check.kind == "count" and _is_whole_table(selections[0])):
            with suppress(CannotFilterError, UndecidedError):
                sides = [_side(case, items_by_effect, confirmed, selection) for selection in selections]
                if sum(side.table.count for side in sides) >= case.sealed.limits.prefilter_records:
                    large.append((check, sides))
    results = {}
    if large:
        with (
            suppress(CannotFilterError),
            scratch_database(large[0][1][0].view.name, case.sealed.limits) as database,
        ):
            for check, sides in large:
                with suppress(CannotFilterError):
                    results[check.name] = _KINDS[check.kind](_CheckFilter(database, case, check, sides))
    return results


def _is_whole_table(selection: Selection) -> bool:
    return not selection.where and not isinstance(selection.within, EffectName)


def _side(
    case: Case,
    items_by_effect: dict[str, EffectItems],
    confirmed: Mapping[str, ConfirmedItems],
    selection: Selection,
) -> _Side:
    if not isinstance(selection.within, EffectName):
        whole = select(case, items_by_effect, Selection(within=selection.within))
        if whole.stored_now is None or whole.view.in_workbook:
            raise CannotFilterError
        return _Side(selection, whole.stored_now, whole.view)
    items, set_aside = items_by_effect[selection.within.name], confirmed.get(selection.within.name)
    # A waived item may count with a record that is gone.
    if case.history.waivers:
        raise CannotFilterError
    if not (set_aside and set_aside.records) or items.effect.verb == "delete" or items.table.view.in_workbook:
        raise CannotFilterError
    return _Side(selection, items.table.now, items.table.view, set_aside.records)


class _CheckFilter:
    """The SQL for one check. Its tables are `side_0` and `side_1`."""

    def __init__(self, database: Database, case: Case, check: Check, sides: list[_Side]) -> None:
        self._database, self._check, self._sides = database, check, sides
        self._scans = [Scan(database.with_file(side.table), side.view, case.sealed.limits) for side in sides]
        values = case.bindings.values
        self._answers = Answers(case.bindings, lambda operand: expected_cell(operand, None, values))

    def count(self) -> list[CheckedRows]:
        self._create(0, {})
        return [self._result(0, "true")]

    def every(self) -> list[CheckedRows]:
        self._create(0, {"passes": self._meets(0, self._check.every)})
        return [self._result(0, "passes")]

    def sum(self) -> list[CheckedRows]:
        results = []
        for number, side in enumerate(self._sides):
            if not can_test(side.view, field := side.selection.field or ""):
                raise CannotFilterError
            cell = self._scans[number].with_last_zeros(field)
            places = f"strlen(split_part(coalesce({cell.text}, {cell.json}, ''), '.', 2))"
            amount = f"case when {is_null(cell)} then 0 else {plain_number(cell)} end"
            self._create(number, {"amount": amount, "places": places})
            total, most_places = self._database.row(
                f"select sum(amount), max(places) from side_{number} where selected and amount is not null"
            )
            # A message spells the sum with as many decimals as its terms have.
            total = EXACT.quantize(total or Decimal(0), Decimal(1).scaleb(-(most_places or 0)))
            results.append(self._result(number, "amount is not null", total))
        return results

    def unique(self) -> list[CheckedRows]:
        cells = [self._cell(0, name) for name in self._check.unique]
        self._create_buckets([(cell, cell) for cell in cells], [{}])
        repeated = "select bucket from side_0 where selected is not false group by 1 having count(*) > 1"
        self._database.create("doubted", repeated)
        return [self._result(0, "bucket is null or bucket not in (from doubted where bucket is not null)")]

    def values(self) -> list[CheckedRows]:
        """A bucket is set aside if both sides have it, in just one spelling."""
        if len(self._sides) == 1:
            return self._listed_values()
        ours, theirs = (self._cell(at, side.selection.field or "") for at, side in enumerate(self._sides))
        declared = {ours.column.type, theirs.column.type} - {None}
        is_known = ours.column.type == theirs.column.type or declared in ({"text"}, {"number"}, {"date"})
        if not is_known or not (forms := exact_forms(theirs, ours)):
            raise CannotFilterError
        self._create_buckets([(ours, theirs)], [{"form": exact_hash([form])} for form in reversed(forms)])
        is_shared = "min(form) = max(form) and count(selected) = count(*) and min(side) < max(side)"
        is_needless = "min(side) = 1" if self._check.subset else "false"
        self._database.create(
            "doubted",
            f"""select bucket from (select *, 0 as side from side_0 union all select *, 1 from side_1)
            where selected is not false and bucket is not null
            group by 1 having not ({is_shared} or {is_needless})""",
        )
        return [self._result(number, "bucket is null or bucket not in (from doubted)") for number in (0, 1)]

    def sorted(self) -> list[CheckedRows]:
        """The judge sees every record or none, since one collation must fit them all."""
        if self._sides[0].confirming is not None:
            raise CannotFilterError
        keys, is_known, texts = [], [], []
        for number, name in enumerate(self._check.fields):
            cell = self._cell(0, name)
            key = _sort_key(cell)
            keys.append((f"key_{number}", key, ">" if name in self._check.descending else "<"))
            texts += [f"key_{number}"] * _sorts_as_text(cell)
            is_known.append(f"({is_null(cell)} or {key} is not null)")
        self._create(0, {**{name: key for name, key, _ in keys}, "is_known": all_of(is_known)})
        in_order = "true"
        for name, _, sign in reversed(keys):  # Blanks come last in either direction.
            above = f"lag({name}) over in_file"
            in_order = f"""case when {above} is not distinct from {name} then {in_order}
                else {name} is null or coalesce({above} {sign} {name}, false) end"""
        faults = f"""select 1 from side_0 where selected is not false window in_file as (order by rowid)
            qualify selected is null or not is_known
                or (row_number() over in_file > 1 and not ({in_order}))"""
        if any(map(self._has_ids_of_two_patterns, texts)) or self._database.row(f"{faults} limit 1"):
            raise CannotFilterError
        return [self._result(0, "true")]

    def _has_ids_of_two_patterns(self, key: str) -> bool:
        hyphen = f"instr({key}, '-')"
        return bool(self._database.value(f"select min({hyphen}) < max({hyphen}) from side_0 where selected"))

    def _listed_values(self) -> list[CheckedRows]:
        """One record of each spelling shows the judge that it is listed, and all show that it is not."""
        cell = self._cell(0, self._sides[0].selection.field or "")
        listed = self._check.other if isinstance(self._check.other, list) else []
        texts = ", ".join(literal(text) for text in listed if isinstance(text, str) and text.isprintable())
        if cell.column.type not in (None, "text") or not texts:
            raise CannotFilterError
        self._create(0, {"place": f"list_position([{texts}], {cell.text})", "is_null": is_null(cell)})
        firsts = "select min(rowid) from side_0 where selected and place > 0 group by place"
        return [self._result(0, f"is_null or (place > 0 and rowid not in ({firsts}))")]

    def _cell(self, number: int, name: str) -> Cell:
        if not can_test(self._sides[number].view, name):
            raise CannotFilterError
        return self._scans[number].cell(name)

    def _meets(self, number: int, conditions: Conditions) -> str:
        return all_of(
            self._answers.meets(self._cell(number, name), tests) for name, tests in conditions.items()
        )

    def _create(self, number: int, columns: Mapping[str, str]) -> None:
        side, scan, name = self._sides[number], self._scans[number], f"side_{number}"
        selected = f"case when not {scan.irregular} then {self._meets(number, side.selection.where)} end"
        self._database.create_in_order(name, {**columns, "selected": selected, "is_loaded": "false"}, scan)
        if self._database.value(f"select count(*) from {name}") != side.table.count:
            raise CannotFilterError
        if side.confirming is not None and len(side.confirming) < side.table.count:
            rows = f"select unnest(split('{','.join(map(str, side.confirming))}', ','))::bigint"
            self._database.execute(
                f"update {name} set selected = null, is_loaded = true where rowid not in ({rows})"
            )

    def _create_buckets(self, fields: list[tuple[Cell, Cell]], columns: list[dict[str, str]]) -> None:
        """Give each side a `bucket`, which is null for an empty record. A field has a cell on each side."""
        views = [view_for_buckets(theirs, [ours]) for ours, theirs in fields]
        viewed = [[view(cell) for cell in cells] for view, cells in zip(views, fields, strict=True)]
        assumed = [max(least_looseness(*cells), least_looseness(*reversed(cells))) for cells in viewed]
        while Looseness.ANY not in assumed:
            needed = assumed
            for number, others in enumerate(columns):
                cells, scan = [both[number] for both in viewed], self._scans[number]
                stored = [both[number] for both in fields]
                bucket = bucket_hash([cell.bucket(each) for cell, each in zip(cells, assumed, strict=True)])
                needs = {
                    f"looseness_{at}": f"""case
                        when contains({stored[at].text}, {literal(START)}) or {scan.irregular}
                        then {Looseness.ANY} else {cell.needed_looseness(scan.rounded, assumed[at])} end"""
                    for at, cell in enumerate(cells)
                }
                bucket = f"case when not {all_of(map(is_null, stored))} then {bucket} end"
                self._create(number, {"bucket": bucket, **others, **needs})
                most = ", ".join(f"coalesce(max({name}), 0)" for name in needs)
                found = self._database.row(f"select {most} from side_{number}")
                needed = [max(one, Looseness(other)) for one, other in zip(needed, found, strict=True)]
            if needed == assumed:
                return
            assumed = needed
        raise CannotFilterError

    def _result(self, number: int, passes: str, total: Decimal = Decimal(0)) -> CheckedRows:
        """`passes` is SQL for whether a selected record can be set aside."""
        set_aside = f"coalesce(selected and ({passes}), false)"
        remaining = f"selected is not false and not is_loaded and not {set_aside}"
        return CheckedRows(
            self._database.row_numbers(f"select rowid from side_{number} where {remaining}"),
            self._database.value(f"select count(*) from side_{number} where {set_aside}"),
            total,
        )


def _sort_key(cell: Cell) -> str:
    """A key for the values of the same kind as the first, and null for any other."""
    sample, declared = cell.sample, cell.column.type
    if declared not in (None, "text", "number", "date"):
        raise CannotFilterError
    if _sorts_as_text(cell):
        figure = literal(f"^({CURRENCY}-?[0-9]|(?i:{'|'.join(MONTHS)})-)")  # As in `EUR5` and `May-27`.
        is_word = f"{matches(cell.text, f'{_WORDS}|{_ID}')} and not regexp_matches({cell.text}, {figure})"
        return f"case when {is_word} then lower({cell.text}) end"
    if declared == "text":
        raise CannotFilterError
    is_date = "-" in str(sample)[1:]
    return plain_moment(cell) if is_date else plain_number(cell)


def _sorts_as_text(cell: Cell) -> bool:
    return isinstance(cell.sample, str) and cell.sample[:1].isalpha()


_KINDS = {
    "count": _CheckFilter.count,
    "every": _CheckFilter.every,
    "sum": _CheckFilter.sum,
    "unique": _CheckFilter.unique,
    "values": _CheckFilter.values,
    "sorted": _CheckFilter.sorted,
}
