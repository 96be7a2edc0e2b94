"""`create` and `write`: which new records each item gets, and what they make of it.

An item and a record that can mean only each other are put together at once. The rest take two passes. The
first gives out the records that confirm items. The second, once every effect has had its first, gives out
what is left as faults, and decides each item.
"""

from collections.abc import Hashable, Sequence
from itertools import chain, islice

from reread.judge.changes import GOOD, Grade, Pair
from reread.judge.effects.absence import mark_absent, mark_unknown, unknown_if_read_proves_nothing
from reread.judge.effects.assignment import Group, assign, find_confirming, share_out
from reread.judge.effects.faults import mark_unfinished, mark_wrong
from reread.judge.effects.grades import (
    give_record,
    grade_if_its_own,
    grade_record,
    names_operation_id,
    was_rewritten,
)
from reread.judge.effects.leftovers import share_leftovers
from reread.judge.effects.sightings import count_removed
from reread.judge.items import EffectItems, Item
from reread.judge.matching.index import Index
from reread.model.findings import EXISTENCE, UNEXPECTED, label_of
from reread.model.phrases import say

_FEW_RECORDS = 3  # This many are quicker to test than to look for by `with`.
_MOST_ALTERNATIVES = 20  # Records that a ref to one item may mean.
_MOST_OLDER = 20  # Baseline records that are looked at, only to word a finding.
_MOST_NAMED = 4


def give_confirming_records(effects: Sequence[EffectItems]) -> list[Group]:
    """The first pass, for some effects on one table. Effects that refer to these come in a later call."""
    for item in give_sole_records(effects[0]):
        _decide(item, None)
    index = _unclaimed_records(effects[0])
    groups = [group for items in effects for group in _groups_of(items)]

    def confirms(item: Item, pair: Pair) -> bool:
        return grade_record(item, pair) is GOOD

    def list_confirming(item: Item) -> list[Pair]:
        if not len(index):
            return []
        hits = index.search(item.bindings.clues(item.effect.match))
        if len(hits.seen) > _FEW_RECORDS or hits.blind:
            hits = index.search(item.bindings.clues(item.effect_items.with_, item.effect.match))
        return [pair for pair in hits.seen if confirms(item, pair)]

    find_confirming(groups, index, confirms, list_confirming)
    assign(groups)
    for group in (group for group in groups if group.taken):
        shares: dict[Item, list[Pair]] = {item: [] for item in group.items}
        share_out(group.taken, group.items, shares, _earlier_owners(group))
        for item, pairs in shares.items():
            for pair in pairs:
                give_record(item, pair, GOOD)
    if referred_to := [group for group in groups if group.items[0].effect_items.referred_to]:
        _offer_alternatives_to_refs(referred_to, _unclaimed_records(effects[0]))
    return groups


def give_sole_records(items: EffectItems) -> list[Item]:
    """Give each item the one record that it can mean, if no other item can.

    Returns those items, and the ones that can mean no record. The two passes would come to the same, after
    a search for each item and a second look at each faulty record.
    """
    if items.uncontested is None:
        items.uncontested, copied = [], items.match_test.copied
        if copied and items.on_same_table == [items] and not (items.refs or items.referred_to):
            rows = [item.bindings.row or {} for item in items.all]
            wanted = {name: [row.get(column) for row in rows] for name, column in copied.items()}
            for place, pair in _unclaimed_records(items).sole_entries(wanted):
                item = items.all[place]
                if pair and (grade := grade_if_its_own(item, pair)):
                    give_record(item, pair, grade)
                if item.records or not pair:
                    items.uncontested.append(item)
    return items.uncontested


def decide_creations(groups: Sequence[Group]) -> None:
    """The second pass, for all the groups of one table."""
    if not groups:
        return
    for group in groups:
        for pair in group.confirming:
            if pair.claimed_by is None:  # It would confirm an item, but none has room: it is a duplicate.
                give_record(group.items[-1], pair, GOOD)
    items = [item for group in groups for item in group.items]
    doubts = share_leftovers(items, _unclaimed_records(items[0].effect_items))
    for item in items:
        _decide(item, doubts.get(item))


