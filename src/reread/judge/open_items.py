"""The items that are still to do, for a plan or a repair.

Those of a slice that was let go are kept packed, and become items again one at a time.
"""

from collections.abc import Iterator
from heapq import merge
from operator import attrgetter
from typing import Any

from reread.judge.changes import Pair
from reread.judge.items import EffectItems, Item
from reread.judge.prefiltered import OpenItems
from reread.model.values.large_collections import Packed

_PLAIN_FIELDS = ("count", "outcome", "differences", "unfinished", "absent", "occurrence")
_plain_fields_of = attrgetter(*_PLAIN_FIELDS)


def pack_open_items(items: EffectItems) -> OpenItems:
    """What recovery needs of the decided items of one slice."""
    undone = [item for item in items.all if not item.done]
    to_do = [item for item in undone if item.outcome in ("missing", "unknown")]
    kept = OpenItems(packed=[Packed(map(_packed, to_do))])
    kept.undone_rows.extend(item.number for item in undone)
    kept.missing_rows.extend(item.number for item in to_do if item.outcome == "missing")
    kept.unmade_rows.extend(it.number for it in to_do if it.outcome == "missing" and not it.unfinished)
    return kept


def items_in_order(items: EffectItems) -> Iterator[Item]:
    """The loaded items, and the missing and unknown ones that were let go, in the order of their rows."""
    let_go = ((_unpacked(items, *entry) for entry in packed) for packed in items.filtered.open.packed)
    return merge(items.all, *let_go, key=attrgetter("number"))


def count_undone(items: EffectItems) -> int:
    return sum(not item.done for item in items.all) + len(items.filtered.open.undone_rows)


def waits_for(item: Item, effect: str) -> bool:
    """Whether a partner of the item in that effect is not done."""
    items = item.effect_items
    let_go = items.of_effect(effect).filtered.open
    if item.number in let_go.undone if items.pairs_with(effect) else let_go.undone_rows:
        return True
    # `find_partner` remembers each row that it is asked about, so it is asked only about loaded ones.
    return bool(items.partners(item, effect) and items.find_partner(item, effect))


def unmade_parent(item: Item) -> str | None:
    """An effect that has yet to make a record which the item refers to."""
    items = item.effect_items
    for ref in items.refs:
        parent = items.of_effect(ref.effect)
        if parent.effect.verb in ("update", "delete"):
            continue
        if items.pairs_with(ref.effect) and item.number in parent.filtered.open.unmade:
            return ref.effect
        partner = items.partners(item, ref.effect) and items.find_partner(item, ref.effect, "missing")
        if partner and not partner.unfinished:
            return ref.effect
    return None


def _packed(item: Item) -> tuple[Any, ...]:
    targets, records = ([(pair.old, pair.new) for pair in pairs] for pairs in (item.targets, item.records))
    # The partners of its own row go with the slice, so what they gave it is kept.
    items = item.effect_items
    refs = {ref: item.bindings.refs(ref) for ref in items.refs if items.pairs_with(ref.effect)}
    return item.number, item.bindings.row, targets, records, refs, _plain_fields_of(item)


def _unpacked(
    items: EffectItems, number: int, row: Any, targets: Any, records: Any, refs: Any, plain: tuple[Any, ...]
) -> Item:
    assert items.rows is not None
    item = Item(
        items,
        number,
        items.case.sealed.bindings(row, items.table.view if items.matches_all else items.rows[1]),
        targets=[Pair(*sides) for sides in targets],
        records=[Pair(*sides) for sides in records],
        **dict(zip(_PLAIN_FIELDS, plain, strict=True)),
    )
    if items.refs:
        item.bindings.refs = lambda ref: refs[ref] if ref in refs else items.ref_values(item, ref)
    return item
