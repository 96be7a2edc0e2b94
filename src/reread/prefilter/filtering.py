"""Filters each group of large tables, and puts together what is left for the judge."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from functools import partial
from itertools import compress, count, islice
from operator import ne
from typing import TYPE_CHECKING

from reread.judge.case import Case
from reread.judge.checks.selections import is_checked
from reread.judge.items import EffectItems
from reread.judge.prefiltered import ConfirmedItems, FirstSeen, Prefiltered, RowNumbers, Slice
from reread.judge.watched_table import WatchedTable
from reread.model.errors import StoreError
from reread.prefilter.table_groups import CannotFilterError, TableGroup, table_groups

if TYPE_CHECKING:
    from reread.prefilter.equalities import EffectPlan
    from reread.prefilter.select_rows import Selection


def filter_tables(
    case: Case,
    items_by_effect: dict[str, EffectItems],
    *,
    at_begin: bool = False,
    with_neighbours: bool = False,
) -> Prefiltered | None:
    """Set aside what the judge would certainly pass. Returns None if it has to see everything."""
    results = []
    for group in table_groups(case, items_by_effect, at_begin=at_begin):
        with suppress(CannotFilterError):
            results.append(_filter_group(group, with_neighbours))
    confirmed = {name: items for result in results for name, items in result.confirmed.items()}
    checks = {}
    if case.contract.checks and not at_begin:
        from reread.prefilter.checks import filter_checks

        checks = filter_checks(case, items_by_effect, confirmed)
    if not results and not checks:
        return None
    return Prefiltered(
        whole=Slice(
            {name: sides for result in results for name, sides in result.whole.records.items()},
            {name: rows for result in results for name, rows in result.whole.rows.items()},
        ),
        slices=[part for result in results for part in result.slices],
        confirmed=confirmed,
        checks=checks,
        neighbours_omitted=[name for result in results for name in result.neighbours_omitted],
        with_neighbours=partial(filter_tables, with_neighbours=True),
    )


def _filter_group(group: TableGroup, with_neighbours: bool) -> Prefiltered:
    skipped: dict[str, RowNumbers] = {items.effect.name: () for items in group.skipped_effects}
    if group.at_begin and not group.effects:
        return Prefiltered(Slice({table.name: ((), ()) for table in group.tables}, skipped))
    first_table = group.tables[0]
    if (edited := _lines_edited_in_place(first_table, group.limits.slice_records)) is not None:
        return Prefiltered(Slice({first_table.name: (edited, edited)}))

    # These load DuckDB, which the two cases above do without.
    from reread.prefilter.database import scratch_database
    from reread.prefilter.row_hashes import RowHashes
    from reread.prefilter.select_rows import Selection
    from reread.prefilter.slicing import slices_of

    with scratch_database(first_table.name, group.limits) as database, _preparing_picks(group):
        selection = Selection(RowHashes(database, group), with_neighbours=with_neighbours)
        remaining = _select_remaining(selection)
        needs_slices = _size(remaining) > group.limits.held_records and group.may_slice
        if needs_slices and selection.neighbours_omitted:  # One slice cannot tell whether a column slipped.
            selection = Selection(RowHashes(database, group), with_neighbours=True)
            remaining = _select_remaining(selection)
        first_seen = {}
        if not group.at_begin and any(items.effect.irreversible for items in group.effects):
            first_seen, remaining = _first_seen(selection), _remaining(selection)
        slices = slices_of(selection) if needs_slices else []
        confirmed = {}
        if not group.at_begin:
            confirmed = {
                plan.items.effect.name: _confirmed(
                    selection, plan, remaining, first_seen.get(plan, FirstSeen())
                )
                for plan in selection.hashes.plans
            }
    remaining, *slices = (Slice(part.records, {**part.rows, **skipped}) for part in (remaining, *slices))
    return Prefiltered(remaining, slices, confirmed, neighbours_omitted=sorted(selection.neighbours_omitted))


@contextmanager
def _preparing_picks(group: TableGroup) -> Iterator[None]:
    """Python is idle while DuckDB works, and later the other cores are."""
    tables = [table.now for table in group.tables] + [items.rows[0] for items in group.effects if items.rows]

    def prepare() -> None:
        for table in tables:
            if table.file and table.count >= group.limits.prehashed_rows:
                with suppress(StoreError, OSError):  # Whoever needs the table will say so.
                    table.file.prepare_picks()

    thread = threading.Thread(target=prepare, daemon=True)
    thread.start()
    yield
    thread.join()


def _lines_edited_in_place(table: WatchedTable, most_lines: int) -> RowNumbers | None:
    """The lines that differ, if the table has no effects and a few records were edited where they stand.

    This needs no DuckDB, which saves about 0.6 processor seconds and 80 MB in the `files` benchmark.
    """
    before, now = table.before, table.now
    if table.has_effects or not (before and before.file and now.file and table.key):
        return None
    if (before.count, before.fields, before.file.delimiter) != (now.count, now.fields, now.file.delimiter):
        return None
    # A key from the contract may repeat, and then an ignored field may show which twin was paired.
    if table.comparison.ignored and table.key != table.shape.key:
        return None
    differing = compress(count(), map(ne, before.file.lines(), now.file.lines()))
    numbers = list(islice(differing, most_lines + 1))
    if len(numbers) > most_lines:
        return None
    old_keys, new_keys = (
        list(map(table.comparison.identity, side.picker(numbers)())) for side in (before, now)
    )
    # How two edits under one key are paired depends on that key's other records.
    return numbers if old_keys == new_keys and len(set(old_keys)) == len(old_keys) else None


def _select_remaining(selection: "Selection") -> Slice:
    selection.create_tables()
    return _remaining(selection)


def _first_seen(selection: "Selection") -> "dict[EffectPlan, FirstSeen]":
    """What the history gains from the items that are set aside. It may first leave more to the judge."""
    from reread.prefilter.sightings import sightings_of

    plans = [plan for plan in selection.hashes.plans if plan.items.effect.irreversible]
    for _ in range(2):
        found = {plan: sightings_of(selection, plan) for plan in plans}
        if not any(rows for _, rows in found.values()):
            return {plan: first_seen for plan, (first_seen, _) in found.items()}
        selection.select_again({plan: rows for plan, (_, rows) in found.items()})
    raise CannotFilterError


def _remaining(selection: "Selection") -> Slice:
    def row_numbers(column: str, table: str) -> RowNumbers:
        return selection.database.row_numbers(f"select {column} from {table} where {column} is not null")

    records, rows = {}, dict[str, RowNumbers]()
    for number, table in enumerate(selection.group.tables):
        remaining = f"remaining_records_{number}"
        records[table.name] = row_numbers("old_row", remaining), row_numbers("new_row", remaining)
    for plan in selection.hashes.plans:
        remaining = f"remaining_items_{plan.number}"
        rows[plan.items.effect.name] = (0,) if plan.items.matches_all else row_numbers("item_row", remaining)
    return Slice(records, rows)


def _size(remaining: Slice) -> int:
    records = sum(max(len(old), len(new)) for old, new in remaining.records.values())
    return records + sum(map(len, remaining.rows.values()))


def _confirmed(
    selection: "Selection", plan: "EffectPlan", remaining: Slice, first_seen: FirstSeen
) -> ConfirmedItems:
    items, database, set_aside = plan.items, selection.database, selection.confirming_records(plan)
    if items.matches_all:
        item_count = database.value(f"select count(*) from {set_aside}")
    else:
        item_count = plan.rows.table.count - len(remaining.rows[items.effect.name])
    if not is_checked(items.case, items):
        return ConfirmedItems(item_count, (), first_seen)
    column = "old_row" if plan.verb == "delete" else "new_row"
    return ConfirmedItems(item_count, database.row_numbers(f"select {column} from {set_aside}"), first_seen)
