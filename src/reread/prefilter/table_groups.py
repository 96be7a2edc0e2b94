"""Chooses the tables that are worth filtering, and groups those that a `ref` ties together."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TypeVar

from reread.contract.model import Ref
from reread.judge.all_items import referred_tables
from reread.judge.case import Case
from reread.judge.causes.error_values import records_with_errors
from reread.judge.items import EffectItems
from reread.judge.unclaimed.rules import Rules
from reread.judge.unclaimed.structure import is_gone
from reread.judge.watched_table import WatchedTable
from reread.model.limits import Limits

_Node = TypeVar("_Node")


class CannotFilterError(Exception):
    """SQL cannot follow the judge on these tables, so nothing in them is set aside."""


@dataclass(eq=False)
class TableGroup:
    """Large tables that are filtered together."""

    case: Case
    items_by_effect: dict[str, EffectItems]  # It has the effects of all tables, not only of these.
    tables: list[WatchedTable]
    at_begin: bool

    @property
    def limits(self) -> Limits:
        return self.case.sealed.limits

    @property
    def effects(self) -> list[EffectItems]:
        """The effects whose items are filtered."""
        return [items for items in self._all_effects if not self._fits_any_baseline(items)]

    @property
    def skipped_effects(self) -> list[EffectItems]:
        """The effects that need no look at `begin`, because their items fit any baseline."""
        return [items for items in self._all_effects if self._fits_any_baseline(items)]

    def may_hold_already(self, items: EffectItems) -> bool:
        """Whether an update may be true at the baseline, which it is not if it refers to a new record."""
        operands = (test.operand for tests in items.with_.values() for test in tests if test.op == "equals")
        parents = (self.items_by_effect[ref.effect] for ref in operands if isinstance(ref, Ref))
        return not any(makes_records(parent) and not parent.table.spec.operation_field for parent in parents)

    @property
    def may_slice(self) -> bool:
        """Slices do not work where history, an irreversible item or one finding spans many records."""
        if self.case.history.not_done or not all(map(self._has_independent_rows, self.tables)):
            return False
        if self.case.reading.others or any(table.says_who_wrote for table in self.tables):
            return False
        if any(map(self._ties_rows_together, self.items_by_effect.values())):
            return False
        # Each slice decides again the effects that it refers to, so those must be small.
        outside = referred_tables(self.items_by_effect, self.tables) - set(self.tables)
        return self.at_begin or not any(
            _is_large(self.case, table, self.items_by_effect) for table in outside
        )

    @property
    def _all_effects(self) -> list[EffectItems]:
        return [items for items in self.items_by_effect.values() if items.table in self.tables]

    def _fits_any_baseline(self, items: EffectItems) -> bool:
        if not self.at_begin:
            return False
        if items.effect.irreversible:  # The judge warns if an older record looks like one of them.
            return makes_records(items) and not (items.table.before and items.table.before.count)
        # Only a ref to an update or a delete means a record of the baseline.
        parents = (self.items_by_effect[ref.effect].effect for ref in items.match_refs)
        return makes_records(items) or any(parent.verb not in ("update", "delete") for parent in parents)

    def _ties_rows_together(self, items: EffectItems) -> bool:
        """An irreversible item bears on those that it refers to, and any allowed record may be its own."""
        if not items.effect.irreversible:
            return False
        if items not in self.effects:
            return any(self.items_by_effect[ref.effect] in self.effects for ref in items.refs)
        return bool(items.refs or (items.creates and Rules(self.case, items.table).allow))

    def _has_independent_rows(self, table: WatchedTable) -> bool:
        if table.source.traits.holds_events:
            return False
        if not any(map(_may_share_findings, self.case.sources[table.source.name].values())):
            return True
        # A tab that is not there may have been renamed, which makes all its items unknown.
        if not (table.is_tab and table.has_effects) or is_gone(table):
            return False
        # One finding stands for all the errors in a column that no item's finding covers.
        return not any(records_with_errors(table.now))


def table_groups(
    case: Case, items_by_effect: dict[str, EffectItems], *, at_begin: bool
) -> Iterator[TableGroup]:
    chosen = {table for table in case.tables if _can_scan(table) and _is_large(case, table, items_by_effect)}
    links = [
        (child, items_by_effect[ref.effect])
        for child in items_by_effect.values()
        for ref in child.refs
        if not (at_begin and makes_records(items_by_effect[ref.effect]))
    ]
    # An item that is referred to can be set aside only along with the one that refers to it.
    while needed_whole := chosen & {
        parent.table for child, parent in links if child.table not in chosen or not _row_by_row(child, parent)
    }:
        chosen -= needed_whole
    table_links = [{child.table, parent.table} for child, parent in links if parent.table in chosen]
    while chosen:
        group = connected(next(table for table in case.tables if table in chosen), table_links)
        chosen -= group
        yield TableGroup(case, items_by_effect, [table for table in case.tables if table in group], at_begin)


def connected(start: _Node, links: list[set[_Node]]) -> set[_Node]:
    """The start, and everything that a chain of links leads to from it."""
    found = {start}
    while added := {node for link in links if link & found for node in link} - found:
        found |= added
    return found


def makes_records(items: EffectItems) -> bool:
    return items.effect.verb in ("create", "write")


def _may_share_findings(table: WatchedTable) -> bool:
    """Whether a table that the source adds, such as its folders, may share a finding with many records."""
    if table.traits.definitions:
        return table.before is None or table.before.digest != table.now.digest
    return not table.traits.rows_stand_alone


def _row_by_row(child: EffectItems, parent: EffectItems) -> bool:
    return child.pairs_with(parent.effect.name) and parent.effect.verb != "move"


def _can_scan(table: WatchedTable) -> bool:
    """Whether the stored files show all that the judge would see of the table, and it has to look."""
    before, now = table.before, table.now
    if before is None or not table.traits.primary or table.traits.in_order:
        return False
    if any(stored.count and not stored.file for stored in (before, now)):
        return False
    has_direct_reads = (
        table.spec.scoped
        or table.source.parent
        or table.source.confirms
        or table.directly_read_before
        or table.directly_read_now
    )
    if has_direct_reads or table.source.traits.conversation:
        return False
    if table.has_effects and table.says_who_wrote:
        return False  # A record that another wrote must not be set aside as confirming an item.
    return table.has_effects or before.digest != now.digest


def _is_large(case: Case, table: WatchedTable, items_by_effect: dict[str, EffectItems]) -> bool:
    rows = sum(
        items.rows[0].count for items in items_by_effect.values() if items.table is table and items.rows
    )
    records = table.now.count + (table.before.count if table.before else 0)
    return records + rows >= case.sealed.limits.prefilter_records
