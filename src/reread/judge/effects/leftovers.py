"""New records that match an item and confirm none: which item each one belongs to.

A faulty record makes its item `wrong`. If it were given to none, the item would look missing and be
sent again.
"""

from collections import Counter, deque
from collections.abc import Hashable, Iterator, Sequence
from decimal import Decimal
from itertools import chain

from msgspec import Struct, field

from reread.judge.changes import Grade, Pair
from reread.judge.effects.assignment import distance_from
from reread.judge.effects.faults import holds_interim_value, is_pending
from reread.judge.effects.grades import NOT_ITS_OWN, give_record, grade_if_its_own, grade_record
from reread.judge.items import Item
from reread.judge.matching.index import Index
from reread.model.phrases import say

# Past this many pairings, only a record that shares a rare value with an item is weighed for it.
_MOST_PAIRINGS = 400
_RARE = 3  # A value is rare if at most this many records have it.
_MOST_RIVALS = 20


class _Pool(Struct, eq=False):
    """Items with one `match`, and the records that it may mean."""

    records: list[Pair]
    unreadable: Sequence[Sequence[Pair]]  # These cannot be ruled out. Pools share the inner lists.
    grades: list[Grade]  # Of each record, for the first item.
    items: list[Item] = field(default_factory=list)


class _Offer(Struct):
    """A record that could go to an item. Offers are taken in the order of their distance."""

    distance: tuple[int, bool, int, Decimal]
    item: Item
    pair: Pair
    grade: Grade


def share_leftovers(items: Sequence[Item], index: Index[Pair]) -> dict[Item, Grade]:
    """Give each record to the item that it is nearest to. Returns the items in doubt, with the reason."""
    pools = _pools(items, index)
    contested = _give_uncontested(pools)
    # Records go first to the items that lack one. What is still left after that is surplus.
    for surplus in (False, True):
        offers = [offer for pool in contested for offer in _offers(pool, surplus=surplus)]
        for offer in sorted(offers, key=lambda offer: offer.distance):
            if offer.pair.claimed_by is None and (surplus or _has_room(offer.item)):
                give_record(offer.item, offer.pair, offer.grade)
        for pool in contested:
            _give_in_order(pool, surplus=surplus)
    owners = {pair: item for pool in pools for item in pool.items for pair in item.records}
    doubts: dict[Item, Grade] = {}
    for pool in pools:
        doubts.update(_doubts_from_rivals(pool, owners))
        if doubt := _doubt_from_ungiven_record(pool):
            doubts.update(dict.fromkeys(pool.items, doubt))
    _claim_ungiven_records(pools)
    return doubts


def _pools(items: Sequence[Item], index: Index[Pair]) -> list[_Pool]:
    if not len(index):
        return []
    pools: dict[Hashable, _Pool] = {}
    for item in items:
        if (signature := item.match_signature) not in pools:
            hits = index.search(item.bindings.clues(item.effect.match))
            grades = {pair: grade for pair in hits.seen if (grade := grade_record(item, pair))}
            pools[signature] = _Pool(list(grades), hits.blind, list(grades.values()))
        pools[signature].items.append(item)
    return [pool for pool in pools.values() if pool.records or pool.unreadable]


def _give_uncontested(pools: list[_Pool]) -> list[_Pool]:
    """Where one item and one record have only each other, there is nothing to weigh. Returns the rest."""
    wanted = Counter(pair for pool in pools for pair in pool.records)
    contested = []
    for pool in pools:
        is_alone = len(pool.items) == len(pool.records) == 1 and wanted[pool.records[0]] == 1
        if is_alone and pool.grades[0].mark not in NOT_ITS_OWN:
            give_record(pool.items[0], pool.records[0], pool.grades[0])
        else:
            contested.append(pool)
    return contested


def _has_room(item: Item) -> bool:
    """Whether an item has fewer records than it needs, or has none and may have one."""
    wanted = max(item.count.min, 0 if item.count.max == 0 else 1)
    return len(item.records) < wanted


