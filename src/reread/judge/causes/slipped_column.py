"""One finding for a run of items that each hold the value of the row beside their own."""

from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from heapq import merge
from itertools import chain, islice
from operator import attrgetter

from reread.judge.case import Case
from reread.judge.causes.bulk_mistakes import combined
from reread.judge.items import EffectItems, Item
from reread.judge.matching.bindings import Bindings
from reread.judge.prefiltered import SlippedRows
from reread.model.findings import CONTENT, Finding
from reread.model.phrases import Phrase, say
from reread.model.values.codec import encode_each
from reread.model.values.fields import is_empty
from reread.model.values.large_collections import Streamed
from reread.model.values.types import Record

_Run = list[Item | SlippedRows]


def off_by_a_row_findings(
    items: EffectItems, findings: dict[Item, Finding], unclaimed: Sequence[Finding]
) -> Iterator[tuple[Finding, list[Finding]]]:
    """A finding for each run of items that hold their neighbour's value, with those that it stands for.

    The slipped rows that a run takes in leave `items.filtered.slipped`.
    """
    if items.filtered.no_column_slipped or items.effect.irreversible:
        return
    waivers, fewest = items.case.history.waivers, items.case.sealed.limits.shifted_items
    ungrouped = {item: finding for item, finding in findings.items() if finding.id not in waivers}
    if sum(finding.kind == "wrong" for finding in ungrouped.values()) < fewest:
        return
    in_row_order: _Run = list(merge(items.all, items.filtered.slipped, key=attrgetter("number")))
    in_table_order: _Run = list(_in_table_order(items))
    new_rows = [row for row in unclaimed if row.table == items.table.name and row.change == "create"]
    for order in (in_row_order, in_table_order):
        for too_low in (True, False):
            for run, fields in _shifted_runs(order if too_low else order[::-1], ungrouped, fewest, too_low):
                yield _group_run(items, run, fields, ungrouped, new_rows, too_low=too_low)


def may_be_off_by_a_row(items: EffectItems) -> bool:
    """Whether enough wrong items hold a value of the row above or below to make a run."""

    def holds_neighbours_value(item: Item) -> bool:
        record, fields = item.records[0].record, [item.differences[0].field]
        neighbours = filter(None, map(items.bindings_at, (item.number - 1, item.number + 1)))
        return any(has_values_of_row(items, row, record, fields) for row in neighbours)

    wrong, fewest = filter(_has_only_wrong_values, items.all), items.case.sealed.limits.shifted_items
    return sum(not item.differences or holds_neighbours_value(item) for item in wrong) >= fewest


def fingerprint(wrong: Sequence[Item]) -> int:
    """A digest of some items' rows and records. Those of the parts of a run add up to the run's."""
    sides = [
        (item.bindings.row or {}, item.table.comparable((item.records or item.targets)[0].record))
        for item in wrong
    ]
    values = chain.from_iterable(map(dict.values, chain.from_iterable(sides)))
    return sum(int.from_bytes(sha256(facts).digest()) for facts in encode_each(sides, values))


def has_values_of_row(items: EffectItems, row: Bindings, record: Record, fields: Iterable[str]) -> bool:
    for name in fields:
        if name not in items.with_ or items.with_test.answer_for(name, record, row) is not True:
            return False
    return True


def _in_table_order(items: EffectItems) -> list[Item]:
    if not (with_targets := [item for item in items.all if item.targets]):
        return []
    positions = {pair: number for number, pair in enumerate(items.table.pairs)}
    return sorted(with_targets, key=lambda item: positions.get(item.targets[0], 0))


def _shifted_runs(
    order: _Run, ungrouped: dict[Item, Finding], fewest: int, too_low: bool
) -> Iterator[tuple[_Run, list[str]]]:
    """Runs in which each item holds values of the one before it, with the fields that do.

    A run starts with the item whose value went to the next. Some items in it may be right by luck.
    """
    start = 0
    while start < len(order) - 1:
        end, wrong_count = start, 0
        fields: list[str] = []
        while end + 1 < len(order):
            previous, item = order[end], order[end + 1]
            if isinstance(item, SlippedRows):
                if (item.too_low, item.fields) != (too_low, frozenset(fields)):
                    break
                end, wrong_count = end + 1, wrong_count + len(item.findings)
                continue
            is_wrong = item in ungrouped and item.outcome == "wrong"
            if not is_wrong and item.outcome != "confirmed":
                break
            all_fields = list(fields)
            for difference in item.differences if is_wrong else ():
                if difference.field not in all_fields:
                    all_fields.append(difference.field)
            # What comes after slipped rows is known to have slipped as they did.
            goes_on = _holds_values_of(item, previous, all_fields) if isinstance(previous, Item) else fields
            if not goes_on or (is_wrong and not _has_only_wrong_values(item)):
                break
            end, wrong_count, fields = end + 1, wrong_count + is_wrong, all_fields
        if wrong_count >= fewest:
            yield order[start : end + 1], fields
        start = max(end, start + 1)


