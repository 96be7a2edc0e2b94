"""One finding for one mistake that touched many records.

The mistakes are formulas that were replaced by their values, and a whole table that is gone.
"""

from collections.abc import Sequence

from msgspec.structs import replace

from reread.judge.items import EffectItems
from reread.judge.unclaimed.change_findings import change_findings
from reread.judge.unclaimed.rules import ChangesByTable, UnclaimedChange, take_out
from reread.judge.unclaimed.structure import is_gone
from reread.judge.watched_table import WatchedTable
from reread.model.findings import UNEXPECTED, Finding
from reread.model.phrases import Phrase, say
from reread.model.values.types import Formula, Record, Unreadable

_FEWEST_FLATTENED = 2
_MOST_LISTED = 1_000
_MOST_NAMED = 4


def flattened_formula_findings(changes: ChangesByTable) -> list[Finding]:
    """One finding for all the formulas of a workbook that became values. It takes them out of `changes`."""
    flattened = {
        table: [change for change in changes[table] if _is_flattened(table, change)] for table in changes
    }
    if sum(map(len, flattened.values())) < _FEWEST_FLATTENED:
        return []
    parts: list[Finding] = []
    places: dict[str, None] = {}  # An ordered set of tabs and columns.
    count = 0
    for table, covered in flattened.items():
        for part in change_findings(table, covered):
            parts.append(part)
            fields = [found.field for found in part.differences if isinstance(found.before, Formula)]
            count += len(fields)
            if table.traits.grid:
                places[part.label.rpartition("!")[0]] = None
            else:
                places.update(dict.fromkeys(f"{table.table_name}.{name}" for name in fields))
    take_out(changes, {change for covered in flattened.values() for change in covered})
    more = f" (+{len(places) - _MOST_NAMED})" if len(places) > _MOST_NAMED else ""
    named = ", ".join(list(places)[:_MOST_NAMED]) + more
    why = say("{count} formulas were replaced by values, in {places}", count=count, places=named)
    finding = combined(parts, {"formulas": list(places)}, why, UNEXPECTED)
    if len({part.table for part in parts}) > 1:
        finding.table, finding.records = next(iter(changes)).source.name, []
    return [finding]


def group_items_of_lost_table(items: EffectItems, findings: list[Finding]) -> list[Finding]:
    """Where a whole table is gone, one finding of each kind stands for all the items that went with it."""
    if not is_gone(items.table):
        return findings
    for kind in ("deleted", "unknown"):
        alike = [finding for finding in findings if finding.kind == kind]
        if len(alike) > 1:
            first = alike[0]
            first.message = say("{count} items: {fact}", count=len(alike), fact=first.message)
            first.records = [finding.key for finding in alike]
            first.key, first.label = {"table": items.table.name}, ""
            findings = [first.identify(), *(finding for finding in findings if finding.kind != kind)]
    return findings


def combined(
    parts: Sequence[Finding], key: Record, why: Phrase, layer: int, most_listed: int = _MOST_LISTED
) -> Finding:
    """One finding for several. Its id is made of theirs, so a waiver lapses if any comes, goes or changes."""
    first, listed = parts[0], parts[:most_listed]
    finding = Finding(
        kind=first.kind,
        layer=layer,
        message=why,
        effect=first.effect,
        table=first.table,
        key=key,
        records=[record for part in listed for record in part.records],
        differences=[
            replace(difference, field=f"{part.label} {difference.field}")
            for part in listed
            for difference in part.differences
        ],
        irreversible=any(part.irreversible for part in parts),
        parts=parts,
    )
    return finding.identify([part.id for part in parts])


def _is_flattened(table: WatchedTable, change: UnclaimedChange) -> bool:
    """Whether formulas only became their results. Any other value in their place is another mistake."""
    pair = change.pair
    if change.forbidden or change.unsure or pair.repeats_key or pair.old is None or pair.new is None:
        return False
    differences = table.differences(pair.old, pair.new, change.fields)
    if table.traits.grid:
        differences = [difference for difference in differences if difference.field != "formula"]
    for difference in differences:
        before, found = difference.before, difference.found
        if not isinstance(before, Formula) or isinstance(found, Formula | None):
            return False
        has_result = not isinstance(before.result, Unreadable)
        if has_result and not table.comparison.same(before.result, found, difference.field):
            return False
    return bool(differences)
