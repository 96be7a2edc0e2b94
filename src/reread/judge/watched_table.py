"""One watched table: its baseline, its present state, and how far the reading can be trusted."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property
from itertools import chain
from typing import TYPE_CHECKING

from msgspec import structs

from reread.contract.model import SourceSpec, TableSpec
from reread.judge.changes import Comparison, Pair, Relocation
from reread.judge.expected_masking import ExpectedMasking
from reread.judge.formula_rows import take_filled_as_new, without_filled_templates
from reread.judge.matching.contains import carries_operation_id
from reread.judge.matching.index import Index
from reread.judge.matching.views import View
from reread.judge.prefiltered import FilteredChanges, RowNumbers
from reread.model.findings import Difference
from reread.model.secrets.hashes import FieldHider
from reread.model.tables import Gap, Table, key_digest
from reread.model.traits import ATTENDEES, EVENT_LABEL, PUBLIC
from reread.model.values.equality import unreadable
from reread.model.values.fields import Steps, is_empty, without
from reread.model.values.large_collections import Digests
from reread.model.values.truth import Unsure
from reread.model.values.types import Record, Unreadable, Value, fold, result_of

if TYPE_CHECKING:
    from reread.judge.documents.hints import Hint
    from reread.judge.documents.pairing import PairedDocument

_LONGEST_SHOWN = 2_000
_LONGEST_IN_KEY = 80


class WatchedTable:
    """A table at the baseline and now. `pairs` holds what became of its records."""

    def __init__(
        self, source: SourceSpec, name: str, before: Table | None, now: Table, gap: Gap | None, salt: bytes
    ) -> None:
        self.source, self.table_name = source, name
        self.name = f"{source.name}.{name}" if name else source.name
        self.before = _with_hidden_outside_keys(before, now)  # None if the run has no baseline.
        self.now = _with_baseline_headers(before, now)
        self.gap = gap  # Set if the reading is not whole or not settled, and so proves no absence.
        self._salt = salt
        self.role = (before or now).shape.role
        self.traits = (before or now).shape.traits
        self.spec = source.table(name, self.role)
        if not self.traits.primary:  # The source gives the key and the types of a table that it adds.
            field = self.spec.operation_field
            own_field = field if self.traits.comments and field != source.shared.operation_field else None
            self.spec = TableSpec(ignore=self.spec.ignore, secret=self.spec.secret, operation_field=own_field)
        elif (before or now).shape.unscoped:
            self.spec = structs.replace(self.spec, scoped=False)
        sides = [side for side in (before, self.now) if side]
        self.view = View(self.name, sides, self.spec.columns, salt, has_tabs=source.traits.has_tabs)
        self.shape = self.view.shape
        self.irreversible = source.irreversible
        self.has_effects = False
        self.expects_new_records = False  # A `create` or `write` effect names it.
        self.is_tab = source.traits.has_tabs and self.traits.primary

        # The rest must be set before `pairs` is first used.
        # Columns that came or went. Each is one finding, so records are compared without them.
        self.added_or_dropped_columns: list[str] = []
        self.relocation: Relocation | None = None  # Set if its key is a place, and some records moved.
        self.updated_fields: list[str] = []  # What `update` effects may write.
        self.hints: list[Iterable[Hint]] = []  # They help to tell which paragraph of a document is which.
        # The numbers of the records that the prefilter left, at the baseline and now. None means all.
        self.loaded_rows: tuple[RowNumbers, RowNumbers] | None = None
        self.filtered = FilteredChanges()
        # The records that direct reads found.
        self.directly_read_before: list[Record] = []
        self.directly_read_now: list[Record] = []
        self._listed_digests = cache(self._find_listed_digests)  # All its slices share them.

    def fresh_copy(self) -> "WatchedTable":
        """A copy in which no record has been compared. What is known of its columns is shared."""
        fresh = WatchedTable(self.source, self.table_name, self.before, self.now, self.gap, self._salt)
        fresh.view, fresh.irreversible = self.view, self.irreversible
        fresh._listed_digests = self._listed_digests
        fresh.added_or_dropped_columns, fresh.relocation = self.added_or_dropped_columns, self.relocation
        fresh.has_effects, fresh.expects_new_records = self.has_effects, self.expects_new_records
        fresh.directly_read_before, fresh.directly_read_now = (
            self.directly_read_before,
            self.directly_read_now,
        )
        return fresh

    @cached_property
    def key(self) -> tuple[str, ...]:
        """The contract's key if both readings have its fields, else the source's if they agree on one."""
        filled = [side for side in self.view.tables if side.count]
        if self.spec.key and all(
            self.view.steps(name)[0] in side.fields for name in self.spec.key for side in filled
        ):
            return self.spec.key
        keys = {side.shape.key for side in self.view.tables if side.shape.exists}
        return self.shape.key if len(keys) <= 1 else ()

    @property
    def says_who_wrote(self) -> bool:
        """Whether a stamp or an audit table may show that a change is not the agent's."""
        return bool(self.spec.writer or self.source.audit)

    @property
    def stable_key(self) -> bool:
        """Whether a record keeps its key when it, or a row above it, changes."""
        return bool(self.key) and not (self.shape.positional and self.key == self.shape.key)

    @property
    def is_under_about(self) -> bool:
        """Whether only the rows that `about` leads to are read. None enters unless something changed."""
        outside = self.before.shape.outside if self.before else None
        return outside is not None and outside.about

    @cached_property
    def fields_not_in_baseline(self) -> tuple[str, ...]:
        """The fields that are read now, but that the release which took the baseline did not record."""
        if self.before is None or not self.before.shape.exists:
            return ()
        return tuple(name for name in self.now.shape.added if name not in self.before.shape.added)

    @cached_property
    def comparison(self) -> Comparison:
        ignored = (
            *self.spec.ignore,
            *self.shape.ignore,
            *self.shape.on_demand,
            *self.fields_not_in_baseline,
            *self.added_or_dropped_columns,
            *self._derived_fields(map(self.view.steps, self.spec.ignore)),
        )
        keys = {self.view.steps(name) for name in self.key}
        skipped = [steps for steps in map(self.view.steps, ignored) if steps not in keys]
        return Comparison(self.view, self.key, skipped, rounds=self.source.traits.has_tabs)

    @cached_property
    def pairs(self) -> list[Pair]:
        """Every change and, in a table that effects name, the unchanged records too."""
        before = self.before or Table.of([])
        is_identical = before.digest is not None and before.digest == self.now.digest
        if is_identical and not (self.has_effects or self.directly_read_before or self.directly_read_now):
            return []
        if self.traits.in_order:
            return self.document.pairs
        olds, news = self.records_before(), self.records_now()
        if self.loaded_rows is not None:
            olds, news = before.picker(self.loaded_rows[0])(), self.now.picker(self.loaded_rows[1])()
        if self.relocation:
            pairs = self.comparison.relocated_pairs(
                olds, news, self.relocation, keep_unchanged=self.has_effects
            )
        else:
            pairs = self.comparison.pairs(olds, news, keep_unchanged=self.has_effects)
        if not self.key and self.updated_fields:
            pairs = self._with_keyless_updates_paired(pairs)
        if self.is_tab and self.stable_key:
            pairs = without_filled_templates(pairs)
        elif self.is_tab and self.expects_new_records:
            for pair in pairs:
                take_filled_as_new(pair, self.key)
        if self.gap is not None:
            for pair in pairs:
                pair.unseen = pair.new is None
        return pairs

    @cached_property
    def document(self) -> "PairedDocument":
        """Only for a table that is `in_order`."""
        from reread.judge.documents.pairing import PairedDocument

        document, hints = PairedDocument(self.comparison), chain.from_iterable(self.hints)
        document.pair(self.before or Table.of([]), self.now, hints, is_whole=self.gap is None)
        return document

    @cached_property
    def baseline_index(self) -> Index[Pair]:
        existed = [pair for pair in self.pairs if pair.old is not None]
        return Index(existed, lambda pair: pair.old or {}, self.view)

    @cached_property
    def present_index(self) -> Index[Pair]:
        return self.index([pair for pair in self.pairs if pair.new is not None])

    def index(self, pairs: Sequence[Pair]) -> Index[Pair]:
        return Index(pairs, lambda pair: pair.record, self.view)

    def records_before(self) -> Iterator[Record]:
        return self._with_direct_reads(self.before or Table.of([]), self.directly_read_before)

    def records_now(self) -> Iterator[Record]:
        return self._with_direct_reads(self.now, self.directly_read_now)

    def key_of(self, record: Record) -> Record:
        """A record's key. In a table without one, that is the whole record, or the start of a paragraph."""
        if self.traits.in_order:
            text = record.get("text")
            return {
                "kind": record.get("kind"),
                "text": text[:_LONGEST_IN_KEY] if isinstance(text, str) else text,
            }
        if self.key:
            return {name: result_of(self.view.get(record, name)) for name in self.key}
        if self.source.traits.holds_events:
            return {name: shortened(record[name]) for name in EVENT_LABEL if name in record}
        return {name: shortened(value) for name, value in record.items() if name not in self.shape.on_demand}

    def identity_now(self, old: Record) -> Hashable:
        """What a record of the baseline is known by now, if its key is a place and it has moved."""
        if self.relocation:
            old = {self.key[0]: self.relocation(old[self.key[0]])}
        return self.comparison.identity(old)

    def has_moved(self, pair: Pair) -> bool:
        """Whether a cell, or a record that is known by its row, is in another place than it was."""
        if not (self.relocation and pair.old and pair.new):
            return False
        return self.comparison.identity(pair.old) != self.comparison.identity(pair.new)

    def digest_of(self, record: Record) -> str:
        """A hash of a record's key, by which the run's history remembers it."""
        return key_digest(self.key_of(record).values())

    def has_digest(self, digest: str) -> bool:
        """Whether a record with this `digest_of` is there now."""
        return digest.encode() in self._listed_digests() or digest in self._directly_read_digests

    @cached_property
    def _directly_read_digests(self) -> frozenset[str]:
        return frozenset(map(self.digest_of, self.directly_read_now))

    def _find_listed_digests(self) -> Digests:
        digests = Digests()
        for record in self.now.scan():
            digests.add(self.digest_of(record).encode())
        return digests

    @cached_property
    def identities_directly_read_before(self) -> frozenset[Hashable]:
        """The records that a direct read showed at the baseline."""
        return frozenset(map(self.comparison.identity, self.directly_read_before))

    def count_repeats(self, pair: Pair) -> int:
        """How many new records repeat this record's key."""
        return self._repeats_by_key[self.comparison.identity(pair.record)]

    @cached_property
    def _repeats_by_key(self) -> Counter[Hashable]:
        return Counter(self.comparison.identity(pair.record) for pair in self.pairs if pair.repeats_key)

    def with_dependent_fields(self, fields: Sequence[Steps]) -> list[Steps]:
        """These fields, and those that must change with them, as a file's size does with its text."""
        content = self.shape.content
        if any(steps[0] in content for steps in fields):
            fields = [*fields, *((name,) for name in content)]
        return [*fields, *map(self.view.steps, self._derived_fields(fields))]

    def _derived_fields(self, fields: Iterable[Steps]) -> list[str]:
        return [name for steps in fields for name in self.shape.follows.get(steps[0], ())]

    def is_irreversible(self, pair: Pair) -> bool:
        """Whether a change to a record cannot be taken back, as when a meeting's attendees were told."""
        has_invited = self.source.traits.holds_events and has_attendees(pair)
        return self.irreversible or has_invited or self.is_public_reply(pair)

    def is_public_reply(self, pair: Pair) -> bool:
        return self.traits.comments and self.source.traits.public_replies and pair.record.get(PUBLIC) is True

    def comparable(self, record: Record) -> Record:
        """A record without the fields whose changes do not count."""
        return without(record, self.comparison.ignored)

    def is_from_operation(self, record: Record | None, operation_id: str | None) -> bool:
        """Whether the record's `operation_field` carries this operation's id."""
        field = self.spec.operation_field
        if record is None or field is None or operation_id is None:
            return False
        return carries_operation_id(self.view.get(record, field), operation_id)

    def is_from_other_operation(self, record: Record, operation_id: str | None) -> bool:
        """Whether the record's `operation_field` is filled, and with something else than this id."""
        value = self._operation_of(record)
        is_filled = isinstance(value, str | int) and not is_empty(value)
        return is_filled and not self.is_from_operation(record, operation_id)

    def unreadable_operation(self, record: Record) -> Unsure | None:
        """Why the record's `operation_field` cannot be read, if it cannot."""
        value = self._operation_of(record)
        return unreadable(value) if isinstance(value, Unreadable) else None

    def _operation_of(self, record: Record) -> Value:
        field = self.spec.operation_field
        return result_of(self.view.get(record, field)) if field else None

    def masked(self, values: Record) -> Record:
        """Values that the contract expects, hidden wherever the table's own would be."""
        return self._masking.masked(values)

    @cached_property
    def _masking(self) -> ExpectedMasking:
        label, spared = table_label(self.source, self.table_name), {self.spec.operation_field or ""}
        hider = FieldHider(self._salt, label, spared=spared, keys=self.key)
        return ExpectedMasking(hider, self.view, self.spec.secret)

    def differences(self, old: Record, new: Record, fields: Sequence[Steps]) -> list[Difference]:
        return [
            Difference(name, shortened(self.view.get(new, name)), shortened(self.view.get(old, name)))
            for name in map(".".join, fields)
        ]

    def masked_differences(self, old: Record, new: Record, fields: Sequence[Steps]) -> list[Difference]:
        """Differences that are safe to show. A run that the first release began has unmasked records."""

        def masked(record: Record, name: str) -> Value:
            return shortened(self.masked({name: self.view.get(record, name)})[name])

        return [Difference(name, masked(new, name), masked(old, name)) for name in map(".".join, fields)]

    def _with_direct_reads(self, listing: Table, found: list[Record]) -> Iterator[Record]:
        """A direct read is fresher than the listing, so its copy of a record wins."""
        if not found:
            yield from listing.scan()
            return
        direct: dict[Hashable, list[Record]] = {}
        for record in found:
            direct.setdefault(self.comparison.identity(record), []).append(record)
        for record in listing.scan():
            copies = direct.get(self.comparison.identity(record))
            yield {**record, **copies.pop(0)} if copies else record
        yield from (record for copies in direct.values() for record in copies)

    def _with_keyless_updates_paired(self, pairs: list[Pair]) -> list[Pair]:
        """Without a key, an updated record is known again by the fields that no update may write."""
        writable = self.with_dependent_fields([self.view.steps(name) for name in self.updated_fields])
        gone: dict[Hashable, list[Pair]] = {}
        for pair in reversed(pairs):
            if pair.new is None:
                gone.setdefault(self.comparison.content(pair.record, writable), []).append(pair)
        kept = []
        for pair in pairs:
            if pair.old is None and (earlier := gone.get(self.comparison.content(pair.record, writable))):
                earlier.pop().new = pair.new
            else:
                kept.append(pair)
        return kept