def _group_run(
    items: EffectItems,
    run: _Run,
    fields: list[str],
    ungrouped: dict[Item, Finding],
    new_rows: list[Finding],
    *,
    too_low: bool,
) -> tuple[Finding, list[Finding]]:
    """The finding of one run, and the loaded ones that it stands for.

    Those leave `ungrouped` and `new_rows`.
    """
    start, end = run[0], run[-1]
    assert isinstance(start, Item)  # Slipped rows lie between slices that stay loaded.
    assert isinstance(end, Item)
    members = run[1:] if too_low else run[:0:-1]
    wrong = {item: ungrouped.pop(item) for item in members if isinstance(item, Item) and item in ungrouped}
    slipped = [rows for rows in members if isinstance(rows, SlippedRows)]
    for rows in slipped:
        items.filtered.slipped.remove(rows)
    loaded = list(wrong.values())
    count = len(loaded) + sum(len(rows.findings) for rows in slipped)
    why = _in_words(fields, count, loaded[0].label, loaded[-1].label, too_low=too_low)
    overflow = list(islice((row for row in new_rows if _is_overflow(end, fields, row)), 1))
    if overflow:
        new_rows.remove(overflow[0])
        why = say("{fact}, and one value landed in a new row", fact=why)
    loaded += overflow

    def each_part() -> Iterator[Finding]:
        for member in members:
            if isinstance(member, SlippedRows):
                yield from member.findings
            elif member in wrong:
                yield wrong[member]
        yield from overflow

    parts = Streamed(each_part, count + len(overflow)) if slipped else loaded
    most = items.case.sealed.limits.listed_slipped_items
    finding = combined(parts[:most] if slipped else parts, {"shifted": list(fields)}, why, CONTENT, most)
    if _is_known_by_content(finding, len(parts), items.case):
        total = fingerprint(list(wrong)) + sum(rows.fingerprint for rows in slipped)
        finding.parts, finding.irreversible = parts, any(part.irreversible for part in loaded)
        finding.identify((str(total), [row.id for row in overflow]))
    if start in ungrouped and start.outcome == "missing":  # Its value went to the next row.
        return finding, [*loaded, ungrouped.pop(start)]
    return finding, loaded


def _is_known_by_content(finding: Finding, part_count: int, case: Case) -> bool:
    """A long run's id is made of its rows and records, since its parts need not have been put in words.

    The first release made it of their ids, and a stored waiver may name it so. That id can be told
    here, since a run with any waiver has all its parts in words.
    """
    return part_count > case.sealed.limits.listed_slipped_items and finding.id not in case.history.waivers


def _in_words(fields: list[str], count: int, first: str, last: str, *, too_low: bool) -> Phrase:
    facts = {"fields": ", ".join(fields), "count": count, "first": first, "last": last}
    if too_low:
        return say(
            "{fields} is one row too low: {count} records from {first} to {last} hold the value "
            "of the previous row",
            **facts,
        )
    return say(
        "{fields} is one row too high: {count} records from {first} to {last} hold the value of the next row",
        **facts,
    )


def _has_only_wrong_values(item: Item) -> bool:
    """Whether nothing is amiss with an item but that its one record has wrong values in `with`."""
    if item.outcome != "wrong" or item.layer != CONTENT or item.effect.verb == "move":
        return False
    has_one_fault = len(item.records or item.targets) == len(item.notes) == 1 and item.if_waived is None
    unmet = item.unmet_fields((item.records or item.targets)[0].record) if has_one_fault else []
    return has_one_fault and all(difference.field in unmet for difference in item.differences)


def _holds_values_of(item: Item, neighbour: Item, fields: list[str]) -> bool:
    pairs = item.records or item.targets
    return bool(fields and pairs) and has_values_of_row(
        item.effect_items, neighbour.bindings, pairs[0].record, fields
    )


def _is_overflow(last: Item, fields: list[str], finding: Finding) -> bool:
    """Whether a finding is about a new row that holds the last item's values, and nothing else."""
    table = last.table
    if finding.kind != "out_of_scope" or finding.id in last.case.history.waivers:
        return False
    if table.stable_key and not all(map(is_empty, finding.key.values())):
        return False
    filled = {table.view.steps(name)[0] for name in (*fields, *table.key)}
    new_rows = (pair.record for pair in table.pairs if pair.old is None)
    rows = [row for row in new_rows if table.key_of(row) == finding.key]
    return (
        len(rows) == 1
        and all(is_empty(value) for name, value in rows[0].items() if name not in filled)
        and has_values_of_row(last.effect_items, last.bindings, rows[0], fields)
    )
