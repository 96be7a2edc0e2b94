"""Refuses, at `begin`, an effect for which the judge would have to try each item on each record."""

from collections import Counter
from itertools import islice

from reread.contract.model import Conditions, Count, Test
from reread.contract.operators import operator_named
from reread.judge.items import EffectItems
from reread.judge.matching.bindings import copied_column
from reread.judge.matching.ranges import ends_of
from reread.model.phrases import say
from reread.model.values.equality import time_of_day
from reread.model.values.types import spell

_SAMPLED_ITEMS = 50


def check_comparisons(items: EffectItems) -> None:
    """Raise ContractError if the effect needs more comparisons than the limit allows."""
    if items.rows is None:
        return
    most = items.case.sealed.limits.comparisons
    count = 0 if items.creates else _among_old_records(items, most)
    if items.creates or (items.effect.verb == "update" and isinstance(items.effect.count, Count)):
        count += _among_written_records(items, most)
    if count > most:
        why = say(
            "its items would be tried on records about {count} times, and the limit is {limit}. Add to "
            "`match` a field that must equal a column of `each`, such as an id, or split the task.",
            count=f"{count:,}",
            limit=f"{most:,}",
        )
        raise items.case.contract.error(("require", items.effect.name, "match"), why)


def _among_written_records(items: EffectItems, most: int) -> int:
    """Each item is to get a record, which every item that an index cannot tell from it must try."""
    assert items.rows is not None
    table, view = items.rows
    if table.count**2 <= most:
        return 0
    conditions, unordered = (*items.with_.items(), *items.effect.match.items()), _unordered_bounds(items)
    varying = [(name, test) for name, tests in conditions for test in tests if items.varies(test)]
    indexed = [
        test for name, test in varying if _is_indexed(test) and not (name in unordered and _is_bound(test))
    ]
    if len(indexed) == len(varying):
        return 0
    columns = {copied_column((test,), items.case.sealed.values, view) for test in indexed}
    if None in columns:  # An index has more to go by than whole columns, so this would count too many.
        return 0
    if items.table.key and items.match_test.copied.keys() >= set(items.table.key):
        return 0
    told_by, asked = [name for name in columns if name], items.columns_in([test for _, test in varying])
    records: Counter[int] = Counter()
    askers: dict[int, int] = {}
    for row in table.scan():
        records[rivals := hash(repr([view.get(row, name) for name in told_by]))] += 1
        askers[hash(repr([view.get(row, name) for name in asked]))] = rivals
    return sum(records[rivals] for rivals in askers.values())


def _unordered_bounds(items: EffectItems) -> set[str]:
    """The fields whose `min` or `max` neither narrows a search nor lets the items be paired in order."""
    assert items.rows is not None
    (table, view), count = items.rows, items.effect.count
    first = items.case.sealed.bindings(next(table.scan()), view)
    rivals = [other for other in items.on_same_table if other is not items and _may_compete(items, other)]
    is_paired_in_order = isinstance(count, Count) and count.min == count.max and not rivals
    unordered = set()
    for name, bounds in first.clues(items.with_, items.effect.match).bounds:
        has_both_ends = len({bound.is_min for bound in bounds}) == 2
        is_time_of_day = ends_of(bounds) is None and any(time_of_day(bound.value) for bound in bounds)
        if is_time_of_day or not (has_both_ends or is_paired_in_order):
            unordered.add(name)
    return unordered


def _may_compete(items: EffectItems, other: EffectItems) -> bool:
    """Whether the other effect's items are also told apart only by a bound, among the same records."""
    has_only_bounds = other.ranked_fields and other.varying_fields.issubset(other.ranked_fields)
    if not (items.creates and other.creates and has_only_bounds):
        return False
    ours, theirs = (items.case.sealed.bindings().plain(each.effect.match) for each in (items, other))
    return all(spell(ours[name]) == spell(theirs[name]) for name in ours.keys() & theirs.keys())


def _is_bound(test: Test) -> bool:
    return bool(operator_named(test.op).bound)


def _among_old_records(items: EffectItems, most: int) -> int:
    """The first items show how many baseline records the index leaves for each."""
    assert items.rows is not None
    table, view = items.rows
    before, match = items.table.before, items.effect.match
    if before is None or table.count * before.count <= most or not _has_no_equality(items, match):
        return 0
    columns = items.columns_in(match)
    rows = {repr([view.get(row, name) for name in columns]): row for row in table.scan()}
    sample = list(islice(rows.values(), 0, None, len(rows) // _SAMPLED_ITEMS + 1))
    clues = (items.case.sealed.bindings(row, view).clues(match) for row in sample)
    found = sum(len(items.table.baseline_index.search(each).all()) for each in clues)
    return found * len(rows) // len(sample)


def _has_no_equality(items: EffectItems, match: Conditions) -> bool:
    varying = [test for tests in match.values() for test in tests if items.varies(test)]
    return bool(varying) and not items.match_refs and not any(test.op == "equals" for test in varying)


def _is_indexed(test: Test) -> bool:
    operator = operator_named(test.op)
    if test.op == "one_of":
        return all(choice[0].op in ("equals", "like") for choice in test.operand)
    return (
        bool(operator.names_value or operator.tolerant or operator.bound or operator.seeks_parts)
        or test.op == "within"
    )
