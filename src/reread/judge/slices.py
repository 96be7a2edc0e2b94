"""Judges what the prefilter left of a large table one slice at a time, and keeps only the findings.

The rest of the judgement asks whether any item is missing, unknown and so on. So the first slice with each
such outcome stays loaded, and so does any slice with a finding that involves more than its own records.
"""

import gc
from collections.abc import Hashable, Iterable, Iterator, Sequence
from functools import partial
from heapq import merge
from itertools import pairwise

from msgspec import Struct

from reread.judge.all_items import items_of, referred_tables
from reread.judge.case import Case
from reread.judge.checks.selections import confirming_records, is_checked, open_records
from reread.judge.effects.deciding import decide
from reread.judge.effects.sightings import first_seen
from reread.judge.item_findings import item_findings
from reread.judge.items import EffectItems
from reread.judge.lookups import mark_scope_edges
from reread.judge.open_items import pack_open_items
from reread.judge.prefiltered import (
    FilteredChanges,
    FilteredItems,
    FirstSeen,
    Prefiltered,
    RowNumbers,
    Slice,
    SlippedRows,
)
from reread.judge.slipped_slices import slipped_rows
from reread.judge.unclaimed.change_findings import change_findings
from reread.judge.unclaimed.rules import Rules, tally_changes
from reread.judge.unclaimed.structure import is_gone, table_finding
from reread.judge.warnings import already_held, maybe_done_before
from reread.judge.watched_table import WatchedTable
from reread.model.findings import Finding, identified
from reread.model.values.large_collections import Packed
from reread.model.values.types import Unreadable, result_of


class _SliceResult(Struct):
    """All that is kept of a slice once it has been judged."""

    tables: dict[str, FilteredChanges] = {}
    effects: dict[str, FilteredItems] = {}
    open_keys: dict[str, Packed[bytes]] = {}  # By effect, the keys of the records of unconfirmed items.
    outcomes: set[Hashable] = set()  # Its tables, and each way in which one of its items turned out.
    must_stay_loaded: bool = False
    column_slipped: bool = False  # A column is off by a row, which may go on in the slices beside it.
    slipped: SlippedRows | None = None  # It is so all through the slice, whose findings were not made.


def apply_prefilter(case: Case, items_by_effect: dict[str, EffectItems], prefiltered: Prefiltered) -> None:
    """Count what the prefilter set aside, and load only what the rest of the judgement must see."""
    for name, confirmed in prefiltered.confirmed.items():
        items = items_by_effect[name]
        items.filtered.required = items.filtered.confirmed = confirmed.count
        items.filtered.touched = confirmed.count > 0
        items.filtered.first_seen.extend(confirmed.first_seen)
        items.table.filtered.changed += confirmed.count
        stored = items.table.before if items.effect.verb == "delete" else items.table.now
        if stored is not None and confirmed.records:
            items.filtered.records.append(stored.picker(confirmed.records))
    load_only(case, items_by_effect, [prefiltered.whole])
    load_only(case, items_by_effect, list(_judge_slices(case, items_by_effect, prefiltered)))


def load_only(case: Case, items_by_effect: dict[str, EffectItems], slices: Sequence[Slice]) -> None:
    """Of each table and effect that these slices name, load only the rows that they list."""
    for table in case.tables:
        if sides := [part.records[table.name] for part in slices if table.name in part.records]:
            table.loaded_rows = _merged(old for old, _ in sides), _merged(new for _, new in sides)
    for name, items in items_by_effect.items():
        if rows := [part.rows[name] for part in slices if name in part.rows]:
            # An effect that matches all its records has a single row, which is in every slice.
            items.loaded_rows = rows[0] if items.matches_all else _merged(rows)


def case_of_slice(case: Case, whole: Slice, part: Slice) -> tuple[Case, dict[str, EffectItems]]:
    """A copy of the case with only `part` of its tables loaded, and what `whole` has of the others."""
    slice_case = case.fresh_copy()
    items_by_effect = items_of(slice_case)
    load_only(slice_case, items_by_effect, [whole])
    load_only(slice_case, items_by_effect, [part])
    return slice_case, items_by_effect


