"""Tables of records: the one form in which every system and every input is seen."""

import hashlib
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, TypeAlias

from msgspec import Struct

from reread.model.phrases import Message
from reread.model.traits import ROLES, Role, TableTraits
from reread.model.values.types import Record, Value, spell

MAIN = ""  # This is the name of a source's only table.


class ColumnType(Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """How a column's values are read and compared.

    `path` is never trimmed, and `paths` is a list of such in any order. `addresses` are bare, lower-case
    and unordered. `formula` is compared whatever its spelling, and `cell` (`Data!H1`) whatever its case and
    quotes. A `uuid` may have dashes, and a `salesforce_id` 15 characters or 18. An `octal` may start with a
    zero. A `color` and a `number_format` are compared by what they show. A `keyword` may be in any case, and
    the parts of a calendar's `repeat_rule` in any order.
    """

    type: Literal[
        "text",
        "number",
        "date",
        "boolean",
        "path",
        "paths",
        "addresses",
        "formula",
        "cell",
        "uuid",
        "salesforce_id",
        "octal",
        "color",
        "number_format",
        "keyword",
        "repeat_rule",
    ]
    decimal: Literal[".", ","] | None = None
    order: Literal["dmy", "mdy", "ymd"] | None = None


class Outside(Struct, frozen=True, omit_defaults=True):
    """What lay outside a scope at the baseline: it tells a new record from an old one that entered.

    A later reading has one too, where the baseline's alone does not tell that of the records in it.
    """

    keys: tuple[str, ...] | None  # This has the `key_digest` of each, or is None if there were too many.
    highest: int | None = None  # Only an earlier release noted this, the whole table's highest integer key.
    stored: str | None = None  # If there were too many, this blob has them all, one on each line.
    lowest: int | None = None  # The key is one integer, and `keys` has none below this.
    last_row: int | None = None  # The system numbers rows as they are inserted, and had reached this.
    new: tuple[str, ...] = ()  # In a later reading, these are the keys of the rows after that one.
    about: bool = False  # The scope follows foreign keys, so nothing enters it unless something changed.


class KeptFile(Struct, frozen=True):
    """The file that a source's tables were read from, if the baseline stored it whole."""

    sha256: str
    modified: int  # This counts nanoseconds.
    access: dict[str, str | int | None]  # These are its permissions and its owner.


class Layout(Struct, frozen=True):
    """Where a table lies on its tab. Rows and columns count from 1."""

    tab: str
    header_row: int
    columns: tuple[int, ...]  # There is one for each of the shape's `columns`.
    rows: tuple[tuple[int, int], ...]  # The records fill these spans in order, from a first row to a last.
    has_formulas: bool
    ends_at_total: bool = False  # Its `range` ends just above a total, and so later ends wherever that is.
    multiline_headers: tuple[int, ...] = ()  # The columns whose header has a line break, as no name does.


class Parent(Struct, frozen=True):
    """How a comment is tied to the record of the primary table that it is on."""

    field: str  # This field of the comment holds the record's `key`.
    key: str
    # A comment may change these fields of its record. If one changes, so may those that it lists.
    changes: dict[str, tuple[str, ...]] = {}


class Shape(Struct, frozen=True, kw_only=True, omit_defaults=True):
    """What a source knows of a table, apart from its records."""

    name: str = MAIN
    # Any role but `records` is a table that the source adds itself. It keeps its own key.
    role: Role = "records"
    exists: bool = True  # This is false only if the file, folder or tab is certainly not there.
    others: tuple[str, ...] = ()  # If the table is not there, these name the tables that are.
    key: tuple[str, ...] = ()  # This is the system's own key. The contract's `key` replaces it.
    positional: bool = False  # The key is a row number, which is no column.
    # These come from a header or a schema, and every record then has them all. JSON has none.
    columns: tuple[str, ...] | None = None
    types: dict[str, ColumnType] = {}
    ignore: tuple[str, ...] = ()  # These fields never make a change by themselves.
    # An earlier release did not record these fields. They are compared only if the baseline lists them too.
    added: tuple[str, ...] = ()
    on_demand: tuple[str, ...] = ()  # A record has these fields only where the contract wants them.
    content: tuple[str, ...] = ()  # These fields show one content, so to claim one is to claim all.
    # The system changes these fields along with another. To claim or ignore that one covers them too.
    follows: dict[str, tuple[str, ...]] = {}
    stamp: str | None = None  # A change of this field shows a rewrite, even of the same content.
    access: tuple[str, ...] = ()  # These fields say who may use a file. A claim must name them.
    account: tuple[int, int] | None = None  # A file that is saved from here gets this user and group.
    special: str | None = None  # This field is filled where the record is a link or the like, and no file.
    followed: dict[str, str] = {}  # These links were read through, and each led where it says.
    unlisted: tuple[str, ...] = ()  # A turn's baseline could not look into these folders.
    # The first field says whom a message is for, and the rest who got copies.
    recipients: tuple[str, ...] = ()
    # For a field, this names the one that lists other forms of its content.
    alternatives: dict[str, str] = {}
    blank_is_null: bool = False  # The format cannot tell empty text from null.
    local_numbers: bool = False  # A person's locale may have spelled them, so `1.234` may be 1234.
    lags: bool = False  # It was read from a replica, which may lack new writes, so it proves no absence.
    outside: Outside | None = None
    unscoped: bool = False  # All of it was read, though the contract alone does not show that.
    unwatched: tuple[str, ...] = ()  # These tables are defined here, but `about` leaves their rows unread.
    layout: Layout | None = None
    parent: Parent | None = None
    # What the source must know of the baseline later, such as which results of a workbook are out of date.
    fingerprint: bytes = b""
    kept: KeptFile | None = None

    @property
    def traits(self) -> TableTraits:
        return ROLES[self.role]


class Batch(Struct, frozen=True):
    """Some records of a table whose shape was already given."""

    records: Sequence[Record]
    table: str = MAIN
    known: bool = False  # They are among the request's `known_records`, whose secrets are hidden already.


class Gap(Struct, frozen=True, omit_defaults=True):
    """Why a read is not whole or not settled: of one table, or else of all."""

    reason: Message
    transient: bool = False  # Time can cure it.
    table: str | None = None


# A reader yields each table's shape, then its records, and a gap if those are not all of them.
Piece: TypeAlias = Shape | Batch | Gap


class Question(Struct, frozen=True):
    """A direct read, past any scope or lagging listing."""

    table: str
    equal: Record  # These fields hold these values. There may be none.
    values: Record = {}  # These fill placeholders. There are none when a record is asked for by its key.
    contains: Record = {}  # These fields contain these texts, which helps a system that can search.


@dataclass(frozen=True)
class TableFile:
    """Where a stored table lies, one record a line, for a program that can scan it faster."""

    path: Callable[[], str]  # This also checks that the file is whole.
    delimiter: str | None  # This is None for JSON Lines.
    pick: Callable[[Sequence[int]], Iterator[Record]]  # This reads the records on some lines, given in order.
    lines: Callable[[], Iterator[bytes]]
    # The prefilter hashed its rows at `begin`. For each way of hashing, this gives the blocks of that file.
    kept_hashes: Mapping[str, Callable[[], Iterator[bytes]]] = field(default_factory=dict)
    prepare_picks: Callable[[], None] = lambda: None  # Another thread may call it, to make `pick` quicker.


@dataclass(frozen=True)
class Table:
    """A table as it was read. Its records are scanned, as often as needed, and never held."""

    shape: Shape
    scan: Callable[[], Iterator[Record]]
    count: int
    fields: tuple[str, ...]  # These are its columns, or else every field that some record has.
    digest: str | None = None  # Equal digests mean equal records.
    gap: Gap | None = None
    file: TableFile | None = None

    @classmethod
    def of(cls, records: Iterable[Record], shape: Shape | None = None, gap: Gap | None = None) -> "Table":
        """Make a small table that is held in memory."""
        rows, shape = list(records), shape or Shape()
        fields = shape.columns or tuple(dict.fromkeys(name for record in rows for name in record))
        return cls(shape, lambda: iter(rows), len(rows), fields, gap=gap)

    def picker(self, numbers: Sequence[int]) -> Callable[[], Iterator[Record]]:
        """Return a scan of the records at these positions, which count from 0 and are in order."""
        if self.file is not None and numbers:
            return partial(self.file.pick, numbers)
        wanted = set(numbers)
        return lambda: (record for at, record in enumerate(self.scan() if wanted else ()) if at in wanted)


def key_digest(values: Iterable[Value]) -> str:
    """Return a short hash of a key. A collision only makes a new record look old, which is the safe side."""
    text = "\0".join(map(spell, values))
    return hashlib.sha256(text.encode("utf-8", "surrogatepass")).hexdigest()[:12]
