"""Records that are held as columns. Most are only stored, for which no mapping need be made."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain
from typing import Any, NamedTuple

from reread.model.values.types import Record, Value, records_of

_FEWEST = 200  # Fewer records would not repay the making of a type for their fields.


class ColumnValues(NamedTuple):
    values: Sequence[Value]
    types: set[type]  # at least the type of each value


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


def by_column(records: Sequence[Record]) -> Sequence[Record]:
    """The records as columns, which are quicker to store, if they are many and have the same fields."""
    if type(records) is not list or len(records) < _FEWEST or set(map(type, records)) != {dict}:
        return records
    names, *other_names = set(map(tuple, records))
    if other_names or set(map(type, names)) != {str}:
        return records
    values = list(chain.from_iterable(map(dict.values, records)))
    columns = {name: values[place :: len(names)] for place, name in enumerate(names)}
    return RecordsByColumn({name: ColumnValues(each, set(map(type, each))) for name, each in columns.items()})


def fields_of(records: Sequence[Record]) -> dict[str, None]:
    """Every field that some record has, as an ordered set."""
    return dict.fromkeys(
        records.columns if isinstance(records, RecordsByColumn) else chain.from_iterable(records)
    )