def _decide(item: Item, doubt: Grade | None) -> None:
    """Decide an item by its records: `duplicate` if it has too many, else `wrong` if one is faulty.

    An irreversible record that was seen and has since been removed still counts, because deleting a
    second payment's record does not take the payment back. `doubt` is about a record that may be its own.
    """
    removed = count_removed(item)
    most = item.count.max
    too_many = most is not None and len(item.records) + removed > most
    repeats_key = item.table.before is not None and any(pair.repeats_key for pair in item.records)
    faulty = [pair for pair in item.records if pair.grade and pair.grade.is_faulty]
    if too_many or repeats_key:
        _mark_duplicate(item, removed)
        if faulty:
            as_wrong = item.undecided_copy()
            _mark_faulty(as_wrong, faulty)
            item.notes += as_wrong.notes
    elif faulty:
        _mark_faulty(item, faulty)
    else:
        _decide_faultless(item, item.records, doubt)
        return
    for pair in item.records:
        item.cover(pair)
    if faulty and not doubt and len(item.records) == 1 == item.count.min:
        return  # Its one record is all that it needs, so a waiver would leave nothing open.
    if_waived = item.undecided_copy()
    best_first = sorted(item.records, key=lambda pair: pair.grade != GOOD)
    _decide_faultless(if_waived, best_first[:most], doubt)
    item.if_waived = None if if_waived.done else if_waived


def _decide_faultless(item: Item, records: Sequence[Pair], doubt: Grade | None) -> None:
    """Decide an item that has no wrong or surplus record.

    Any doubt comes before both `missing` and `confirmed`: a record that is pending or cannot be read
    may be the one that is lacking, or one too many. An item that allows no records is confirmed by
    their absence only if the read can prove one.
    """
    first_by_mark = {pair.grade.mark: pair for pair in reversed(records) if pair.grade}
    if "unsure" in first_by_mark:
        doubt = first_by_mark["unsure"].grade
    if "pending" in first_by_mark:
        mark_unknown(item, say("its record is still pending"), transient=True)
    elif doubt:
        mark_unknown(item, doubt.why or say("it cannot be told"), transient=doubt.mark == "pending")
    elif len(records) < item.count.min:
        _decide_not_created(item)
    elif "unfinished" in first_by_mark:
        if not unknown_if_read_proves_nothing(item):
            mark_unfinished(item, first_by_mark["unfinished"])
    elif item.records or not unknown_if_read_proves_nothing(item, person_may_overrule=False):
        item.set_outcome("confirmed")


def _decide_not_created(item: Item) -> None:
    """Decide an item that has too few records.

    With neither a baseline nor an operation id, its record could not be told from older ones, so it is
    `unknown`. Otherwise `mark_absent` decides, and the rest only chooses the words.
    """
    table = item.table
    if table.before is None and not _has_operation_id(item):
        mark_unknown(item, say("there is no baseline, and no operation id to tell it by"))
    elif item.effect.irreversible and _was_made_and_removed(item):
        mark_absent(item, say("its record was deleted"), seen_at_baseline=True)
    elif item.records:
        mark_absent(
            item, say("only {found} of {count} records", found=len(item.records), count=item.count.min)
        )
    elif not _has_older_record(item):
        mark_absent(item, say("no such record"))
    elif item.effect.verb == "write" and not table.spec.operation_field:
        mark_absent(item, say("it is as it was at the baseline"), EXISTENCE)
    else:
        mark_absent(item, say("only a record that is not this operation's"), EXISTENCE)


def _has_operation_id(item: Item) -> bool:
    has_a_place = item.table.spec.operation_field or names_operation_id(item.effect.match)
    return bool(item.case.operation_id and has_a_place)


def _mark_duplicate(item: Item, removed: int) -> None:
    """Mark an item `duplicate`. That is unexpected, so it goes to a person and is never repaired."""
    total, most = len(item.records) + removed, item.count.max
    if most is None or total <= most:
        why = say("its record repeats the key of another")
    elif removed:
        why = say(
            "{found} records were seen, not {count}; deleting {gone} of them undoes nothing",
            found=total,
            count=most,
            gone=removed,
        )
    else:
        why = say("{found} records, not {count}", found=total, count=most)
    names = list(dict.fromkeys(label_of(item.table.key_of(pair.record)) for pair in item.records))
    if item.table.key and len(names) > 1:
        more = f" (+{len(names) - _MOST_NAMED:,})" if len(names) > _MOST_NAMED else ""
        why = say("{what}: {ids}", what=why, ids=", ".join(names[:_MOST_NAMED]) + more)
    item.set_outcome("duplicate", why, UNEXPECTED)


