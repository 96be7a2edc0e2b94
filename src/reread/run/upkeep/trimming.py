"""A closed run's baseline and last reading, cut down to the records that an audit looks at."""

from collections.abc import Hashable
from dataclasses import replace

from reread.contract.model import TableName
from reread.judge.items import Items
from reread.judge.matching.index import Index
from reread.judge.watched import Watched
from reread.reading import Reading
from reread.run.upkeep.auditing import Outcome
from reread.tables import Table
from reread.values.types import fold

_Place = tuple[str, str]  # a source, and one of its tables


def trimmed(outcome: Outcome) -> Outcome:
    """The outcome itself, where less would be judged in another way."""
    everyone, baseline = outcome.items(), outcome.sealed.baseline
    assert baseline is not None
    wanted: dict[_Place, tuple[Watched, set[Hashable]]] = {}
    whole: set[_Place] = set()
    for items in everyone.values():
        wanted.setdefault(_place(items.table), (items.table, set()))[1].update(_identities(items))
        if isinstance(items.effect.each, TableName):
            whole.add(_place(items.case.table(items.effect.each)))

    def cut(place: _Place, table: Table) -> Table:
        if place in whole:
            return table
        watched, identities = wanted.get(place, (None, set()))
        records = [r for r in table.scan() if watched.comparison.identity(r) in identities] if watched else []
        if len(records) == table.count:
            return table
        return replace(table, scan=lambda: iter(records), count=len(records), digest=None, file=None)

    def cut_all(reading: Reading) -> Reading:
        sources = {
            source: replace(read, tables={n: cut((source, fold(n)), each) for n, each in read.tables.items()})
            for source, read in reading.sources.items()
        }
        return replace(reading, sources=sources)

    small = Outcome(
        replace(outcome.sealed, baseline=cut_all(baseline)), cut_all(outcome.reading), outcome.history
    )
    return small if _gist(small.items()) == _gist(everyone) else outcome


def _place(table: Watched) -> _Place:
    return table.source.name, fold(table.table_name)


def _identities(items: Items) -> set[Hashable]:
    """Of the items' own records, and of the others that match them and so are no later duplicates."""
    table = items.table
    index = Index([*table.records_before(), *table.records_now()], lambda record: record, table.view)
    own = [r for item in items.all for p in (*item.records, *item.targets) for r in (p.old, p.new) if r]
    asking = {item.asks: item for item in items.all}.values()
    alike = [r for item in asking for r in index.search(item.bindings.clues(item.effect.match)).all()]
    return set(map(table.comparison.identity, (*own, *alike)))


def _gist(everyone: dict[str, Items]) -> list[object]:
    return [
        (items.table.key, item.id, item.outcome, [(p.old, p.new) for p in (*item.records, *item.targets)])
        for items in everyone.values()
        for item in items.all
    ]