def _judge_slices(
    case: Case, items_by_effect: dict[str, EffectItems], prefiltered: Prefiltered
) -> Iterator[Slice]:
    """Yield the slices that must stay loaded, and add the results of the others to the totals."""
    results = []
    slipped = 0  # How many slices in a row have a column that slipped.
    for part in prefiltered.slices:
        # Those stay loaded and are judged again, so the end of a long slip is sought in steps that double.
        if slipped.bit_count() > 1 and all(_stands_alone(items_by_effect[name]) for name in part.rows):
            results.append(_SliceResult(column_slipped=True))
            slipped += 1
            continue
        result = _judge_slice(case, prefiltered.whole, part)
        if result is None:
            yield from prefiltered.slices
            return
        results.append(result)
        slipped = slipped + 1 if result.column_slipped and not result.slipped else 0
        gc.collect(1)  # Items and their effect refer to each other, so only the collector frees them.
    loaded_outcomes: set[Hashable] = set()
    for number, (part, result) in enumerate(zip(prefiltered.slices, results, strict=True)):
        around = results[max(number - 1, 0) : number + 2]
        near_a_slip = any(nearby.column_slipped for nearby in around) and not _is_within_a_slip(around)
        if result.must_stay_loaded or near_a_slip or not result.outcomes <= loaded_outcomes:
            loaded_outcomes |= result.outcomes
            yield part
        else:
            _add_to_totals(case, items_by_effect, result)


def _is_within_a_slip(around: list[_SliceResult]) -> bool:
    """Whether a slice, and those on both sides of it, slipped in one way."""
    slips = [result.slipped for result in around if result.slipped]
    return len(slips) == 3 and all(earlier.goes_on_in(later) for earlier, later in pairwise(slips))


def decided_slice(case: Case, whole: Slice, part: Slice) -> tuple[Case, list[EffectItems]]:
    """The case of one slice, and its effects with their outcomes."""
    slice_case, items_by_effect = case_of_slice(case, whole, part)
    return slice_case, _decide_effects(slice_case, items_by_effect, part)


def _decide_effects(
    slice_case: Case, items_by_effect: dict[str, EffectItems], part: Slice
) -> list[EffectItems]:
    effects = [items_by_effect[name] for name in part.rows]
    needed_tables = referred_tables(items_by_effect, (items.table for items in effects))
    needed = {name: items for name, items in items_by_effect.items() if items.table in needed_tables}
    if any(items.table.spec.scoped for items in needed.values()):
        mark_scope_edges(slice_case, needed)
    decide(needed)
    return effects


def _own_findings(case: Case, whole: Slice, part: Slice) -> list[Finding]:
    """The finding of each item of a slice that slipped."""
    _, (items,) = decided_slice(case, whole, part)
    items.filtered.no_column_slipped = True
    findings = item_findings(items, set(), [])
    items.all.clear()  # They refer to their effect, and would wait for the collector.
    return findings


def _judge_slice(case: Case, whole: Slice, part: Slice) -> _SliceResult | None:
    """Returns None if the slice turns out to depend on others."""
    slice_case, items_by_effect = case_of_slice(case, whole, part)
    effects, result = [items_by_effect[name] for name in part.rows], _SliceResult(outcomes=set(part.records))
    if len(effects) == 1:
        result.slipped = slipped_rows(effects[0], partial(_own_findings, case, whole, part))
    if not result.slipped:
        _decide_effects(slice_case, items_by_effect, part)
    if any(_may_mean_any_record(items, effects) for items in effects):
        return None
    for table in slice_case.tables:
        if table.name in part.records:
            _keep_changes(slice_case, table, [items for items in effects if items.table is table], result)
    for items in effects:
        if items.matches_all:  # That it matches nothing in one slice is no finding.
            items.all[:] = [item for item in items.all if item.targets]
        _keep_items(slice_case, items, result)
    return result