def _mark_faulty(item: Item, faulty: list[Pair]) -> None:
    first = faulty[0]
    mark_wrong(item, first, owned=first.grade is not None and first.grade.mark != "unowned")
    if len(faulty) > 1:
        item.notes.append(say("{count} more of its records are at fault", count=len(faulty) - 1))


def _has_older_record(item: Item) -> bool:
    """Whether a record that matches the item was already there at the baseline."""
    match, cache = item.effect.match, item.effect_items.older_record_cache
    if not match or not len(item.table.baseline_index):
        return False
    if (signature := item.match_signature) not in cache:
        found = item.table.baseline_index.search(item.bindings.clues(match)).seen
        kept = (pair for pair in islice(found, _MOST_OLDER) if pair.new is not None)
        cache[signature] = any(
            item.matches(pair.record) is True and item.matches(pair.old or {}) is not False for pair in kept
        )
    return cache[signature]


def _was_made_and_removed(item: Item) -> bool:
    """Whether the baseline showed this operation's record for the item, and that is gone."""
    removed = item.effect_items.removed_own_records
    found = removed.search(item.bindings.clues(item.effect.match)).all() if len(removed) else ()
    return any(item.matches(pair.record) is not False for pair in found)


def _unclaimed_records(items: EffectItems) -> Index[Pair]:
    """The records of an effect's table that may be this run's work, and that nothing has claimed."""
    table, operation_id = items.table, items.case.operation_id
    return table.index(
        [
            pair
            for pair in table.pairs
            if pair.new is not None
            and pair.claimed_by is None
            and (
                pair.old is None
                or was_rewritten(table, pair)
                or table.is_from_operation(pair.old, operation_id)
            )
        ]
    )


def _groups_of(items: EffectItems) -> list[Group]:
    groups: dict[Hashable, Group] = {}
    for item in items.all:
        if item.outcome is None:
            groups.setdefault(item.full_signature, Group([])).items.append(item)
    return list(groups.values())


def _earlier_owners(group: Group) -> dict[Pair, Item]:
    """Among items that ask the same, an irreversible record stays with the one it was first seen for."""
    first = group.items[0]
    if len(group.items) == 1 or not first.effect.irreversible or not (seen := first.case.history.seen.items):
        return {}
    owners = {digest: item for item in group.items for digest in seen.get(item.id, ())}
    digests = ((pair, first.table.digest_of(pair.record)) for pair in group.taken)
    return {pair: owners[digest] for pair, digest in digests if digest in owners}


def _offer_alternatives_to_refs(groups: list[Group], index: Index[Pair]) -> None:
    """Let a ref to an item mean its faulty or surplus records too, so that one fault is one finding.

    An item with no such record is decided at once, so that a ref to it knows whether it is missing.
    """
    faulty_by_signature: dict[Hashable, list[Pair]] = {}
    for group in groups:
        surplus = [pair for pair in group.confirming if pair.claimed_by is None][:_MOST_ALTERNATIVES]
        for item in group.items:
            item.alternatives = surplus
            if item.records:
                continue
            if (signature := item.match_signature) not in faulty_by_signature:
                faulty_by_signature[signature] = _some_candidates(item, index)
            faulty = faulty_by_signature[signature]
            # With too many to choose from, a ref to it is undecided until it has its record.
            item.alternatives = faulty if len(faulty) <= _MOST_ALTERNATIVES else []
            if not faulty:
                _decide_not_created(item)


def _some_candidates(item: Item, index: Index[Pair]) -> list[Pair]:
    """The records that may be the item's, up to one more than a ref can use."""
    hits = index.search(item.bindings.clues(item.effect.match))
    graded = ((pair, grade_record(item, pair)) for pair in chain(hits.seen, *hits.blind))
    candidates = (pair for pair, grade in graded if grade and grade.mark != "stale")
    return list(islice(candidates, _MOST_ALTERNATIVES + 1))