def _count_misses(item: Item, pair: Pair) -> int:
    """How many fields of `with` speak against the record being this item's."""
    record = pair.record
    excused = item.effect.pending if is_pending(item, record) else {}
    unmet = item.unmet_fields(record)
    return sum(name not in excused and not holds_interim_value(item, record, name) for name in unmet)


def _offers(pool: _Pool, *, surplus: bool) -> Iterator[_Offer]:
    first = pool.items[0]
    if surplus and len(pool.items) > first.case.sealed.limits.crowd:
        return  # The first item takes them, so that the prefilter need not load all the others.
    if not (free := [pair for pair in pool.records if pair.claimed_by is None]):
        return
    items = [item for item in pool.items if surplus or _has_room(item)]
    weigh_all = len(items) * len(free) <= _MOST_PAIRINGS or len(items) == 1
    index = None if weigh_all else first.table.index(free)
    for item in items:
        for pair in free if index is None else _sharing_a_rare_value(item, index):
            if grade := grade_if_its_own(item, pair):
                misses, gap = _count_misses(item, pair), distance_from(item, pair)
                yield _Offer((misses, grade.is_faulty, -item.precision, gap), item, pair, grade)


def _sharing_a_rare_value(item: Item, index: Index[Pair]) -> list[Pair]:
    wanted = item.bindings.equalities(item.effect_items.with_)
    interim = (*item.effect.pending, *item.effect.unfinished)
    all_final = {name: values for name, values in wanted.items() if name not in interim}
    one_by_one = ({name: values} for name, values in wanted.items())
    results = map(index.sharing, (all_final, *one_by_one))
    return list(dict.fromkeys(pair for found in results if len(found) <= _RARE for pair in found))


def _give_in_order(pool: _Pool, *, surplus: bool) -> None:
    """Give out the records that no offer placed."""
    free = deque(pair for pair in pool.records if pair.claimed_by is None)
    for item in pool.items:
        while free and (surplus or _has_room(item)):
            pair = free.popleft()
            if grade := grade_if_its_own(item, pair):
                give_record(item, pair, grade)


def _doubts_from_rivals(pool: _Pool, owners: dict[Pair, Item]) -> Iterator[tuple[Item, Grade]]:
    """Put in doubt each item that a pending or unreadable record fits as well as the item that got it.

    Which of the two got the record was a guess, so neither may be called missing.
    """
    lacking = [item for item in pool.items if len(item.records) < item.count.min]
    if not lacking:
        return
    undecided = [
        (_count_misses(owners[pair], pair), pair, pair.grade)
        for pair in pool.records
        if pair.grade is not None and pair.grade.mark in ("pending", "unsure")
    ]
    inexact = [(misses, pair, grade) for misses, pair, grade in undecided if misses or grade.mark == "unsure"]
    too_many_to_weigh = len(inexact) > _MOST_RIVALS
    why = say("a record that is pending or not readable may be its own, or another item's")
    for item in lacking:
        for owners_misses, pair, grade in (inexact or undecided)[:_MOST_RIVALS]:
            if too_many_to_weigh or (
                not _ask_the_same(item, owners[pair]) and _count_misses(item, pair) <= owners_misses
            ):
                yield item, Grade(grade.mark, why)
                break


def _ask_the_same(one: Item, other: Item) -> bool:
    return one.effect_items is other.effect_items and one.full_signature == other.full_signature


def _doubt_from_ungiven_record(pool: _Pool) -> Grade | None:
    """A record that may or may not be these items' own puts them all in doubt."""
    for pair in chain(pool.records, *pool.unreadable):
        if pair.grade is None and (grade := grade_record(pool.items[0], pair)) and grade.mark == "maybe":
            return grade
    return None


def _claim_ungiven_records(pools: list[_Pool]) -> None:
    """The items' findings stand for the records that may be theirs, so those get no finding of their own."""
    still_free: dict[int, Sequence[Pair]] = {}  # By the id of a list that many pools may share.
    for pool in pools:
        item = pool.items[0]
        for pairs in (pool.records, *pool.unreadable):
            free = [pair for pair in still_free.get(id(pairs), pairs) if pair.claimed_by is None]
            for pair in free:
                if grade_record(item, pair):
                    pair.claim(item.effect.name)
            still_free[id(pairs)] = free
