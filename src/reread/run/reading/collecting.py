"""Turning what a source yields into stored tables. Secrets, limits and failures are handled here, once."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain

from msgspec.structs import replace

from reread.contract.model import TableSpec
from reread.errors import ReadError, StoreError
from reread.redaction import Redactor
from reread.sources.base import Piece, check_shape
from reread.store.blobs import Blobs
from reread.store.snapshots import TableWriter
from reread.tables import Batch, Gap, Shape, Table
from reread.values.fields import steps_to
from reread.values.lines import Lines
from reread.values.secrets import hide_fields, is_secret_name
from reread.values.types import Record, kinds_in

_NESTED = frozenset((dict, list))


@dataclass
class Collector:
    blobs: Blobs
    salt: bytes
    redactor: Redactor
    spec_of: Callable[[str], TableSpec]
    watches: Callable[[str], bool] = lambda _: True
    counted: Callable[[int], None] = lambda _: None
    likely: Mapping[str, str] = field(default_factory=dict)  # the digests of large tables, as last read
    shapes: dict[str, Shape] = field(default_factory=dict)

    def collect(self, read: Callable[[], Iterable[Piece]]) -> tuple[dict[str, Table], Gap | None]:
        """The tables, and the gap that makes none of them whole. Only the store's own failure is raised."""
        writers: dict[str, TableWriter] = {}
        gaps: list[Gap] = []
        try:
            try:
                self._take(read(), writers, gaps)
            except (StoreError, KeyboardInterrupt):
                raise
            except BaseException as error:  # even `sys.exit(0)`, which would otherwise read as complete
                gaps.append(gap_of(error))
            gaps = [replace(gap, reason=self.redactor.text(gap.reason)) for gap in gaps]
            tables = {
                name: writer.finish(self.shapes[name], _gravest([gap for gap in gaps if gap.table == name]))
                for name, writer in writers.items()
            }
        finally:
            for writer in writers.values():
                writer.discard()
        return tables, _gravest([gap for gap in gaps if gap.table not in tables and self._concerns(gap)])

    def hidden(self, shape: Shape, records: Sequence[Record]) -> Sequence[Record]:
        spec = self.spec_of(shape.name)
        fields = shape.columns or dict.fromkeys(chain.from_iterable(records))
        declared = [steps_to(name, (*fields, *shape.on_demand)) for name in spec.secret]
        needed = filter(None, (*(spec.key or shape.key), spec.operation_field))
        spared = {".".join(steps_to(name, fields)) for name in needed}
        named = any(is_secret_name(name) and name not in spared for name in fields)
        if not (declared or named) and (isinstance(records, Lines) or _NESTED.isdisjoint(kinds_in(records))):
            return records
        return [
            hide_fields(record, declared, spared, self.salt)
            if declared or named or not _NESTED.isdisjoint(map(type, record.values()))
            else record
            for record in records
        ]

    def _take(self, pieces: Iterable[Piece], writers: dict[str, TableWriter], gaps: list[Gap]) -> None:
        count = 0
        for piece in pieces:
            if isinstance(piece, Gap):
                gaps.append(piece)
            elif isinstance(piece, Shape):
                check_shape(piece)
                self.shapes[piece.name] = replace(piece, columns=self.redactor.value(piece.columns))
                if piece.name not in writers and self.watches(piece.name):
                    writers[piece.name] = TableWriter(self.blobs, self.redactor, self.likely.get(piece.name))
            elif not isinstance(piece, Batch):
                raise ReadError(f"the source gave a {type(piece).__name__}, not a Shape, a Batch or a Gap")
            elif self.watches(piece.table):
                if piece.table not in writers:
                    raise ReadError("the source gave a table's records before its Shape")
                shape = self.shapes[piece.table]
                writers[piece.table].add(self.hidden(shape, piece.records), shape)
                count += len(piece.records)
                self.counted(count)

    def _concerns(self, gap: Gap) -> bool:
        return gap.table is None or self.watches(gap.table)


def gap_of(error: BaseException) -> Gap:
    if isinstance(error, ReadError):
        return Gap(str(error), error.transient)
    said = str(error)
    if len(said) > 200:  # between words: half a credential would not be recognised, and so not redacted
        said = f"{said[:200].rpartition(' ')[0]} …"
    return Gap(f"{type(error).__name__}: {said}" if said else type(error).__name__)


def _gravest(gaps: list[Gap]) -> Gap | None:
    """One that needs a person comes before one that needs time."""
    if not gaps:
        return None
    first = min(gaps, key=lambda gap: gap.transient)
    return replace(first, reason=f"{first.reason} (and {len(gaps) - 1} more)") if len(gaps) > 1 else first
