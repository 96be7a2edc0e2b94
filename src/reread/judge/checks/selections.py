"""The records that a check looks at, now and at the baseline, and what may yet change them."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import chain

from msgspec import Struct, field, structs

from reread.contract.model import Conditions, EffectName, InputName, Selection, TableName
from reread.judge.case import Case
from reread.judge.changes import GOOD, Pair
from reread.judge.checks.supplied import supplied_records, supplied_table
from reread.judge.formula_rows import is_template
from reread.judge.items import EffectItems, Item
from reread.judge.matching.bindings import Bindings
from reread.judge.matching.conditions import meets
from reread.judge.matching.views import View
from reread.judge.prefiltered import CheckedRows
from reread.judge.watched_table import WatchedTable
from reread.model.phrases import Phrase, say
from reread.model.tables import Table
from reread.model.values.codec import encode
from reread.model.values.fields import is_empty
from reread.model.values.stored_types import is_error_value
from reread.model.values.truth import Unsure
from reread.model.values.types import Record, Value, fold, result_of

Scan = Callable[[], Iterator[Record]]


class UndecidedError(Exception):
    """A check cannot be decided, for a reason that no other finding gives."""

    def __init__(self, why: Phrase) -> None:
        self.why = why


class Selected(Struct, dict=True):
    """One side of a check: the records of a table, an input or an effect that meet its `where`."""

    name: str
    view: View
    now: Scan
    before: Scan | None = None  # None where nothing can have offended before.
    table: WatchedTable | None = None  # Set if it was read now, and so may be short or stale.
    effects: Sequence[EffectItems] = ()  # Those that may yet change it.
    # Set where the records are just those of a stored table, whose file a query can then read directly.
    stored_now: Table | None = None
    stored_before: Table | None = None
    where: Conditions = field(default_factory=dict)
    # `now` leaves out the records that the prefilter set aside. These are their number and their sum.
    count_set_aside: int = 0
    total_set_aside: Decimal = Decimal(0)

    @cached_property
    def open_items(self) -> list[Item]:
        """The items that are not done. Of those judged in slices, it has only some of each outcome."""
        return [item for items in self.effects for item in items.all if not item.done]

    @cached_property
    def count(self) -> int:
        return self.stored_now.count if self.stored_now else self.count_set_aside + sum(1 for _ in self.now())

    @property
    def is_read_whole(self) -> bool:
        return self.table is None or self.table.gap is None

    @property
    def may_lag(self) -> bool:
        if self.table is None or self.before is None:
            return False
        return self.table.source.eventual or self.table.now.shape.lags

    def belongs_to_open_item(self, record: Record) -> bool:
        if self.table is None or not self.open_items:
            return False
        if self.identity(record) in self._records_of_open_items:
            return True
        key = encode(self.table.key_of(record))
        return any(key in items.filtered.open_records for items in self.effects)

    @cached_property
    def _records_of_open_items(self) -> set[Hashable]:
        pairs = (pair for item in self.open_items for pair in (*item.records, *item.targets))
        return {self.identity(pair.record) for pair in pairs}

    def scan(self, before: bool) -> Iterator[Record]:
        return self.before() if before and self.before else self.now()

    def size(self, before: bool) -> int:
        """About how many records a scan gives."""
        if not before:
            return self.count - self.count_set_aside
        return self.table.before.count if self.table and self.table.before else self.count

    def identity(self, record: Record) -> Hashable:
        return self.table.comparison.identity(record) if self.table else encode(record)

    def as_table(self, *, before: bool) -> Table:
        if stored := self.stored_before if before else self.stored_now:
            return replace(stored, shape=self.view.shape)
        scan = (self.before if before else self.now) or (lambda: iter(()))
        return Table(self.view.shape, scan, sum(1 for _ in scan()), self.view.fields)


def select(
    case: Case,
    items_by_effect: dict[str, EffectItems],
    selection: Selection,
    *,
    supplied: bool = False,
    checked: CheckedRows | None = None,
) -> Selected:
    """The records that a selection means. With `supplied`, as they would be with its missing items done."""
    within = selection.within
    if isinstance(within, EffectName):
        side = _of_effect(items_by_effect[within.name], checked)
    elif isinstance(within, InputName):
        side = _of_input(case, within.name)
    else:
        side = _of_table(case, within, items_by_effect)
    if checked is not None:
        side.count_set_aside, side.total_set_aside = checked.count, checked.total
        if not isinstance(within, EffectName):
            assert side.stored_now is not None
            side.now, side.stored_now = side.stored_now.picker(checked.remaining), None
    if supplied and side.open_items:
        side = _with_items_supplied(side, of_effect=isinstance(within, EffectName))
    if selection.where:
        side.where = selection.where
        side.stored_now = side.stored_before = None
        side.now = _filtered(case, side, side.now)
        if side.before:
            side.before = _filtered(case, side, side.before)
    return side


def named_in_sql(case: Case, name: str) -> TableName | InputName | EffectName | None:
    """What a table's name in SQL stands for. SQL finds names whatever their case."""
    contract = case.contract
    before = fold(name).startswith("before.")
    head, _, table = (name[len("before.") :] if before else name).partition(".")
    for source in contract.sources:
        if fold(source) == fold(head):
            found = case.find_table(source, table) if table else case.sole_table(source)
            return None if found is None else TableName(source, table or None, before)
    for input_name in contract.inputs:
        if fold(input_name) == fold(name):
            return InputName(input_name)
    return next((EffectName(effect) for effect in contract.effects if fold(effect) == fold(name)), None)


