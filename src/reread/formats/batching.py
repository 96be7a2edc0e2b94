"""Records in batches, so that no table is held whole."""

from collections.abc import Iterable, Iterator
from itertools import islice

from reread import limits
from reread.tables import MAIN, Batch
from reread.values.types import Record


def in_batches(records: Iterable[Record], table: str = MAIN) -> Iterator[Batch]:
    remaining = iter(records)
    while some := list(islice(remaining, limits.BATCH_RECORDS)):
        yield Batch(some, table)
