"""Reading a contract's inputs, to be sealed."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from typing import TYPE_CHECKING

from reread import limits
from reread.contract.model import Contract, Input, InputName, TableName, TableSpec
from reread.errors import ReadError, suggest
from reread.judge.case import Case, Sealed, fill_rows
from reread.judge.checks.selections import named_in_sql
from reread.judge.matching.bindings import leaves
from reread.reading import Reading, SourceReading
from reread.run.reading.collecting import Collector
from reread.sources.base import Piece
from reread.sources.request import Request
from reread.tables import MAIN, Batch, Shape, Table
from reread.values.placeholders import Placeholder
from reread.values.secrets import is_secret_name
from reread.values.types import fold

if TYPE_CHECKING:
    from reread.judge.matching.views import View
    from reread.run.reading.reader import Reader


class NoBaselineError(ReadError):
    pass


def read_written_inputs(reader: "Reader") -> dict[str, Table]:
    """Those that are files or rows. Queries wait for the baseline."""
    contract = reader.sealed.contract
    return {
        name: _stored(reader, each, partial(input_pieces, contract, each, reader.request))
        for name, each in contract.inputs.items()
        if each.sql is None
    }


def input_pieces(contract: Contract, each: Input, request: Request) -> Iterator[Piece]:
    if each.path is None:
        return _pieces(Table.of(fill_rows(each.rows or (), request.values)))
    from reread.formats.options import InputOptions
    from reread.formats.read import read_file

    named = [*each.columns, *_columns_used(contract, each.name, request)]
    return read_file(request.path(each.path), each.options or InputOptions(), named_fields=named)


def with_queries(reader: "Reader", sealed: Sealed) -> Sealed:
    """The sealed state with its SQL inputs, which may name one another, worked out."""
    queries = _Queries(reader, sealed)
    for each in sealed.contract.inputs.values():
        with suppress(NoBaselineError):  # what needs it will be unknown
            queries.work_out(each, ())
    return queries.sealed


class _Queries:
    def __init__(self, reader: "Reader", sealed: Sealed) -> None:
        self.reader, self.contract, self.inputs = reader, sealed.contract, dict(sealed.inputs)
        self.sealed = replace(sealed, inputs=self.inputs)
        nothing = Reading(sources={name: SourceReading(at=0) for name in self.contract.sources})
        self.case = Case(self.sealed, sealed.baseline or nothing)

    def work_out(self, each: Input, chain: tuple[str, ...]) -> None:
        place = ("inputs", each.name, "sql")
        if each.name in chain:
            raise self.contract.error(place, f"these inputs read one another: {', '.join(chain)}.")
        if each.name in self.inputs:
            return
        from reread.query import NoValueError, UnknownTableError, run_query

        try:
            table = run_query(each.sql or "", partial(self._resolve, (*chain, each.name)), self.sealed.values)
        except UnknownTableError as error:
            known = [*self.contract.inputs, *(f"before.{table.name}" for table in self.case.tables)]
            why = f"{error}. An input reads other inputs and `before.` tables. {suggest(error.name, known)}"
            raise self.contract.error(place, why) from None
        except (NoBaselineError, NoValueError):
            raise NoBaselineError(each.name) from None
        except ReadError as error:
            raise self.contract.error(place, f"{error}.") from None
        self.inputs[each.name] = _stored(self.reader, each, partial(_pieces, table))

    def _resolve(self, chain: tuple[str, ...], name: str) -> "tuple[Table, View] | None":
        if self.sealed.baseline is None and fold(name).startswith("before."):
            raise NoBaselineError(name)
        found = named_in_sql(self.case, name)
        if isinstance(found, InputName):
            self.work_out(self.contract.inputs[found.name], chain)
            return self.case.input(found.name)
        if isinstance(found, TableName) and found.before and (before := self.case.table(found).before):
            return before, self.case.table(found).view
        return None


def _stored(reader: "Reader", each: Input, read: "Callable[[], Iterator[Piece]]") -> Table:
    contract = reader.sealed.contract
    keys, secret = _feeding(contract, each.name)
    spec = TableSpec(key=keys, secret=(*each.secret, *secret))
    collector = Collector(reader.context.store.blobs, reader.sealed.salt, reader.redactor, lambda _: spec)
    tables, gap = collector.collect(read)
    if gap := gap or tables[MAIN].gap:
        raise contract.error(("inputs", each.name), f"{gap.reason}.")
    return tables[MAIN]


def _pieces(table: Table) -> Iterator[Piece]:
    yield table.shape if table.shape.exists else Shape()
    records = table.scan()
    while batch := list(islice(records, limits.BATCH_RECORDS)):
        yield Batch(batch)


def _columns_used(contract: Contract, name: str, request: Request) -> list[str]:
    effects = [effect for effect in contract.effects.values() if effect.each == InputName(name)]
    used = (leaf for effect in effects for leaf in leaves((effect.match, effect.with_)))
    return [leaf.name for leaf in used if isinstance(leaf, Placeholder) and leaf.name not in request.values]


def _feeding(contract: Contract, name: str) -> tuple[tuple[str, ...], list[str]]:
    """An input's columns that fill a table's key, which is never hidden, and those that fill a secret."""
    keys: list[str] = []
    secret: list[str] = []
    for effect in contract.effects.values():
        if effect.each != InputName(name):
            continue
        source = contract.sources[effect.table.source]
        spec = source.table(effect.table.table or next(iter(source.tables), MAIN))
        secret += spec.secret if effect.with_row else ()
        for field, condition in (*effect.match.items(), *effect.with_.items()):
            columns = [leaf.name for leaf in leaves(condition) if isinstance(leaf, Placeholder)]
            if fold(field) in map(fold, spec.key):
                keys += columns
            elif fold(field) in map(fold, spec.secret) or is_secret_name(field):
                secret += columns
    return tuple(keys), secret
