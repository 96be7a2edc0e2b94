"""What the prefilter hands to the judge, and the totals of the records and items that are not loaded.

Every judgement imports this module, so it holds only types.
"""

import dataclasses
from array import array
from collections.abc import Callable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from typing import Any

from msgspec import Struct, field

from reread.model.findings import Finding
from reread.model.values.large_collections import Digests, Packed
from reread.model.values.types import Record

RowNumbers = Sequence[int]  # Row numbers count from 0, and ascend.


class Slice(Struct, frozen=True):
    """Records and items that can be judged without any others. A table or effect that it omits is whole."""

    records: Mapping[str, tuple[RowNumbers, RowNumbers]] = {}  # By table, the rows at the baseline and now.
    rows: Mapping[str, RowNumbers] = {}  # By effect, the rows of its `each`.


class FirstSeen(Struct):
    """What no earlier reading showed of some irreversible items."""

    traces: dict[str, list[str]] = {}  # By the item's id, what the history must keep of it.
    rows: "array[int]" = field(default_factory=lambda: array("q"))  # Of those that this run has just done.

    def extend(self, more: "FirstSeen") -> None:
        self.traces |= more.traces
        self.rows += more.rows


class ConfirmedItems(Struct, frozen=True):
    """The items of one effect that were set aside, because the judge would certainly confirm them."""

    count: int
    records: RowNumbers  # The records that confirm them are listed only if a check needs them.
    first_seen: FirstSeen = field(default_factory=FirstSeen)


class CheckedRows(Struct, frozen=True):
    """One side of a check, of whose stored table the judge needs only some records."""

    remaining: RowNumbers
    # These are of the records that were set aside, and that meet the side's `where`.
    count: int
    total: Decimal = Decimal(0)


@dataclasses.dataclass(repr=False, eq=False)
class Prefiltered:
    """What the prefilter has left for the judge."""

    whole: Slice = dataclasses.field(default_factory=Slice)
    slices: Sequence[Slice] = ()  # These divide `whole` for the tables in which too much is left to hold.
    confirmed: Mapping[str, ConfirmedItems] = dataclasses.field(default_factory=dict)
    # The faulty rows of these effects come without the rows beside them, which matter only if a column
    # slipped. If one may have, the judge starts again and filters with `with_neighbours`.
    neighbours_omitted: Sequence[str] = ()
    with_neighbours: "Callable[..., Prefiltered | None] | None" = None
    # By check, its subject and then its other side, if that is a selection.
    checks: Mapping[str, Sequence[CheckedRows]] = dataclasses.field(default_factory=dict)


class FilteredChanges(Struct):
    """The totals and findings of the changes to a table that are not loaded."""

    changed: int = 0
    allowed: int = 0
    findings: Packed[Finding] = field(default_factory=Packed)


@dataclasses.dataclass(repr=False, eq=False)
class OpenItems:
    """The items that are not done, of the slices that were let go. `open_items.py` makes and reads these."""

    # For each slice, its missing and unknown items.
    packed: list[Packed[tuple[Any, ...]]] = dataclasses.field(default_factory=list)
    undone_rows: "array[int]" = dataclasses.field(default_factory=lambda: array("q"))
    missing_rows: "array[int]" = dataclasses.field(default_factory=lambda: array("q"))
    # The rows of the missing items that have no record to finish.
    unmade_rows: "array[int]" = dataclasses.field(default_factory=lambda: array("q"))

    def extend(self, more: "OpenItems") -> None:
        self.packed += more.packed
        self.undone_rows += more.undone_rows
        self.missing_rows += more.missing_rows
        self.unmade_rows += more.unmade_rows

    @cached_property
    def undone(self) -> set[int]:
        return set(self.undone_rows)

    @cached_property
    def unmade(self) -> set[int]:
        return set(self.unmade_rows)


class SlippedRows(Struct, eq=False):
    """The items of a slice that each hold the values of the row above, or each those of the row below."""

    number: int  # Of its first row.
    count: int
    too_low: bool
    fields: frozenset[str]
    fingerprint: int
    findings: Sequence[Finding]  # Of those that are not right by luck. They are made only if they are read.

    def goes_on_in(self, later: "SlippedRows") -> bool:
        is_next = later.number == self.number + self.count
        return is_next and (later.too_low, later.fields) == (self.too_low, self.fields)


class FilteredItems(Struct):
    """The totals and findings of the items of an effect that are not loaded."""

    required: int = 0
    confirmed: int = 0
    # The loaded rows are not neighbours, and must not be taken for a column that slipped.
    no_column_slipped: bool = False
    touched: bool = False  # At least one of the items has a record.
    first_seen: FirstSeen = field(default_factory=FirstSeen)
    findings: Packed[Finding] = field(default_factory=Packed)
    slipped: list[SlippedRows] = []  # These lie within a run whose ends are loaded.
    open: OpenItems = field(default_factory=OpenItems)
    # The row and label of each update that was true at the baseline already.
    held: Packed[tuple[int, str]] = field(default_factory=Packed)
    # Likewise of each irreversible item that is absent, though an older record holds its values.
    maybe_done: Packed[tuple[int, str]] = field(default_factory=Packed)
    # The last two are filled only if a check needs them. They are scans of the records that confirm the
    # items, and the keys of the records of the items that are not confirmed.
    records: list[Callable[[], Iterator[Record]]] = []
    open_records: Digests = field(default_factory=Digests)
