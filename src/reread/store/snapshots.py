"""Tables and readings as blobs. A table is a record a line, so it can be scanned without being loaded."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from reread.model.phrases import say
from reread.model.reading import Answer, LateView, OtherClaim, Reading, SourceReading
from reread.model.secrets.markers import START
from reread.model.secrets.masking import Trace
from reread.model.secrets.redaction import Redactor
from reread.model.tables import Gap, Question, Shape, Table, TableFile
from reread.model.values.codec import decode, decode_records, encode, encode_records
from reread.model.values.csv_lines import Lines, parse_lines
from reread.model.values.records_by_column import fields_of
from reread.model.values.types import Record
from reread.store.blobs import Blobs, get, put
from reread.store.folders import too_new
from reread.store.lines import LinePicker, WriterUnlessSame, writer_for

FORMAT = 1
_DECODED_AT_ONCE = 500  # lines at once, since many scans stop early
_PICKED_AT_ONCE = 5_000


@dataclass(frozen=True, kw_only=True)
class MaskedBaseline(SourceReading):
    """A baseline in whose texts secrets were masked by value. Any other hides them by field name alone."""

    traces: Mapping[str, Trace]  # by hash: the values of variables that its records or the inputs held


class _StoredTable(Struct, omit_defaults=True):
    shape: Shape
    digest: str
    count: int
    fields: tuple[str, ...]
    gap: Gap | None = None
    delimiter: str | None = None  # it is CSV without a header, not JSON Lines
    # The digests of the row hashes that the prefilter made at `begin`. Stored runs have the older name.
    kept_hashes: dict[str, str] = msgspec.field(default_factory=dict, name="boiled")


class _StoredSource(Struct, omit_defaults=True):
    at: float
    tables: dict[str, _StoredTable]
    gap: Gap | None = None
    unsettled: Gap | None = None
    answers: str | None = None
    traces: dict[str, Trace] | None = None  # only of a baseline whose texts are masked


class _StoredView(Struct):
    source: str
    paths: list[str]
    before: _StoredSource
    now: _StoredSource


class _Manifest(Struct, omit_defaults=True):
    """The blob that lists a reading's tables, or a run's inputs.

    Its fields are part of the store's format.
    """

    format: int
    sources: dict[str, _StoredSource] = {}
    tampered: tuple[str, ...] = ()
    inputs: dict[str, _StoredTable] = {}
    late_views: dict[str, _StoredView] = {}
    others: tuple[OtherClaim, ...] = ()
    rule_edits: tuple[tuple[str, str], ...] = ()


class TableWriter:
    """Takes a table in batches. The redactor sees every byte before it is stored."""

    def __init__(self, blobs: Blobs, redactor: Redactor | None = None, likely: str | None = None) -> None:
        """`likely` is the digest of a stored table that this one may equal."""
        self._blobs, self._redactor = blobs, redactor or Redactor(())
        self._writer = writer_for(blobs, likely)
        self._count = 0
        self._delimiter: str | None = None
        self._fields: dict[str, None] = {}

    def add(self, records: Sequence[Record], shape: Shape, redactor: Redactor | None = None) -> None:
        redactor = redactor or self._redactor
        if isinstance(records, Lines) and (self._delimiter or not self._count):
            self._delimiter = records.delimiter
            if not self._was_stored(records.data):
                self._writer.write(redactor.lines(records))
        else:
            assert self._delimiter is None  # a tidy file is tidy to its end
            if not self._was_stored(lines := encode_records(records)):
                self._writer.write(redactor.records(records, lines))
        self._count += len(records)
        if shape.columns is None:
            self._fields |= fields_of(records)

    def _was_stored(self, data: bytes) -> bool:
        """Whether the last read stored these very lines.

        They held no secret then, and need no second search.
        """
        has_marker = b"[" in data and START.encode() in data  # a single byte is far quicker to rule out
        return (
            isinstance(self._writer, WriterUnlessSame)
            and not has_marker
            and self._writer.continues_with(data)
        )

    def finish(self, shape: Shape, gap: Gap | None = None) -> Table:
        fields = self._redactor.value(tuple(self._fields)) if shape.columns is None else shape.columns
        return _open_table(
            self._blobs, _StoredTable(shape, self._writer.finish(), self._count, fields, gap, self._delimiter)
        )

    def discard(self) -> None:
        self._writer.discard()


def save_reading(blobs: Blobs, reading: Reading) -> str:
    """Store the list of a reading's tables, which are stored already, and return its digest."""
    stored = partial(_stored_source, blobs)
    sources = {name: stored(read) for name, read in reading.sources.items()}
    late_views = {
        name: _StoredView(view.source, view.paths, stored(view.before), stored(view.now))
        for name, view in reading.late_views.items()
    }
    return _save(
        blobs,
        _Manifest(
            FORMAT,
            sources,
            reading.tampered,
            late_views=late_views,
            others=reading.others,
            rule_edits=reading.rule_edits,
        ),
    )


