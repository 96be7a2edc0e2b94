"""Gives each record to one item, so that as many items as possible are confirmed.

Taking the first record that fits could use up the only one that fits another item. That item would then
be called missing, and be sent again.
"""

from collections import deque
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from decimal import Decimal
from itertools import groupby
from math import inf

from msgspec import Struct, field

from reread.judge.changes import Pair
from reread.judge.effects.ranked import Share, ranked_shares
from reread.judge.items import EffectItems, Item
from reread.judge.matching.index import Index
from reread.model.values.nearness import Tolerance, distance

# Given some baseline records of an effect, returns a function that lists those that would confirm an item.
Confirming = Callable[[EffectItems, list[Pair]], Callable[[Item], Sequence[Pair]]]


class Group(Struct, eq=False):
    """Items that ask the same of a record, and the records that would confirm any of them."""

    items: list[Item]
    confirming: Sequence[Pair] = ()
    taken: dict[Pair, None] = field(default_factory=dict)  # An ordered set.
    first_free: int = 0  # Every record of `confirming` before this one has an owner.

    @property
    def needed(self) -> int:
        return sum(item.count.min for item in self.items)


# The group that wants a record from each group on a path, and that record. The path's start has None.
_Path = dict[Group, tuple[Group, Pair] | None]


def find_confirming(
    groups: Sequence[Group],
    index: Index[Pair],
    confirms: Callable[[Item, Pair], bool],
    list_confirming: Callable[[Item], Sequence[Pair]],
) -> None:
    """Fill each group's `confirming`. Many rivals that differ only in a bound get their records at once.

    That stands only if no other group wants those records, or if the rivals can all do without them.
    """
    alike = [group.items for group in groups]
    shares = dict(ranked_shares(alike, index, confirms, set()))
    for number, group in enumerate(groups):
        if number not in shares:
            group.confirming = list_confirming(group.items[0])
    wanted = {pair for group in groups for pair in group.confirming} if shares else set()
    if is_contested := _are_contested(shares.values(), wanted):
        others = dict(ranked_shares(alike, index, confirms, wanted))
        serves_all = all(
            number in others and len(others[number].taken) == groups[number].needed for number in shares
        )
        if serves_all and not _are_contested(others.values(), wanted):
            shares, is_contested = {number: others[number] for number in shares}, False
    for number, share in shares.items():
        group = groups[number]
        if is_contested:
            group.confirming = list_confirming(group.items[0])
        else:
            group.confirming, group.taken = share.taken + share.surplus, dict.fromkeys(share.taken)


def _are_contested(shares: Iterable[Share], wanted: set[Pair]) -> bool:
    taken = [pair for share in shares for pair in share.taken]
    return len(set(taken) - wanted) < len(taken)


def assign(groups: Sequence[Group], *, only_minimum: bool = False) -> None:
    """Fill each group's `taken` by a maximum matching: up to each item's least count, then up to its most."""
    wanted = [pair for group in groups for pair in group.confirming]
    if not wanted:
        return
    is_contested = len(set(wanted)) < len(wanted)
    if is_contested:
        # A group that is served stays served, so a mail about INV-12 is never taken for the one about INV-1.
        groups = sorted(groups, key=lambda group: -group.items[0].precision)
    owners = {pair: group for group in groups for pair in group.taken}
    stuck: set[Group] = set()  # These have no path to a free record. None is ever freed, so that stays true.

    def fill(group: Group, room: float) -> None:
        while len(group.taken) < room and _take_one_more(group, owners, stuck):
            pass

    for _, same_precision in groupby(groups, lambda group: is_contested and group.items[0].precision):
        rivals = list(same_precision)
        if is_contested:
            _give_nearest(rivals, owners)
        for group in rivals:
            fill(group, group.needed)
    if not only_minimum:
        for group in groups:
            fill(group, sum(inf if item.count.max is None else item.count.max for item in group.items))


def _give_nearest(groups: list[Group], owners: dict[Pair, Group]) -> None:
    """Start with the nearest pairs. Of 10.00 and 10.01, a record of 10.01 then leaves 10.00 missing."""
    offers = [
        (distance_from(group.items[0], pair), group, pair)
        for group in groups
        if _asks_for_nearness(group.items[0])
        for pair in group.confirming
    ]
    needed = {group: group.needed for group in groups}
    for _, group, pair in sorted(offers, key=lambda offer: offer[0]):
        if pair not in owners and len(group.taken) < needed[group]:
            owners[pair], group.taken[pair] = group, None


def _asks_for_nearness(item: Item) -> bool:
    conditions = (*item.effect.match.values(), *item.effect_items.with_.values())
    return any(test.op == "near" for condition in conditions for test in condition)


def distance_from(item: Item, pair: Pair) -> Decimal:
    """How far a record is from the values that an item gives with `near`."""
    view, total = item.table.view, Decimal(0)
    matched = pair.record if item.effect_items.creates else pair.old or {}
    for record, conditions in ((matched, item.effect.match), (pair.record, item.effect_items.with_)):
        for name, condition in conditions.items():
            for test in condition:
                if test.op == "near" and isinstance(within := item.bindings.tolerance(condition), Tolerance):
                    found, column = view.get(record, name), view.column(name)
                    choices = item.bindings.resolve(test.operand)
                    total += min((distance(found, column, *each, within) for each in choices), default=0)
    return total


