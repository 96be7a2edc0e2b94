"""Giving each record to one item, so that as many items as possible are served."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from reread.judge.changes import Pair
from reread.judge.items import Item


@dataclass(eq=False)
class Group:
    """Items that ask the same of a record, and the records that would confirm any of them."""

    items: list[Item]
    good: Sequence[Pair] = ()
    taken: dict[Pair, None] = field(default_factory=dict)
    cursor: int = 0  # every good record before it has an owner


def assign(groups: Sequence[Group], *, only_least: bool = False) -> None:
    """A maximum matching: first up to each item's least count, then up to its most."""
    wanted = [pair for group in groups for pair in group.good]
    if len(set(wanted)) < len(wanted):
        # A group that is served stays served, so a mail about INV-12 is never taken for the one about INV-1.
        groups = sorted(groups, key=lambda group: -group.items[0].precision)
    owners: dict[Pair, Group] = {}
    # Groups with no path to a free record. Records are never freed, so that stays true.
    stuck: set[Group] = set()
    capacities: tuple[Callable[[Item], float], ...] = (
        lambda item: item.count.min,
        lambda item: float("inf") if item.count.max is None else item.count.max,
    )
    for capacity in capacities[: 1 if only_least else None]:
        for group in groups:
            room = sum(map(capacity, group.items))
            while len(group.taken) < room and _augment(group, owners, stuck):
                pass


def share_out(
    group: Group, give: Callable[[Item], list[Pair]], wanted_by: Callable[[Pair], Item | None]
) -> None:
    """Hand a group's records to its items: to one that has a claim on it, or else in order."""
    rest: deque[Pair] = deque()
    for pair in group.taken:
        item = wanted_by(pair)
        if item is not None and len(give(item)) < max(item.count.min, 1):
            give(item).append(pair)
        else:
            rest.append(pair)
    for most in (False, True):
        for item in group.items:
            limit = item.count.max if most else item.count.min
            while rest and (limit is None or len(give(item)) < limit):
                give(item).append(rest.popleft())


def _augment(start: Group, owners: dict[Pair, Group], stuck: set[Group]) -> bool:
    came_from: dict[Group, tuple[Group, Pair] | None] = {start: None}
    queue = deque([start])
    while queue:
        group = queue.popleft()
        if group in stuck:
            continue
        while group.cursor < len(group.good) and group.good[group.cursor] in owners:
            group.cursor += 1
        if group.cursor < len(group.good):
            _shift(group, group.good[group.cursor], came_from, owners)
            return True
        for pair in group.good:
            if (owner := owners[pair]) not in came_from:
                came_from[owner] = (group, pair)
                queue.append(owner)
    stuck.update(came_from)
    return False


def _shift(
    group: Group, pair: Pair, came_from: dict[Group, tuple[Group, Pair] | None], owners: dict[Pair, Group]
) -> None:
    """Each group on the path takes a record, and passes one of its own back."""
    while True:
        owners[pair] = group
        group.taken[pair] = None
        step = came_from[group]
        if step is None:
            return
        del group.taken[step[1]]
        group, pair = step
