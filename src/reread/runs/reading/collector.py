"""Turning what a source yields into stored tables. Secrets and failures are handled here, once for all."""

import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from reread.contract.model import TableSpec
from reread.model.errors import ReadError, StoreError
from reread.model.phrases import message_of, say
from reread.model.secrets.hashes import FieldHider, always, hide
from reread.model.secrets.labels import follows_its_label, holds_labelled_secret, is_labelled_secret
from reread.model.secrets.markers import marker_for
from reread.model.secrets.names import Rule
from reread.model.secrets.redaction import Redactor
from reread.model.tables import Batch, Gap, Piece, Shape, Table, key_digest
from reread.model.values.csv_lines import Lines
from reread.model.values.fields import reach, steps_to
from reread.model.values.records_by_column import RecordsByColumn, by_column, fields_of
from reread.model.values.types import Record, result_of, types_in_records
from reread.sources.base import check_shape
from reread.store.blobs import Blobs
from reread.store.snapshots import TableWriter

_NESTED_TYPES = frozenset((dict, list))
_QUOTING_CELLS = ("shows", "left_out")  # These settings of a filter or a pivot table list values of cells.
_LONGEST_ERROR = 200  # characters of an unexpected exception's message


class Collector(Struct):
    """Stores the tables of one source or input."""

    blobs: Blobs
    salt: bytes
    redactor: Redactor
    spec_of: Callable[[str, str], TableSpec]  # by a table's name and role
    watches: Callable[[str], bool] = lambda _table: True
    label_of: Callable[[str], str] = str  # the words that say what a table is of
    on_count: Callable[[int], None] = lambda _records: None
    likely_digests: Mapping[str, str] = {}  # of large tables as last read, which need not be stored again
    secret_rules: Mapping[str, Rule] = {}  # for the columns of an input that fill secret fields
    keys_outside_scope: Mapping[str, Collection[str]] = {}  # by table, as the baseline recorded them

    # These are filled as it collects.
    shapes: dict[str, Shape] = {}
    hidden_keys_that_entered: dict[str, set[str]] = {}
    # For the tables that it starts with, the digest of each key, and that of the key as it is stored.
    keys_read: dict[str, dict[str, str]] = {}
    last_cell: Record = {}  # A label may end one batch, and its value start the next.

    def collect(self, read: Callable[[], Iterable[Piece]]) -> tuple[dict[str, Table], Gap | None]:
        """The tables, and the gap that makes none of them whole. Only the store's own failure is raised."""
        writers: dict[str, TableWriter] = {}
        gaps: list[Gap] = []
        try:
            try:
                self._write(read(), writers, gaps)
            except (StoreError, KeyboardInterrupt):
                raise
            except BaseException as error:  # even `sys.exit(0)`, which would otherwise read as complete
                gaps.append(gap_of(error))
            gaps = [replace(gap, reason=self.redactor.message(gap.reason)) for gap in gaps]
            tables = {
                name: writer.finish(self.shapes[name], _gravest([gap for gap in gaps if gap.table == name]))
                for name, writer in writers.items()
            }
        finally:
            for writer in writers.values():
                writer.discard()
        of_no_stored_table = [gap for gap in gaps if gap.table not in tables]
        return tables, _gravest([g for g in of_no_stored_table if g.table is None or self.watches(g.table)])

    def _write(self, pieces: Iterable[Piece], writers: dict[str, TableWriter], gaps: list[Gap]) -> None:
        count = 0
        for piece in pieces:
            if isinstance(piece, Gap):
                gaps.append(piece)
            elif isinstance(piece, Shape):
                check_shape(piece)
                name = piece.name
                self.shapes[name] = replace(piece, columns=self.redactor.value(piece.columns))
                if name not in writers and self.watches(name):
                    writers[name] = TableWriter(self.blobs, self.redactor, self.likely_digests.get(name))
            elif not isinstance(piece, Batch):
                raise ReadError(
                    say("the source gave a {type}, not a Shape, a Batch or a Gap", type=type(piece).__name__)
                )
            elif self.watches(piece.table):
                if piece.table not in writers:
                    raise ReadError(say("the source gave a table's records before its Shape"))
                shape = self.shapes[piece.table]
                # In a raw record a marker is a copy, and would be masked again.
                hiding = replace(self, redactor=self.redactor.for_raw(False)) if piece.known else self
                records = hiding.hidden(shape, by_column(piece.records))
                writers[piece.table].add(records, shape, hiding.redactor)
                count += len(piece.records)
                self.on_count(count)

    def hidden(self, shape: Shape, records: Sequence[Record]) -> Sequence[Record]:
        """The records with their secret fields hidden. The redactor masks their texts as they are stored."""
        fields = shape.columns or fields_of(records)
        hider = self._hider(shape, fields)
        self._note_keys_that_entered(shape, records, hider)
        if shape.traits.grid and hider.by_value:
            records = list(self._hide_labelled_cells(records, hider))
        if shape.traits.document_parts and hider.by_value:
            records = list(self._hide_in_parts(records, hider))
        if hider.declared or any(hider.rule(name, name) for name in fields):
            return [hider.record(record) for record in records]
        # No field is a secret by its own name, so only a nested value can hold one.
        if isinstance(records, Lines):
            return records
        types = records.types if isinstance(records, RecordsByColumn) else types_in_records(records)
        if _NESTED_TYPES.isdisjoint(types):
            return records
        return [
            record if _NESTED_TYPES.isdisjoint(map(type, record.values())) else hider.record(record)
            for record in records
        ]

    def _hider(self, shape: Shape, fields: Collection[str]) -> FieldHider:
        spec, by_value = self.spec_of(shape.name, shape.role), self.redactor.masker is not None

        def paths(names: Iterable[str | None]) -> set[str]:
            return {".".join(steps_to(name, fields)) for name in names if name}

        keys = paths(spec.key or shape.key)
        rules = {"text": holds_labelled_secret} if shape.traits.heading else self.secret_rules
        return FieldHider(
            self.salt,
            self.label_of(shape.name),
            declared=[steps_to(name, (*fields, *shape.on_demand)) for name in spec.secret],
            spared=paths([spec.operation_field]) | (set() if by_value else keys),
            keys=keys,
            rules={".".join(steps_to(name, fields)): rule for name, rule in rules.items()},
            masked=self.redactor.value if by_value else str,
            by_value=by_value,
        )

    def _hide_labelled_cells(self, cells: Sequence[Record], hider: FieldHider) -> Iterator[Record]:
        """Hide each cell that follows a label such as `Password:` in its row."""
        for cell in cells:
            last, self.last_cell = self.last_cell, cell
            if follows_its_label(last.get("value"), cell.get("value")) and _row_of(last) == _row_of(cell):
                yield cell | {"value": hide(cell["value"], self.salt, hider.masked)}
            else:
                yield cell

    def _hide_in_parts(self, parts: Sequence[Record], hider: FieldHider) -> Iterator[Record]:
        """Hide the text of a part that is named like a secret, and what a part may quote of secret cells."""
        hidden = partial(hide, salt=self.salt, masked=hider.masked)
        tabs = {shape.layout.tab for shape in self.shapes.values() if shape.layout and self._hides(shape)}
        for part in parts:
            kind, name, settings = part.get("kind"), part.get("name"), part.get("settings")
            text = re.fullmatch(r'="(.*)"', str(part.get("definition")), re.DOTALL)
            if kind == "name" and text and is_labelled_secret(name, text[1]):
                yield part | {"definition": f'="{marker_for(text[1], self.salt)}"'}
            elif kind == "property" and is_labelled_secret(name, part["text"]):
                yield part | {"text": hidden(part["text"])}
            elif isinstance(settings, dict) and tabs and (kind == "pivot" or part["tab"] in tabs):
                quoted = {key: hidden(settings[key]) for key in _QUOTING_CELLS if key in settings}
                yield part | {"settings": settings | quoted}
            else:
                yield part

    def _hides(self, shape: Shape) -> bool:
        hider = self._hider(shape, shape.columns or ())
        return bool(hider.declared) or any(hider.rule(name, name) is always for name in shape.columns or ())

    def _note_keys_that_entered(self, shape: Shape, records: Sequence[Record], hider: FieldHider) -> None:
        """Note the records with a secret key that lay outside the table's scope at the baseline.

        The judge sees only the key's hash, and could not tell by itself that such a record is not new.
        """
        outside, keys_read = self.keys_outside_scope.get(shape.name, ()), self.keys_read.get(shape.name)
        if not outside and keys_read is None:
            return
        key = self.spec_of(shape.name, shape.role).key or shape.key
        for record in records:
            if (plain := _digest_of_key(record, key)) in outside or keys_read is not None:
                hidden = _digest_of_key(self.redactor.value(hider.record(record)), key)
                if keys_read is not None:
                    keys_read[plain] = hidden
                elif hidden != plain:
                    self.hidden_keys_that_entered.setdefault(shape.name, set()).add(hidden)


def gap_of(error: BaseException) -> Gap:
    """Whatever a source raised, as the reason why its read is not whole."""
    if isinstance(error, ReadError):
        return Gap(message_of(error), error.transient)
    text = str(error)
    if len(text) > _LONGEST_ERROR:
        # It is cut between words, since half a credential would not be recognised, and so not redacted.
        text = f"{text[:_LONGEST_ERROR].rpartition(' ')[0]} …"
    return Gap(f"{type(error).__name__}: {text}" if text else type(error).__name__)


def _gravest(gaps: list[Gap]) -> Gap | None:
    """One gap for several. One that needs a person comes before one that needs time."""
    first = min(gaps, key=lambda gap: gap.transient, default=None)
    if first is None or len(gaps) == 1:
        return first
    return replace(first, reason=say("{reason} (and {count} more)", reason=first.reason, count=len(gaps) - 1))


def _row_of(cell: Record) -> str:
    return re.sub(r"[A-Z]+(?=\d+$)", "", str(cell["cell"]))


def _digest_of_key(record: Record, key: Sequence[str]) -> str:
    return key_digest(result_of(reach(record, steps_to(name, record))) for name in key)