def share_out(
    pairs: Iterable[Pair], items: list[Item], held: Mapping[Item, list[Pair]], reserved: Mapping[Pair, Item]
) -> None:
    """Add records to the lists that the items hold: a reserved one to its item, and the rest in order."""
    rest: deque[Pair] = deque()
    for pair in pairs:
        owner = reserved.get(pair)
        if owner is not None and len(held[owner]) < max(owner.count.min, 1):
            held[owner].append(pair)
        else:
            rest.append(pair)
    for item in items:
        while rest and len(held[item]) < item.count.min:
            held[item].append(rest.popleft())
    for item in items:
        while rest and (item.count.max is None or len(held[item]) < item.count.max):
            held[item].append(rest.popleft())


def ties(items: EffectItems) -> list[list[Item]]:
    """The sets of items of an `update`, `move` or `delete` that match the same baseline records."""
    by_targets: dict[int, list[Item]] = {}
    for item in items.all:
        if item.targets:
            by_targets.setdefault(id(item.targets), []).append(item)
    sets = list(by_targets.values())
    if items.matches_tolerantly and items.effect.count != "all":
        sets = _joined_by_shared_targets(sets)
    return [tied for tied in sets if len(tied) > 1]


def targets_of(tied: list[Item]) -> list[Pair]:
    """The baseline records that any of some tied items matches."""
    lists = {id(item.targets): item.targets for item in tied}
    return list(dict.fromkeys(pair for targets in lists.values() for pair in targets))


def _joined_by_shared_targets(sets: list[list[Item]]) -> list[list[Item]]:
    """With `like` or `near`, items that differ may match some of the same records, and so are tied too."""
    sharing: dict[Pair, list[int]] = {}
    for number, tied in enumerate(sets):
        for pair in tied[0].targets:
            sharing.setdefault(pair, []).append(number)
    joined, unvisited = [], set(range(len(sets)))
    for start in filter(unvisited.__contains__, range(len(sets))):
        unvisited.remove(start)
        reached = [start]
        for number in reached:
            others = {other for pair in sets[number][0].targets for other in sharing.pop(pair, ())}
            reached += others & unvisited
            unvisited -= others
        joined.append([item for number in sorted(reached) for item in sets[number]])
    return joined


def break_ties(items: EffectItems, confirming: Confirming) -> None:
    """Give each tied item baseline records of its own, so that one change never confirms two items."""
    for tied in ties(items):
        targets = targets_of(tied)
        confirming_for = confirming(items, targets)
        if any(item.targets is not tied[0].targets for item in tied):
            _share_overlapping(tied, confirming_for)
            continue
        groups: dict[Hashable, Group] = {}
        for item in tied:
            item.targets = []
            groups.setdefault(items.signature(item, items.with_), Group([])).items.append(item)
        updated = [pair for pair in targets if pair.new is not None]
        if items.effect.verb == "update":
            find_confirming(list(groups.values()), items.table.index(updated), _fulfils, confirming_for)
        else:
            for group in groups.values():
                group.confirming = confirming_for(group.items[0])
        assign(list(groups.values()), only_minimum=True)  # One record more would be one that another lacks.
        held = {item: item.targets for item in tied}
        for group in groups.values():
            share_out(group.taken, group.items, held, {})
        taken = {pair for group in groups.values() for pair in group.taken}
        changed_first = sorted(
            (pair for pair in targets if pair not in taken), key=lambda pair: not pair.changed
        )
        share_out(changed_first, tied, held, {})


def _fulfils(item: Item, pair: Pair) -> bool:
    return item.fulfils(pair.record) is True


def _share_overlapping(tied: list[Item], confirming_for: Callable[[Item], Sequence[Pair]]) -> None:
    """Give each item records that it matches. Those that confirm it come first, unless another needs them."""
    by_signature: dict[Hashable, Group] = {}
    for item in tied:
        by_signature.setdefault(item.full_signature, Group([])).items.append(item)
    groups = list(by_signature.values())

    def offer(choose: Callable[[Item], Iterable[Pair]], *, only_minimum: bool = True) -> None:
        for group in groups:
            group.confirming, group.first_free = list(choose(group.items[0])), 0
        assign(groups, only_minimum=only_minimum)

    offer(lambda item: filter(set(item.targets).__contains__, confirming_for(item)))
    done = {pair for group in groups for pair in group.taken}
    offer(lambda item: (pair for pair in item.targets if pair not in done))
    offer(lambda item: item.targets, only_minimum=False)
    for group in groups:
        for item in group.items:
            item.targets = []
        share_out(group.taken, group.items, {item: item.targets for item in group.items}, {})


def _take_one_more(start: Group, owners: dict[Pair, Group], stuck: set[Group]) -> bool:
    """Search breadth first for a free record, through groups that could swap a record for another."""
    path: _Path = {start: None}
    queue = deque([start])
    while queue:
        group = queue.popleft()
        if group in stuck:
            continue
        while group.first_free < len(group.confirming) and group.confirming[group.first_free] in owners:
            group.first_free += 1
        if group.first_free < len(group.confirming):
            _pass_back(group, group.confirming[group.first_free], path, owners)
            return True
        for pair in group.confirming:
            if (owner := owners[pair]) not in path:
                path[owner] = (group, pair)
                queue.append(owner)
    stuck.update(path)
    return False


def _pass_back(group: Group, pair: Pair, path: _Path, owners: dict[Pair, Group]) -> None:
    """Each group on the path takes a record, and passes one of its own to the group before it."""
    while True:
        owners[pair] = group
        group.taken[pair] = None
        step = path[group]
        if step is None:
            return
        del group.taken[step[1]]
        group, pair = step
