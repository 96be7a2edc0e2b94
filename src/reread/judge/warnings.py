"""What a person should know, although it changes no state."""

from collections import Counter
from collections.abc import Hashable, Iterator, Sequence
from heapq import nsmallest
from operator import itemgetter

from reread.judge.case import Case
from reread.judge.changes import Pair
from reread.judge.items import EffectItems, Item
from reread.model.findings import Finding
from reread.model.history import Sightings
from reread.model.phrases import Phrase, say, say_count
from reread.model.values.large_collections import chained
from reread.model.values.types import fold

_MOST_NAMED = 5
_MOST_OTHERS = 25


def _done_early(effect: str, other: str) -> Phrase:
    return say("{effect} was done before {other} was complete", effect=effect, other=other)


DONE_EARLY_TEMPLATE = _done_early("", "").template  # Reports know that warning by its template.


def verdict_warnings(
    case: Case, items_by_effect: dict[str, EffectItems], sightings: Sightings, waived: list[Finding]
) -> list[Phrase]:
    warnings = [_done_early(effect, other) for effect, other in (*case.history.seen.early, *sightings.early)]
    for items in items_by_effect.values():
        warnings += _warn_already_held(items)
        warnings += _warn_maybe_done_before(items)
    if any(table.traits.definitions for table in case.tables):
        from reread.judge.unclaimed.schema.visibility import hidden_warnings

        warnings += hidden_warnings(case)
        warnings += _warn_not_watched(case)
    warnings += _left_to_others(case)
    warnings += [
        say(
            "waived {kind} {id} in {where}: {fact}. Reason: {reason}",
            kind=finding.kind,
            id=finding.id,
            where=" ".join(filter(None, (finding.effect or finding.check or finding.table, finding.label))),
            fact=finding.message,
            reason=case.history.waivers[finding.id],
        )
        for finding in waived
    ]
    return warnings


def _left_to_others(case: Case) -> Iterator[Phrase]:
    tables = (table for table in case.tables if case.reading.others or table.says_who_wrote)
    changes = [pair for table in tables for pair in table.pairs if pair.left_to]
    if counts := Counter(name for pair in changes for name in pair.left_to):
        named = [f"{name[:80]} ({count:,})" for name, count in sorted(counts.items())]
        yield say_count(
            "{count} change was left to others: {others}",
            "{count} changes were left to others: {others}",
            len(changes),
            others=", ".join(named[:_MOST_OTHERS]) + (", …" if named[_MOST_OTHERS:] else ""),
        )


def _warn_not_watched(case: Case) -> Iterator[Phrase]:
    """What `about` leaves out, since `complete` says nothing of that."""
    for name, source in case.contract.sources.items():
        if not (roots := source.written.get("about")):
            continue
        yield say(
            "{source} is watched only for the rows of {tables} in `about`, and what refers to them. "
            "Other rows are not watched",
            source=name,
            tables=", ".join(roots),
        )
        tables = case.sources[name].values()
        if unwatched := [each for table in tables for each in table.now.shape.unwatched]:
            more = f" (+{len(unwatched) - _MOST_NAMED})" if len(unwatched) > _MOST_NAMED else ""
            yield say(
                "these tables of {source} refer to nothing in `about`, and are not watched: {tables}",
                source=name,
                tables=", ".join(unwatched[:_MOST_NAMED]) + more,
            )
        for table in tables:
            was_empty = table.before is not None and not table.before.count and not table.gap
            if fold(table.table_name) in map(fold, roots) and was_empty and not table.now.count:
                yield say("`about` matches no row of {table}", table=table.name)


def already_held(items: EffectItems) -> list[tuple[int, str]]:
    """The row number and label of each update that was true before the run."""
    if items.effect.verb != "update":
        return []
    confirmed = (item for item in items.all if item.outcome == "confirmed" and item.targets)
    return [
        (item.number, item.label)
        for item in confirmed
        if all(_held_at_baseline(item, pair) for pair in item.targets)
    ]


def _held_at_baseline(item: Item, pair: Pair) -> bool:
    if pair.changed and (item.table.spec.operation_field or not item.effect_items.with_):
        return False
    return item.fulfils(pair.old or {}) is True


def _warn_already_held(items: EffectItems) -> Iterator[Phrase]:
    if held := chained(already_held(items), items.filtered.held):
        yield say(
            "{effect} already held at the baseline for {items}",
            effect=items.effect.name,
            items=_listed(items, held),
        )


def maybe_done_before(items: EffectItems) -> list[tuple[int, str]]:
    """The row number and label of each absent irreversible item that an earlier run may have done."""
    if not (items.effect.irreversible and items.creates and len(items.table.baseline_index)):
        return []
    suspects = []
    has_older: dict[Hashable, bool] = {}
    for item in (item for item in items.all if item.absent):
        if (signature := item.full_signature) not in has_older:
            hits = items.table.baseline_index.search(item.bindings.clues(items.with_, items.effect.match))
            olds = (pair.old or {} for pair in hits.seen)
            has_older[signature] = any(
                item.matches(old) is True and item.fulfils(old) is True for old in olds
            )
        if has_older[signature]:
            suspects.append((item.number, item.label))
    return suspects


def _warn_maybe_done_before(items: EffectItems) -> Iterator[Phrase]:
    if suspects := chained(maybe_done_before(items), items.filtered.maybe_done):
        yield say(
            "{effect} is irreversible, and an older record already holds the values of {items}: it may be "
            "done already",
            effect=items.effect.name,
            items=_listed(items, suspects),
        )


def _listed(items: EffectItems, rows: Sequence[tuple[int, str]]) -> str:
    labels = [label or items.effect.name for _, label in nsmallest(_MOST_NAMED, rows, key=itemgetter(0))]
    return ", ".join(labels) + (f" (+{len(rows) - len(labels)})" if len(rows) > len(labels) else "")