def is_checked(case: Case, items: EffectItems) -> bool:
    """Whether a check may look at the records that an effect confirmed."""
    name = items.effect.name
    for check in case.contract.checks.values():
        selections = (side for side in (check.subject, check.other) if isinstance(side, Selection))
        if fold(name) in fold(check.sql or "") or any(side.within == EffectName(name) for side in selections):
            return True
    return False


def confirming_records(items: EffectItems) -> list[Record]:
    """The records of an effect's done items. Of a waived duplicate, only as many count as were required."""
    chosen = (pair for item in items.all if item.done for pair in _best_first(item)[: item.count.max])
    return [
        (pair.moved or pair).record if pair.new is None else pair.record for pair in dict.fromkeys(chosen)
    ]


def open_records(table: WatchedTable, items: list[Item]) -> Iterator[bytes]:
    """The keys of the records of the items that are not done."""
    pairs = (pair for item in items if not item.done for pair in (*item.records, *item.targets))
    return (encode(table.key_of(pair.record)) for pair in pairs)


def _best_first(item: Item) -> list[Pair]:
    return sorted(item.records or item.targets, key=lambda pair: pair.grade not in (None, GOOD))


def _of_effect(items: EffectItems, checked: CheckedRows | None) -> Selected:
    loaded, unloaded = confirming_records(items), list(items.filtered.records)
    if checked is not None:  # The first scan is of the records of the items that were set aside.
        unloaded[0] = items.table.now.picker(checked.remaining)

    def now() -> Iterator[Record]:
        yield from loaded
        for scan in unloaded:
            yield from scan()

    return Selected(items.effect.name, items.table.view, now, table=items.table, effects=[items])


def _of_input(case: Case, name: str) -> Selected:
    if (found := case.input(name)) is None:
        raise UndecidedError(say("{name} needs a baseline, and there is none", name=name))
    return _unchanging(name, *found)


def _of_table(case: Case, name: TableName, items_by_effect: dict[str, EffectItems]) -> Selected:
    table = case.table(name)
    if name.before:
        if table.before is None:
            raise UndecidedError(say("{name} needs a baseline, and there is none", name=name))
        return _unchanging(str(name), table.before, table.view)
    side = Selected(table.name, table.view, _without_templates(table, table.records_now), table=table)
    side.effects = [items for items in items_by_effect.values() if items.table is table]
    if table.before is not None:
        side.before = _without_templates(table, table.records_before)
    if not (table.is_tab or table.directly_read_before or table.directly_read_now):
        side.stored_now, side.stored_before = table.now, table.before
    return side


def _unchanging(name: str, table: Table, view: View) -> Selected:
    return Selected(name, view, table.scan, table.scan, stored_now=table, stored_before=table)


def _with_items_supplied(side: Selected, *, of_effect: bool) -> Selected:
    table = side.table
    assert table is not None

    def now() -> Iterator[Record]:
        if of_effect:
            return chain(side.now(), supplied_records(side.effects[0]))
        return supplied_table(table, side.effects, side.now)

    later = Selected(side.name, side.view, now, side.before, table)
    later.count_set_aside, later.total_set_aside = side.count_set_aside, side.total_set_aside
    return later


def _without_templates(table: WatchedTable, scan: Scan) -> Scan:
    """A tab's row that has no key and only formulas is no record yet."""
    if not (table.is_tab and table.stable_key):
        return scan

    def is_record(row: Record) -> bool:
        return not (is_template(row) and all(map(is_empty, table.key_of(row).values())))

    return lambda: filter(is_record, scan())


def _filtered(case: Case, side: Selected, scan: Scan) -> Scan:
    """The records that meet `where`. If one only may, it could be an offender, so nothing is decided."""

    def chosen() -> Iterator[Record]:
        for record in scan():
            answer = meets(record, side.where, side.view, case.bindings, any_of=True)
            if isinstance(answer, Unsure):
                raise UndecidedError(answer.why)
            if answer:
                yield record
            elif side.view.in_workbook:
                _refuse_to_pass_over_error(record, side, case.bindings)

    return chosen


def _refuse_to_pass_over_error(record: Record, side: Selected, bindings: Bindings) -> None:
    """Raise UndecidedError for a record that `where` leaves out only because it holds an error value."""
    name = next((name for name in side.where if is_error_value(side.view.get(record, name))), None)
    if name is None:
        return
    if (
        meets(record, side.where, side.view, structs.replace(bindings, lenient=True), any_of=True)
        is not False
    ):
        raise error_in_field(name, side.view.get(record, name))


def error_in_field(name: str, value: Value) -> UndecidedError:
    return UndecidedError(say("{field} holds the error value {error}", field=name, error=result_of(value)))