def _stored_source(blobs: Blobs, read: SourceReading) -> _StoredSource:
    return _StoredSource(
        read.at,
        {table: _describe(each) for table, each in read.tables.items()},
        read.gap,
        read.unsettled,
        put(blobs, [encode(_pack_answers(read.answers), phrases=True)]) if read.answers else None,
        dict(read.traces) if isinstance(read, MaskedBaseline) else None,
    )


def load_reading(blobs: Blobs, digest: str) -> Reading:
    manifest, opened = _load(blobs, digest), partial(_open_source, blobs)
    sources = {name: opened(read) for name, read in manifest.sources.items()}
    late_views = {
        name: LateView(source=view.source, paths=view.paths, before=opened(view.before), now=opened(view.now))
        for name, view in manifest.late_views.items()
    }
    return Reading(
        sources=sources,
        tampered=manifest.tampered,
        late_views=late_views,
        others=manifest.others,
        rule_edits=manifest.rule_edits,
    )


def _open_source(blobs: Blobs, read: _StoredSource) -> SourceReading:
    return (SourceReading if read.traces is None else partial(MaskedBaseline, traces=read.traces))(
        at=read.at,
        tables={table: _open_table(blobs, each) for table, each in read.tables.items()},
        gap=read.gap,
        unsettled=read.unsettled,
        answers=_unpack_answers(decode(get(blobs, read.answers))) if read.answers else {},
    )


def parts_of(blobs: Blobs, digest: str) -> tuple[set[str], set[str]]:
    """The blobs that a reading or the inputs name: a reading's tables, and all that is kept beside tables."""
    manifest = _load(blobs, digest)
    views = manifest.late_views.values()
    sources = [*manifest.sources.values(), *(read for view in views for read in (view.before, view.now))]
    kept_hashes = {each for table in manifest.inputs.values() for each in table.kept_hashes.values()}
    tables = {table.digest for read in sources for table in read.tables.values()}
    outsides = (table.shape.outside for read in sources for table in read.tables.values())
    keys = {outside.stored for outside in outsides if outside and outside.stored}
    return tables, {read.answers for read in sources if read.answers} | kept_hashes | keys


def save_inputs(blobs: Blobs, inputs: Mapping[str, Table], kept_hashes: Mapping[str, dict[str, str]]) -> str:
    described = {
        name: replace(_describe(table), kept_hashes=kept_hashes.get(name, {}))
        for name, table in inputs.items()
    }
    return _save(blobs, _Manifest(FORMAT, inputs=described))


def load_inputs(blobs: Blobs, digest: str) -> dict[str, Table]:
    return {name: _open_table(blobs, table) for name, table in _load(blobs, digest).inputs.items()}


def _save(blobs: Blobs, manifest: _Manifest) -> str:
    return put(blobs, [encode(msgspec.to_builtins(manifest))])


def _load(blobs: Blobs, digest: str) -> _Manifest:
    data = decode(get(blobs, digest))
    if data["format"] > FORMAT:
        raise too_new(say("the snapshot {digest}", digest=digest), data["format"], FORMAT)
    return msgspec.convert(data, _Manifest)


def _describe(table: Table) -> _StoredTable:
    assert table.digest is not None
    return _StoredTable(
        table.shape,
        table.digest,
        table.count,
        table.fields,
        table.gap,
        table.file.delimiter if table.file else None,
    )


def _open_table(blobs: Blobs, stored: _StoredTable) -> Table:
    """A stored table whose records are decoded only when they are scanned."""
    held: list[list[Record]] = []

    def decoded(lines: list[bytes]) -> list[Record]:
        if stored.delimiter is None:
            return decode_records(b"\n".join(lines))
        return parse_lines(lines, stored.fields, stored.delimiter)

    picker = LinePicker(blobs, stored.digest)

    def blocks() -> Iterator[list[bytes]]:
        lines = picker.lines()
        while block := list(islice(lines, _DECODED_AT_ONCE)):
            yield block

    def scan() -> Iterator[Record]:
        if stored.count > blobs.limits.decoded_records:
            return (record for lines in blocks() for record in decoded(lines))
        if not held:
            held.append(decoded(get(blobs, stored.digest).split(b"\n")[:-1]))
        return iter(held[0])

    def pick(numbers: Sequence[int]) -> Iterator[Record]:
        lines = picker.pick(numbers)
        while batch := list(islice(lines, _PICKED_AT_ONCE)):
            yield from decoded(batch)

    kept_hashes = {recipe: partial(blobs.blocks, digest) for recipe, digest in stored.kept_hashes.items()}
    file = TableFile(
        lambda: str(blobs.file(stored.digest)),
        stored.delimiter,
        pick,
        picker.lines,
        kept_hashes,
        picker.prepare,
    )
    return Table(stored.shape, scan, stored.count, stored.fields, stored.digest, stored.gap, file)


def _pack_answers(answers: Mapping[str, Answer]) -> dict[str, Any]:
    return {
        name: [msgspec.structs.astuple(each.question), each.records, msgspec.to_builtins(each.gap)]
        for name, each in answers.items()
    }


def _unpack_answers(packed: dict[str, Any]) -> dict[str, Answer]:
    return {
        name: Answer(Question(*question), records, Gap(**gap) if gap else None)
        for name, (question, records, gap) in packed.items()
    }