def _stands_alone(items: EffectItems) -> bool:
    """Whether it is known beforehand that none of the items may mean a record of another slice."""
    return not (items.matches_all or items.match_refs)


def _may_mean_any_record(items: EffectItems, effects: list[EffectItems]) -> bool:
    """Whether an item's `match` is undecided, so that a record of any slice may be its own."""
    if items.matches_all:
        unknown = (item for item in items.all if item.outcome == "unknown")
        return any(not item.targets and items.has_doubtful_target(item) for item in unknown)
    sliced_effects = {other.effect.name: other for other in effects}
    # A ref to any other effect had no part in the cutting.
    refs = [ref for ref in items.match_refs if ref.effect in sliced_effects]
    if any(parent.outcome == "unknown" for ref in refs for parent in sliced_effects[ref.effect].all):
        return True
    values = (expected.value for ref in refs for item in items.all for expected in item.bindings.refs(ref))
    return any(isinstance(result_of(value), Unreadable) for value in values)


def _keep_changes(case: Case, table: WatchedTable, effects: list[EffectItems], result: _SliceResult) -> None:
    rules = Rules(case, table)
    unclaimed = list(rules.unclaimed_changes())
    if unclaimed and (table.is_tab or table_finding(table, rules, effects, list(unclaimed))):
        result.must_stay_loaded = True  # One finding may stand for the changes of many slices.
    if table.irreversible and any(change.pair.kind == "create" for change in unclaimed):
        result.must_stay_loaded = True  # The history must keep these records.
    findings = _keep_findings(case, change_findings(table, unclaimed), result)
    result.tables[table.name] = FilteredChanges(*tally_changes(table), findings)


def _keep_items(case: Case, items: EffectItems, result: _SliceResult) -> None:
    name, findings = items.effect.name, [] if result.slipped else item_findings(items, set(), [])
    result.column_slipped |= bool(result.slipped) or any(finding.parts for finding in findings)
    result.must_stay_loaded |= is_gone(items.table) and any(finding.kind != "missing" for finding in findings)
    result.outcomes.update((name, item.outcome, item.unfinished, item.transient) for item in items.all)
    totals = result.effects[name] = FilteredItems(
        required=len(items.all),
        confirmed=sum(item.outcome == "confirmed" for item in items.all),
        touched=any(item.records for item in items.all),
        findings=_keep_findings(case, findings, result),
        slipped=[result.slipped] if result.slipped else [],
        open=pack_open_items(items),
        held=Packed(already_held(items)),
        maybe_done=Packed(maybe_done_before(items)),
        first_seen=first_seen(items) if items.effect.irreversible else FirstSeen(),
    )
    if is_checked(case, items):
        totals.records.append(Packed(confirming_records(items)).__iter__)
    if case.contract.checks:
        result.open_keys[name] = Packed(open_records(items.table, items.all))


def _keep_findings(case: Case, findings: list[Finding], result: _SliceResult) -> Packed[Finding]:
    findings = identified(findings)
    result.must_stay_loaded |= any(finding.id in case.history.waivers for finding in findings)
    return Packed(findings)


def _add_to_totals(case: Case, items_by_effect: dict[str, EffectItems], result: _SliceResult) -> None:
    for table in case.tables:
        if changes := result.tables.get(table.name):
            table.filtered.changed += changes.changed
            table.filtered.allowed += changes.allowed
            table.filtered.findings.extend(changes.findings)
    for name, added in result.effects.items():
        totals = items_by_effect[name].filtered
        totals.required += added.required
        totals.confirmed += added.confirmed
        totals.touched |= added.touched
        totals.findings.extend(added.findings)
        totals.slipped += added.slipped
        totals.open.extend(added.open)
        totals.held.extend(added.held)
        totals.maybe_done.extend(added.maybe_done)
        totals.first_seen.extend(added.first_seen)
        totals.records += added.records
        for key in result.open_keys.get(name, ()):
            totals.open_records.add(key)


def _merged(parts: Iterable[RowNumbers]) -> RowNumbers:
    first, *rest = parts
    return list(merge(first, *rest)) if rest else first
