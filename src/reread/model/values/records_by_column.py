"""Records that are held as columns. Most are only stored, for which no mapping need be made."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from reread.model.values.types import Record, Value, records_of


class ColumnValues(NamedTuple):
    values: Sequence[Value]
    types: set[type]  # at least the type of each value


def by_column(records: Sequence[Record]) -> Sequence[Record]:
    """The records as columns, which are quicker to store, if they all have the same fields."""
    if len(names := set(map(tuple, records))) != 1 or not records[0]:
        return records
    columns = zip(names.pop(), zip(*map(dict.values, records), strict=True), strict=True)
    return RecordsByColumn({name: ColumnValues(values, set(map(type, values))) for name, values in columns})


class RecordsByColumn(Sequence[Record]):
    """It has at least one column, and all are equally long. Its records are only to be read."""

    def __init__(self, columns: dict[str, ColumnValues]) -> None:
        self.columns = columns
        self.types = set[type]().union(*(column.types for column in columns.values()))

    def __len__(self) -> int:
        return len(next(iter(self.columns.values())).values)

    def __getitem__(self, index: Any) -> Any:
        return self._records[index]

    def __iter__(self) -> Iterator[Record]:
        return iter(self._records)

    @cached_property
    def _records(self) -> list[Record]:
        rows = zip(*(column.values for column in self.columns.values()), strict=True)
        return records_of(list(self.columns), rows)
