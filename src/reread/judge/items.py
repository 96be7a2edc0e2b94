"""Items: what each effect requires, one for each row, and how each one turned out."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from functools import cached_property, partial
from itertools import islice
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from reread.contract.model import Conditions, Count, Effect, Ref
from reread.judge.case import Case
from reread.judge.changes import Pair
from reread.judge.documents.hints import Hint
from reread.judge.effect_terms import EffectTerms
from reread.judge.item_ids import item_id
from reread.judge.matching.bindings import (
    Bindings,
    Choices,
    Expected,
    placeholders_and_refs,
)
from reread.judge.matching.conditions import meets
from reread.judge.matching.index import Index
from reread.judge.prefiltered import FilteredItems, RowNumbers
from reread.judge.twin_rows import choose_among_twins
from reread.judge.watched_table import WatchedTable, has_attendees
from reread.model.findings import REQUIRED, Difference, label_of
from reread.model.phrases import Phrase, say
from reread.model.values.stored_types import is_error_value
from reread.model.values.truth import Truth, Unsure
from reread.model.values.types import Record, Unreadable, Value, spell

Outcome = Literal["confirmed", "missing", "unknown", "wrong", "duplicate", "deleted"]


class Item(Struct, eq=False):
    """One thing that an effect requires, such as the payment of one invoice."""

    effect_items: "EffectItems"
    number: int  # Of its row in `each`.
    bindings: Bindings
    count: Count
    targets: list[Pair] = []  # The baseline records to update, move or delete.
    records: list[Pair] = []  # The new records that it has been given.
    alternatives: list[Pair] = []  # Other records that a ref to it may mean.
    outcome: Outcome | None = None
    layer: int = REQUIRED
    notes: list[Phrase] = []  # Why it has that outcome.
    differences: list[Difference] = []
    transient: bool = False  # It is unknown, and time may cure that.
    unfinished: bool = False  # It is missing, but its record is there and only lacks a later step.
    absent: bool = False  # No trace of it was seen, whether or not that proves anything.
    waived: bool = False
    occurrence: int = 0  # How many identical rows came before its own.
    if_waived: "Item | None" = None  # What it would still lack if its unexpected finding were waived.

    def __repr__(self) -> str:
        return f"<item {self.number} of {self.effect.name}>"

    @property
    def effect(self) -> Effect:
        return self.effect_items.effect

    @property
    def table(self) -> WatchedTable:
        return self.effect_items.table

    @property
    def case(self) -> Case:
        return self.effect_items.case

    @property
    def id(self) -> str:
        """The same in every reading, and after an amendment that keeps the effect's name and rows."""
        record_key = self.key if self.effect.count == "all" else None
        return item_id(self.effect.name, self.bindings.row or {}, record_key, self.occurrence)

    @property
    def key(self) -> Record:
        """What the item is about: its `match` filled in or, under `count: all`, its record's key."""
        if self.effect.count == "all" and self.targets:
            return self.table.key_of(self.targets[0].old or {})
        return self.table.masked(self.bindings.show(self.effect.match))

    @property
    def label(self) -> str:
        return self.label_for(self.key)

    def label_for(self, key: Record) -> str:
        """A short name, made of the part of the key that tells this item from the effect's others."""
        if self.effect.count == "all" or self.effect.each is None:
            return label_of(key)
        varying = {name: value for name, value in key.items() if name in self.effect_items.varying_fields}
        return label_of(varying or dict(islice((self.bindings.row or {}).items(), 1)))

    @property
    def irreversible(self) -> bool:
        """Whether its effect is, or its record went out to people that the effect does not speak of."""
        if self.table.traits.comments and any(map(self.table.is_public_reply, self.records)):
            return True
        if self.effect.irreversible or not self.effect.irreversible_with_attendees:
            return self.effect.irreversible
        seen = self.case.history.seen.items
        return any(map(has_attendees, (*self.records, *self.targets))) or bool(seen and self.id in seen)

    @property
    def done(self) -> bool:
        return self.outcome == "confirmed" or self.waived

    @property
    def match_signature(self) -> Hashable:
        """Items that share this match the same records."""
        return self.effect.name, self.effect_items.signature(self, self.effect.match)

    @property
    def full_signature(self) -> Hashable:
        """Items of one effect that share this are confirmed by the same records."""
        return self.effect_items.signature(self, self.effect.match, self.effect_items.with_)

    @property
    def precision(self) -> int:
        """Of two items that one record would serve, it is meant for the one that says more about it."""
        fields = len({*self.effect.match, *self.effect_items.with_})
        if not self.effect_items.has_partial_tests:
            return fields << 32
        parts = self.bindings.clues(self.effect_items.with_, self.effect.match).parts
        return (fields << 32) + sum(len(spell(part)) for _, part in parts)

    def matches(self, record: Record) -> Truth:
        """Whether the record meets `match`, and so is the one that the item is about."""
        return self.effect_items.match_test.answer(record, self.bindings)

    def nearly_matches(self, record: Record) -> Truth:
        """Whether the record would meet `match` but for outer spaces, a stored type or an error value."""
        has_error = self.table.view.in_workbook and any(map(is_error_value, record.values()))
        if not (has_error or self.effect_items.matches_as_stored):
            return False
        lenient = replace(self.bindings, lenient=True)
        return meets(record, self.effect.match, self.table.view, lenient, any_of=True)

    def fulfils(self, record: Record, conditions: Conditions | None = None) -> Truth:
        """Whether the record meets `with`, or else the conditions given."""
        if conditions is None:
            return self.effect_items.with_test.answer(record, self.bindings)
        return meets(record, conditions, self.effect_items.table.view, self.bindings, any_of=False)

    def unmet_fields(self, record: Record) -> list[str]:
        """The fields of `with` that certainly do not hold."""
        return self.effect_items.with_test.unmet_fields(record, self.bindings)

    def set_outcome(self, outcome: Outcome, why: Phrase | None = None, layer: int = REQUIRED) -> None:
        self.outcome, self.layer = outcome, layer
        self.notes[:] = [why] if why else []  # In place, since the records that it covers share the list.

    def undecided_copy(self) -> "Item":
        return replace(self, outcome=None, notes=[], differences=[])

    def take_outcome_of(self, other: "Item") -> None:
        self.outcome, self.layer = other.outcome, other.layer
        self.notes, self.differences = other.notes, other.differences
        self.transient, self.unfinished = other.transient, other.unfinished

    def cover(self, pair: Pair) -> None:
        """Make this item's finding the only one about a record."""
        pair.claim(self.effect.name)
        pair.notes = self.notes