def has_attendees(pair: Pair) -> bool:
    return any(side and side.get(ATTENDEES) for side in (pair.old, pair.new))


def shortened(value: Value) -> Value:
    """A value as a finding holds it. A whole document would bury the point."""
    return f"{value[:_LONGEST_SHOWN]}…" if isinstance(value, str) and len(value) > _LONGEST_SHOWN else value


def table_label(source: SourceSpec, table: str) -> str:
    """The words that say what a table holds. For a source's only table, those are its name and its path."""
    return table or f"{source.name} {source.written.get('path', '')}"


def _with_hidden_outside_keys(before: Table | None, now: Table) -> Table | None:
    """A later read says which of its keys the baseline has in a blob, or has unhidden and not as hashes."""
    listed = before.shape.outside if before else None
    later = now.shape.outside.keys if now.shape.outside else None
    if before is None or listed is None or later is None or (listed.keys is None and not listed.stored):
        return before
    outside = structs.replace(listed, keys=(*(listed.keys or ()), *later))
    return replace(before, shape=structs.replace(before.shape, outside=outside))


def _with_baseline_headers(before: Table | None, now: Table) -> Table:
    """The table now, with the baseline's spelling of each header that was only saved in another case."""
    if before is None or before.shape.columns is None or now.shape.columns is None:
        return now
    lost = {fold(name): name for name in before.fields if name not in now.fields}
    renames = {
        name: lost.pop(fold(name)) for name in now.fields if name not in before.fields and fold(name) in lost
    }
    if not renames:
        return now

    def scan() -> Iterator[Record]:
        return ({renames.get(name, name): value for name, value in record.items()} for record in now.scan())

    return replace(
        now, scan=scan, fields=tuple(renames.get(name, name) for name in now.fields), digest=None, file=None
    )
