"""Pairs each baseline record with itself now, and tells what changed."""

import datetime as dt
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from decimal import Decimal
from typing import Literal

from msgspec import Struct

from reread.contract.model import ChangeKind
from reread.judge.matching.views import View
from reread.model.phrases import Phrase
from reread.model.reading import OtherClaim
from reread.model.secrets.markers import without_notes
from reread.model.values.codec import identical
from reread.model.values.columns import Column
from reread.model.values.dates import instant
from reread.model.values.equality import equal, spelling
from reread.model.values.fields import Steps, without
from reread.model.values.stored_types import WHOLE_NUMBER, stored_type
from reread.model.values.types import Formula, Record, Secret, Unreadable, Value, nfc

Mark = Literal[
    "good",  # It confirms the item.
    "unfinished",  # It is right so far, and a later step fills in the rest.
    "pending",  # The system is still working on it.
    "unsure",  # It is the item's, but it cannot be told whether its values are right.
    "wrong",  # It is the item's, and has a wrong value.
    "unowned",  # It matches, but lacks the operation id.
    "maybe",  # It cannot be told whether it is the item's at all.
    "stale",  # A listing shows it, and a direct read shows that it is not there.
]


class Grade(Struct, frozen=True):
    """How well a record serves a `create` or `write` item."""

    mark: Mark
    why: Phrase | None = None

    @property
    def is_faulty(self) -> bool:
        return self.mark in ("wrong", "unowned")


GOOD, WRONG = Grade("good"), Grade("wrong")

# Whether an item accounts for an element that a list gained or lost, given all that the list gained.
ElementClaim = Callable[[Value, list[Value]], bool]

# For a table whose key is a place: where what stood at a place of the baseline is now. None means gone.
Relocation = Callable[[Value], Value]


class Pair(Struct, eq=False):
    """One record, at the baseline and now, and what has claimed its change.

    `old` is None for a new record, and `new` is None for one that is gone.
    """

    old: Record | None
    new: Record | None
    changed: bool = True
    repeats_key: bool = False  # It is new, and another record has its key.
    # Set if the record came into the table's scope and is known to be older than the run, or may be.
    entered_scope: Literal["old", "unsure"] | None = None
    unseen: bool = False  # It was not shown, but the read cannot prove that it is gone.
    seen_then_removed: bool = False  # It is irreversible, an earlier reading saw it, and now it is gone.
    moved: "Pair | None" = None  # The other end of a move.
    replaced: "Pair | None" = None  # For a record that is gone: the one that has its key now.
    claimed_by: str | None = None  # The name of an effect, or ALLOW or IMPLIED.
    claimed_fields: tuple[Steps, ...] = ()
    claimed_elements: tuple[tuple[str, ElementClaim], ...] = ()  # Lists that are claimed only in part.
    fully_claimed: bool = False
    grade: Grade | None = None  # Set once it is given to a `create` or `write` item.
    # Set if an item's finding covers this record. These are that item's notes, and may be added to.
    notes: list[Phrase] | None = None
    others: tuple[OtherClaim, ...] = ()  # What the items of other runs say of it.
    other_writers: tuple[str, ...] = ()  # The system says that they alone changed it, and it is no item's.
    left_to: tuple[str, ...] = ()  # The runs, or the other writers, to whom its change was left.

    @property
    def kind(self) -> ChangeKind:
        if self.old is None:
            return "update" if self.entered_scope == "old" else "create"
        return "delete" if self.new is None else "update"

    @property
    def record(self) -> Record:
        """The record as it is now or, if it is gone, as it was."""
        return self.new if self.new is not None else self.old or {}

    def claim(self, by: str) -> None:
        """Account for the whole change, so that it is not reported as unclaimed."""
        self.claimed_by, self.fully_claimed = by, True