class EffectItems(EffectTerms):
    """The items of one effect, and how they relate to those of the effects that it refers to."""

    def __init__(self, case: Case, effect: Effect, items_by_effect: dict[str, "EffectItems"]) -> None:
        super().__init__(case, effect)
        self._items_by_effect = items_by_effect
        self.referred_to = False
        self.uncontested: list[Item] | None = None  # `give_sole_records` finds these, once.
        # The numbers of the rows that the prefilter left. None means all. Set before `all` is first used.
        self.loaded_rows: RowNumbers | None = None
        self.filtered = FilteredItems()
        self.older_record_cache: dict[Hashable, bool] = {}
        self._pairs_with_cache: dict[str, bool] = {}
        self._partner_cache: dict[tuple[str, Outcome | None, int | None], Item | None] = {}
        self._ref_cache: dict[Ref, Choices] = {}
        self._variables_cache: dict[tuple[int, ...], tuple[list[str], list[Ref]]] = {}

    @cached_property
    def on_same_table(self) -> list["EffectItems"]:
        return [items for items in self._items_by_effect.values() if items.table is self.table]

    @cached_property
    def all(self) -> list[Item]:
        """The items that the prefilter left, each with the baseline records that it is about.

        An item is unknown from the start if some record may or may not be one of those. To pass over
        that record could confirm the item while part of its work is undone.
        """
        items = list(self.by_row())
        if self.creates or self.table.before is None:
            return items
        self.__dict__["all"] = items  # A `match` may refer back to this effect through another.
        found: dict[Hashable, tuple[list[Pair], Unsure | None]] = {}
        for item in items:
            signature = self.signature(item, self.effect.match)
            if signature not in found:
                found[signature] = self._find_targets(item)
            item.targets, doubt = found[signature]
            if doubt is not None:
                item.set_outcome("unknown", doubt.why)
        if self.effect.verb == "delete":
            choose_among_twins(self, [item.targets for item in items], self._targets_of_earlier_deletions)
        return self._one_item_per_target(items) if self.effect.count == "all" else items

    @property
    def required(self) -> int:
        return len(self.all) + self.filtered.required

    @cached_property
    def by_number(self) -> dict[int, list[Item]]:
        rows: dict[int, list[Item]] = {}
        for item in self.all:
            rows.setdefault(item.number, []).append(item)
        return rows

    @cached_property
    def removed_own_records(self) -> Index[Pair]:
        """The records that carried this operation's id at the baseline, and are gone."""
        table, operation_id = self.table, self.case.operation_id
        gone = (pair for pair in table.pairs if pair.new is None)
        return table.index([pair for pair in gone if table.is_from_operation(pair.old, operation_id)])

    def by_row(self) -> Iterator[Item]:
        """A new item for each row, made without looking at any record."""
        if self.rows is None:
            return
        table, view = self.rows
        count = self.effect.count if isinstance(self.effect.count, Count) else Count(1, None)
        rows: Iterable[tuple[int, Record]]
        if self.loaded_rows is None:
            rows = enumerate(table.scan())
        else:
            rows = zip(self.loaded_rows, map(self._nearby_rows.__getitem__, self.loaded_rows), strict=True)
        occurrences: dict[int, int] = {}
        has_only_text = table.file is not None and table.file.delimiter is not None
        for number, row in rows:
            item = Item(self, number, self.case.sealed.bindings(row, view), count)
            if self.refs:
                item.bindings.refs = partial(self.ref_values, item)
            row_hash = hash(tuple(row.values()) if has_only_text else repr(row))
            item.occurrence = occurrences[row_hash] = occurrences.get(row_hash, -1) + 1
            yield item

    def hints(self) -> Iterator[Hint]:
        fields = {self.table.view.steps(name)[0] for name in self.with_}
        for item in self.by_row():
            clues = item.bindings.clues(self.effect.match)
            yield Hint(self.effect.verb, fields, clues, item.matches, item.fulfils)

    @cached_property
    def _nearby_rows(self) -> dict[int, Record]:
        """The rows that the prefilter left, and those next to them."""
        if self.loaded_rows is None or self.rows is None:
            return {}
        table, _ = self.rows
        rows = self.loaded_rows
        numbers = sorted({*rows, *[n - 1 for n in rows], *[n + 1 for n in rows]} - {-1, table.count})
        return dict(zip(numbers, table.picker(numbers)(), strict=True))

    def bindings_at(self, number: int) -> Bindings | None:
        """The bindings of one row, if it is an item's or next to one."""
        if self.rows and number in self._nearby_rows:
            return self.case.sealed.bindings(self._nearby_rows[number], self.rows[1])
        return next((item.bindings for item in self.by_number.get(number, ())), None)

    def has_doubtful_target(self, item: Item) -> bool:
        """Whether some baseline record may or may not be one that the item is about."""
        return self._find_targets(item)[1] is not None

    def signature(self, item: Item, *conditions: Conditions) -> Hashable:
        """The values that an item fills into the conditions. Items that share them ask the same."""
        key = tuple(map(id, conditions))
        if key not in self._variables_cache:
            refs = [
                leaf
                for leaf in placeholders_and_refs(conditions)
                if isinstance(leaf, Ref) and self.pairs_with(leaf.effect)
            ]
            self._variables_cache[key] = self.columns_in(conditions), refs
        columns, refs = self._variables_cache[key]
        row, view = item.bindings.row, item.bindings.view
        if row is None or view is None:
            return id(item)
        values: list[Value] = [view.get(row, name) for name in columns]
        if refs:
            values += ([expected.value for expected in item.bindings.refs(ref)] for ref in refs)
        return (values[0],) if len(values) == 1 and type(values[0]) is str else repr(values)

    def pairs_with(self, effect: str) -> bool:
        """Whether the two effects have the same `each`, and so pair row by row."""
        if effect not in self._pairs_with_cache:
            each, other = self.effect.each, self._items_by_effect[effect].effect
            self._pairs_with_cache[effect] = each is not None and other.each == each
        return self._pairs_with_cache[effect]

    def of_effect(self, effect: str) -> "EffectItems":
        return self._items_by_effect[effect]

    def partners(self, item: Item, effect: str) -> list[Item]:
        """The items of another effect that `ref` and `after` mean: the same row's, or else all."""
        other = self._items_by_effect[effect]
        return other.by_number.get(item.number, []) if self.pairs_with(effect) else other.all

    def find_partner(self, item: Item, effect: str, outcome: Outcome | None = None) -> Item | None:
        """A partner in that effect which has this outcome or, if none is given, is not done."""
        key = (effect, outcome, item.number if self.pairs_with(effect) else None)
        if key not in self._partner_cache:
            partners = self.partners(item, effect)
            if outcome:
                found = next((partner for partner in partners if partner.outcome == outcome), None)
            else:
                found = next((partner for partner in partners if not partner.done), None)
            self._partner_cache[key] = found
        return self._partner_cache[key]

    def find_referred_item(self, item: Item, outcome: Outcome) -> Item | None:
        """An item with this outcome whose new record this one refers to."""
        for ref in self.refs:
            if self._items_by_effect[ref.effect].effect.verb in ("update", "delete"):
                continue
            if partner := self.find_partner(item, ref.effect, outcome):
                return partner
        return None

    def forget_partners(self) -> None:
        """Drop what is cached about other effects, whose items may since have got records or outcomes."""
        self._partner_cache.clear()
        self._ref_cache.clear()

    def _find_targets(self, item: Item) -> tuple[list[Pair], Unsure | None]:
        targets, doubt = [], None
        for pair in self.table.baseline_index.search(item.bindings.clues(self.effect.match)).all():
            answer = item.matches(pair.old or {})
            if answer is True:
                targets.append(pair)
            elif isinstance(answer, Unsure):
                doubt = answer
        return targets, doubt

    def _targets_of_earlier_deletions(self) -> set[Pair]:
        earlier = self.on_same_table[: self.on_same_table.index(self)]
        deletions = (item for other in earlier if other.effect.verb == "delete" for item in other.all)
        return {pair for item in deletions for pair in item.targets}

    def _one_item_per_target(self, row_items: list[Item]) -> list[Item]:
        """Under `count: all`, each matching record is an item. Without `each`, it is its own row too."""
        items = []
        occurrences: Counter[int] = Counter()
        seen: set[tuple[Pair, Hashable]] = set()
        for row_item in row_items:
            if row_item.outcome or not row_item.targets:
                items.append(row_item)
            signature, given = self.signature(row_item, self.with_), row_item.bindings
            for pair in row_item.targets:
                if (pair, signature) in seen:
                    continue
                seen.add((pair, signature))
                if self.effect.each is None:
                    bindings = self.case.sealed.bindings(pair.old, self.table.view)
                else:
                    bindings = self.case.sealed.bindings(given.row, given.view)
                item = Item(self, row_item.number, bindings, Count(), [pair])
                bindings.refs = partial(self.ref_values, item)
                row_hash = hash(repr((bindings.row, item.key)))
                item.occurrence = occurrences[row_hash]
                occurrences[row_hash] += 1
                items.append(item)
        return items

    def ref_values(self, item: Item, ref: Ref) -> list[Expected]:
        if self.pairs_with(ref.effect):
            return list(_values_of(ref, self.partners(item, ref.effect)))
        if ref not in self._ref_cache:
            self._ref_cache[ref] = Choices(list(_values_of(ref, self.partners(item, ref.effect))))
        return self._ref_cache[ref]


def _values_of(ref: Ref, partners: list[Item]) -> Iterator[Expected]:
    """What a ref may stand for. A partner whose record is not known gives a value that cannot be read."""
    for partner in partners:
        table = partner.table
        if partner.effect.verb in ("update", "delete"):
            records = [pair.old for pair in partner.targets]
            is_unknown = table.before is None
        else:
            records = [pair.new for pair in (*partner.records, *partner.alternatives)]
            is_unknown = not records and partner.outcome != "missing"
        if is_unknown:
            yield Expected(Unreadable(say("{effect} is not yet confirmed", effect=ref.effect)))
        for value in (table.view.get(record, ref.field) for record in records if record is not None):
            # An id that a record lacks must not match every record that lacks one too.
            lacking = say("{effect} has no {field}", effect=ref.effect, field=ref.field)
            known = Unreadable(lacking) if value is None else value
            yield Expected(known, table.view.column(ref.field))
