"""Remembers irreversible records across readings, since deleting the second mail does not unsend it."""

from collections.abc import Iterable
from itertools import chain, repeat, tee

from reread.judge.case import Case
from reread.judge.changes import Pair
from reread.judge.items import EffectItems, Item
from reread.judge.prefiltered import FirstSeen, RowNumbers
from reread.judge.watched_table import WatchedTable
from reread.model.history import Sightings
from reread.model.tables import key_digest

DONE = "done"


def traces_of(item: Item) -> list[str]:
    """What the history keeps of the work that is seen for an item.

    That is a digest of each record's key or, where keys do not last, a number for each record. For the
    verbs that change baseline records, it is only that something was done.
    """
    if not item.effect_items.creates:
        changed = any(pair.changed and pair.claimed_by and not pair.unseen for pair in item.targets)
        return [DONE] if changed and not item.absent and not item.unfinished else []
    if item.table.stable_key:
        return [item.table.digest_of(pair.record) for pair in item.records]
    return [f"#{number}" for number in range(len(item.records))]


def traces_of_sole_records(table: WatchedTable, numbers: RowNumbers) -> Iterable[str]:
    """The trace that each of these new records leaves of an item which has no other."""
    if not table.stable_key:
        return ["#0"] * len(numbers)
    copies = tee(table.now.picker(numbers)(), len(table.key))
    columns = (
        map(table.view.get, records, repeat(name)) for records, name in zip(copies, table.key, strict=True)
    )
    return map(key_digest, zip(*columns, strict=True))


def count_removed(item: Item) -> int:
    """How many of an irreversible item's records were seen once and are not there now."""
    if not item.irreversible or not item.case.history.seen.items:
        return 0
    seen = item.case.history.seen.items.get(item.id, ())
    if not item.table.stable_key:
        return max(0, len(seen) - len(item.records))
    # To look through the whole table takes time, and most records are still with their item.
    own = {item.table.digest_of(pair.record) for pair in item.records} if seen else ()
    return sum(digest not in own and not item.table.has_digest(digest) for digest in seen)


def restore_removed_irreversibles(case: Case) -> None:
    """Put back the unclaimed irreversible records that have since been removed, so they stay findings."""
    for table in case.tables:
        for record in case.history.seen.strays.get(table.name, ()):
            if not table.has_digest(table.digest_of(record)):
                table.pairs.append(Pair(None, record, seen_then_removed=True))


def new_sightings(
    case: Case, items_by_effect: dict[str, EffectItems], unclaimed: Iterable[tuple[WatchedTable, Pair]]
) -> Sightings:
    """The irreversible work, required or unclaimed, that this reading is the first to see."""
    known, fresh = case.history.seen, Sightings()
    for items in items_by_effect.values():
        if items.effect.irreversible or items.effect.irreversible_with_attendees:
            _add_sightings_of_items(items, known, fresh)
    remembered = {
        (table.name, table.digest_of(record))
        for table in case.tables
        for record in known.strays.get(table.name, ())
    }
    for table, pair in unclaimed:
        is_new = pair.kind == "create" and not pair.entered_scope
        is_lasting = is_new and table.is_irreversible(pair) and table.stable_key
        if is_lasting and (table.name, table.digest_of(pair.record)) not in remembered:
            fresh.strays.setdefault(table.name, []).append(pair.record)
    return fresh


def first_seen(items: EffectItems) -> FirstSeen:
    """What this reading is the first to show of the loaded items."""
    known, seen = items.case.history.seen.items, FirstSeen()
    for item in items.all:
        if item.irreversible and (traces := traces_of(item)):
            earlier = known.get(name := item.id)
            if new_traces := [trace for trace in traces if trace not in (earlier or ())]:
                seen.traces[name] = new_traces
                if earlier is None and any(pair.changed for pair in (*item.records, *item.targets)):
                    seen.rows.append(item.number)
    return seen


def _add_sightings_of_items(items: EffectItems, known: Sightings, fresh: Sightings) -> None:
    loaded, let_go = first_seen(items), items.filtered.first_seen
    fresh.items |= let_go.traces
    fresh.items |= loaded.traces
    for other in items.effect.after:
        effects = (items.effect.name, other)
        if effects not in known.early and _skipped(items, other, loaded, let_go):
            fresh.early.append(effects)


def _skipped(items: EffectItems, effect: str, *just_done: FirstSeen) -> bool:
    """Whether an item was done while one that should have come before it is still missing."""
    other = items.of_effect(effect)
    missing = {item.number for item in other.all if item.outcome == "missing"}
    missing.update(other.filtered.open.missing_rows)
    rows = chain.from_iterable(seen.rows for seen in just_done)
    return any(row in missing if items.pairs_with(effect) else missing for row in rows)
