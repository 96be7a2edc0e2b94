"""Pairs many items that differ only in a `min`, `max` or `near` with their records, in order."""

from collections.abc import Callable, Hashable, Iterator, Sequence, Set

from msgspec import Struct

from reread.judge.changes import Pair
from reread.judge.items import EffectItems, Item
from reread.judge.matching.index import Clues, Index
from reread.judge.matching.ranges import Ranges, ends_of
from reread.judge.matching.spans import Span, SpanMatching
from reread.model.values.types import result_of


class Share(Struct):
    """The records that some items which ask the same are given, and others that would confirm them too."""

    taken: list[Pair]
    surplus: list[Pair]


def ranked_shares(
    alike: Sequence[list[Item]],
    index: Index[Pair],
    confirms: Callable[[Item, Pair], bool],
    left_out: Set[Pair],
) -> Iterator[tuple[int, Share]]:
    """The share of each list of items that has many rivals, by its place in `alike`.

    Each set of rivals gets a maximum matching of its own, among the records that are not `left_out`.
    """
    rivals: dict[tuple[str, bool, Hashable], dict[int, Span]] = {}
    for number, items in enumerate(alike):
        item = items[0]
        if not item.effect_items.ranked_fields or item.count.min != item.count.max:
            continue
        clues, field = _clues(item), item.effect_items.ranked_fields[0]
        if ends := ends_of(dict(clues.bounds).get(field, ())):
            shared = item.effect.name, repr((clues.equal, clues.parts, clues.alike))
            span = Span(ends.low, ends.high, item.count.min * len(items))
            rivals.setdefault((field, ends.are_dates, shared), {})[number] = span
    for (field, are_dates, _), spans in rivals.items():
        askers = [alike[number][0] for number in spans]
        if len(askers) > askers[0].case.sealed.limits.listed_rivals:
            pairs = [pair for pair in _candidates(askers[0], index) if pair not in left_out]
            shares = _shares(askers, list(spans.values()), pairs, field, are_dates, confirms)
            yield from zip(spans, shares, strict=bool(shares))


def _clues(item: Item) -> Clues:
    items = item.effect_items
    return item.bindings.clues(items.with_, item.effect.match if items.creates else {})


def _candidates(item: Item, index: Index[Pair]) -> list[Pair]:
    """A record that fails what all the rivals ask is dropped here, or each of them would try it."""
    items: EffectItems = item.effect_items
    fixed = {name: tests for name, tests in items.with_.items() if not items.varies(tests)}
    found = index.search(_clues(item)._replace(bounds=())).seen
    return [pair for pair in found if item.fulfils(pair.record, fixed) is True]


def _shares(
    askers: list[Item],
    spans: list[Span],
    pairs: list[Pair],
    field: str,
    are_dates: bool,
    confirms: Callable[[Item, Pair], bool],
) -> list[Share]:
    """There are none if a record that has no place in the order, such as a list, confirms some item."""
    view = askers[0].table.view
    values = [result_of(view.get(pair.record, field)) for pair in pairs]
    ordered = Ranges(values, view.column(field)).in_order(as_dates=are_dates)
    if any(confirms(item, pairs[position]) for position in ordered.anywhere for item in askers):
        return []
    ranked = [pairs[position] for _, position in ordered.points]
    points = [point for point, _ in ordered.points]
    matching = SpanMatching(spans, points, lambda asker, rank: confirms(askers[asker], ranked[rank]))
    shares = [Share([ranked[rank] for rank in sorted(taken)], []) for taken in matching.taken]
    for asker, rank in matching.surplus():
        shares[asker].surplus.append(ranked[rank])
    return shares