class Comparison:
    """Compares the records of one table across time. Nothing is trimmed, and a value's type counts."""

    def __init__(
        self, view: View, key: Sequence[str], ignored: Sequence[Steps], rounds: bool = False
    ) -> None:
        """With `rounds`, the last digit of a fraction does not count: each spreadsheet program rounds it."""
        self.view, self.key, self.ignored, self.rounds = view, key, ignored, rounds

    def identity(self, record: Record) -> Hashable:
        """What a record is known by: its key or, without one, all that it holds."""
        if not self.key:
            return self.content(record)
        if len(self.key) == 1:
            return self._form(self.view.get(record, self.key[0]), self.key[0], by_result=True)
        return tuple(self._form(self.view.get(record, name), name, by_result=True) for name in self.key)

    def content(self, record: Record, but: Iterable[Steps] = ()) -> Hashable:
        """All that a record holds, without the ignored fields and those in `but`."""
        rest = without(record, (*self.ignored, *but))
        return frozenset((name, self._form(value, name)) for name, value in rest.items() if value is not None)

    def changed_fields(self, old: Record, new: Record, but: Iterable[Steps] = ()) -> list[Steps]:
        """The fields that differ, without the ignored ones and those in `but`."""
        if identical(old, new):
            return []
        skipped = (*self.ignored, *but)
        return list(self.differing_fields(without(old, skipped), without(new, skipped)))

    def differing_fields(self, old: Record, new: Record, within: Steps = ()) -> Iterator[Steps]:
        """Every field that differs, ignored or not, down to the innermost one."""
        for name in old | new:
            steps, before, now = (*within, name), old.get(name), new.get(name)
            if isinstance(before, dict) and isinstance(now, dict):
                yield from self.differing_fields(before, now, steps)
            elif not self.same(before, now, ".".join(steps)):
                yield steps

    def same(self, one: Value, other: Value, name: str) -> bool:
        """Whether a field is unchanged. Another spelling is a change unless the field's type is declared."""
        if type(one) is str and one == other:
            return True
        if self._form(one, name) == self._form(other, name):
            return True
        if self.rounds and _differ_by_rounding(one, other):
            return True
        column = self.view.column(name)
        declared = column.type in ("number", "date", "boolean")
        if column.in_workbook and None not in (one, other) and stored_type(one) != stored_type(other):
            return False
        has_formula = isinstance(one, Formula) or isinstance(other, Formula)
        return declared and not has_formula and equal(one, column, other, column) is True

    def pairs(self, before: Iterable[Record], now: Iterable[Record], *, keep_unchanged: bool) -> list[Pair]:
        """Pair the records of two readings.

        Records that share a key are counted and never collapsed, or a duplicate would go unnoticed.
        """
        unpaired_olds: dict[Hashable, list[Record]] = {}
        for record in before:
            unpaired_olds.setdefault(self.identity(record), []).append(record)
        pairs: list[Pair] = []
        unpaired_news: dict[Hashable, list[Record]] = {}
        unchanged: set[Hashable] = set()
        for record in now:
            identity = self.identity(record)
            olds = unpaired_olds.get(identity)
            if olds and (not self.key or not self.changed_fields(olds[-1], record)):
                old = olds.pop()
                unchanged.add(identity)
                if keep_unchanged:
                    pairs.append(Pair(old, record, changed=False))
            else:
                unpaired_news.setdefault(identity, []).append(record)
        for identity, news in unpaired_news.items():
            olds = unpaired_olds.pop(identity, [])
            pairs += self._pairs_under_one_key(identity, olds, news, key_in_use=identity in unchanged)
        pairs += (Pair(old, None) for olds in unpaired_olds.values() for old in olds)
        return pairs

    def relocated_pairs(
        self, before: Iterable[Record], now: Iterable[Record], relocation: Relocation, *, keep_unchanged: bool
    ) -> list[Pair]:
        """Pair records whose key is their place. One that moved has changed, if only in its key."""
        (field,) = self.key
        gone, olds = [], {}
        for record in before:
            if (place := relocation(record[field])) is None:
                gone.append(Pair(record, None))
            else:
                olds[self.identity({field: place})] = record
        pairs = []
        for record in now:
            old = olds.pop(self.identity(record), None)
            changed = old is None or bool(self.changed_fields(old, record))
            if changed or keep_unchanged:
                pairs.append(Pair(old, record, changed=changed))
        return [*pairs, *gone, *(Pair(old, None) for old in olds.values())]

    def _pairs_under_one_key(
        self, identity: Hashable, olds: list[Record], news: list[Record], *, key_in_use: bool
    ) -> list[Pair]:
        """Pair identical records first, and the rest in order. `key_in_use`: an unchanged record has it."""
        if not olds and len(news) == 1 and not key_in_use:
            return [Pair(None, news[0])]
        pairs = []
        if olds and (key_in_use or len(olds) + len(news) > 2):
            by_content = Comparison(self.view, (), self.ignored).pairs(olds, news, keep_unchanged=True)
            pairs = [pair for pair in by_content if not pair.changed]
            olds = [pair.record for pair in by_content if pair.new is None]
            news = [pair.record for pair in by_content if pair.old is None]
        repeats_key = False
        # An empty key says nothing about which record is which, and repeats nothing.
        if self.key and identity is not None and identity != (None,) * len(self.key):
            for old, new in zip(olds, news, strict=False):
                pairs.append(Pair(old, new, changed=bool(self.changed_fields(old, new))))
            repeats_key = key_in_use or bool(pairs) or len(news) > 1
            olds, news = olds[len(news) :], news[len(olds) :]
        return [
            *pairs,
            *(Pair(old, None) for old in olds),
            *(Pair(None, new, repeats_key=repeats_key) for new in news),
        ]

    def _form(self, value: Value, name: str, *, by_result: bool = False) -> Hashable:
        """A hashable form that two values share only if they are the same."""
        if isinstance(value, str):
            return _text_form(without_notes(value), self.view.column(name), is_key=by_result)
        if isinstance(value, Formula):
            if by_result and not isinstance(value.result, Unreadable):
                return self._form(value.result, name, by_result=True)
            return Formula, value.pattern, value.text if by_result else None
        if isinstance(value, list):
            return list, *(self._form(element, name) for element in value)
        if isinstance(value, dict):
            return frozenset(
                (field, self._form(inner, f"{name}.{field}"))
                for field, inner in value.items()
                if inner is not None
            )
        if isinstance(value, bool | Secret):  # Tagged, since Python takes True for 1.
            return "secret or boolean", getattr(value, "exact", value)
        return instant(value) if isinstance(value, dt.date) else value


def _differ_by_rounding(one: Value, other: Value) -> bool:
    """Whether two numbers differ only in the 15th digit. Whole numbers never do, since they may be ids."""
    if type(one) not in (int, Decimal) or type(other) not in (int, Decimal):
        return False
    first, second = Decimal(str(one)), Decimal(str(other))
    if not (first and second) or all(number == number.to_integral_value() for number in (first, second)):
        return False
    return abs(first - second) <= Decimal(1).scaleb(min(first.adjusted(), second.adjusted()) - 14)


def _text_form(text: str, column: Column, *, is_key: bool) -> Hashable:
    """A text as the value that it spells, if its column has a type and it can be read only one way.

    In a workbook text is never a number, but a key that was typed as text still names its record.
    """
    if column.in_workbook and is_key and WHOLE_NUMBER.fullmatch(text):
        return int(text)
    if column.type is None or (column.in_workbook and not is_key and column.type != "cell"):
        return nfc(text)
    if column.type == "cell":
        return spelling(text, "cell")
    readings: Sequence[int | Decimal | dt.date] = ()
    if column.type == "number":
        readings = column.numbers(text)
    elif column.type == "date":
        readings = [instant(date) for date in column.dates(text)]
    return readings[0] if len(readings) == 1 else nfc(text)
