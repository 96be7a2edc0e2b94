"""Tells that a column slipped all through a slice, before any of its findings is put in words.

One finding will stand for them all, and to word and hold each would be most of the work.
"""

from collections.abc import Callable, Iterable

from reread.contract.model import Count
from reread.judge.causes.slipped_column import fingerprint, has_values_of_row
from reread.judge.changes import GOOD, WRONG
from reread.judge.effects.creates import give_sole_records
from reread.judge.items import EffectItems, Item
from reread.judge.matching.bindings import Bindings
from reread.judge.prefiltered import SlippedRows
from reread.judge.unclaimed.rules import Rules
from reread.model.findings import CONTENT, Finding
from reread.model.values.large_collections import Streamed


def slipped_rows(items: EffectItems, findings: Callable[[], Iterable[Finding]]) -> SlippedRows | None:
    """If they slipped, the items get their outcomes and no notes. `findings` judges them in full."""
    if not _can_be_wrong_only_by_values(items):
        return None
    faulty = [item for item in items.all if item.records[0].grade is not GOOD]
    if any(item.records[0].grade != WRONG for item in faulty):
        return None
    unmet = {item: item.unmet_fields(item.records[0].record) for item in faulty}
    fields = frozenset().union(*unmet.values())
    first, last = items.all[0].number, items.all[-1].number
    rows = [items.bindings_at(first - 1), *(item.bindings for item in items.all), items.bindings_at(last + 1)]
    too_low = _all_hold(items, rows[:-2], fields)
    too_high = not too_low and _all_hold(items, rows[2:], fields) and not _may_be_too_low(items, rows, unmet)
    if not (fields and (too_low or too_high)):
        return None
    for item in items.all:
        if item in unmet:
            item.set_outcome("wrong", layer=CONTENT)
        else:
            item.set_outcome("confirmed")
    digest = fingerprint(faulty)
    return SlippedRows(first, len(items.all), too_low, fields, digest, Streamed(findings, len(unmet)))


def _can_be_wrong_only_by_values(items: EffectItems) -> bool:
    """Whether the items are of consecutive rows, and each has one new record that nothing else concerns."""
    effect, table = items.effect, items.table
    if not items.creates or effect.count != Count() or items.implies_more or items.matches_as_stored:
        return False
    if effect.irreversible or effect.irreversible_with_attendees or table.traits.comments:
        return False
    if items.case.history.waivers or Rules(items.case, table).forbid:
        return False
    if not 0 < len(table.pairs) == len(items.all) == items.all[-1].number - items.all[0].number + 1:
        return False
    are_new = not any(pair.old is not None or pair.repeats_key for pair in table.pairs)
    return are_new and sum(len(item.records) for item in give_sole_records(items)) == len(items.all)


def _all_hold(items: EffectItems, rows: list[Bindings | None], fields: frozenset[str]) -> bool:
    """Whether each item's record has the values of the row that is given for it."""
    return all(
        row and has_values_of_row(items, row, item.records[0].record, fields)
        for item, row in zip(items.all, rows, strict=True)
    )


def _may_be_too_low(items: EffectItems, rows: list[Bindings | None], unmet: dict[Item, list[str]]) -> bool:
    """Runs of values that are too low are found first, and one may have begun in the slice before."""
    fewest = items.case.sealed.limits.shifted_items
    in_a_row = fewest - 1
    for item, above in zip(items.all, rows, strict=False):
        if item in unmet:
            holds = above and has_values_of_row(items, above, item.records[0].record, unmet[item])
            if (in_a_row := in_a_row + 1 if holds else 0) >= fewest:
                return True
    return False
