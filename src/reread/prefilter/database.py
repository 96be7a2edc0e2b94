"""The scratch DuckDB in which large tables are filtered."""

import tempfile
from array import array
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from hashlib import sha256
from itertools import count
from pathlib import Path
from typing import Any

import duckdb

from reread.model.errors import StoreError
from reread.model.limits import MIB, Limits
from reread.model.phrases import say
from reread.model.tables import Table, TableFile
from reread.model.values.codec import encode_records
from reread.model.values.globs import escape_glob
from reread.prefilter.scan import Scan
from reread.prefilter.table_groups import CannotFilterError
from reread.query.table_scan import keeps_order, literal

_FETCHED_ROWS = 50_000
_CONSTANTS = ("0::tinyint", "(false)")  # `row_hashes` spells so the columns that a table has no use for.


class Database:
    """A connection, and a temporary folder for the files that it reads and writes."""

    def __init__(self, connection: Any, folder: Path) -> None:
        self._connection, self._folder = connection, folder
        self._file_numbers = count()

    def execute(self, statement: str) -> None:
        self._connection.execute(statement)

    def create(self, name: str, query: str, *, view: bool = False) -> None:
        self.execute(f"create or replace {'view' if view else 'table'} {name} as {query}")

    def row(self, query: str) -> Any:
        return self._connection.execute(query).fetchone()

    def value(self, query: str) -> Any:
        return self.row(query)[0]

    def rows(self, query: str) -> Iterator[tuple[Any, ...]]:
        """No other query may run until all the rows are taken."""
        result = self._connection.execute(query)
        while rows := result.fetchmany(_FETCHED_ROWS):
            yield from rows

    def row_numbers(self, query: str) -> "array[int]":
        """The distinct numbers that the query gives, in ascending order."""
        return array("q", (number for (number,) in self.rows(f"select distinct * from ({query}) order by 1")))

    def create_in_order(self, name: str, columns: Mapping[str, str], scan: Scan) -> None:
        """Create a table of these columns, whose `rowid` is the row's number in the stored table."""
        self.create(name, self._query_and_recipe(columns, scan)[0])

    def create_hashes(self, name: str, columns: Mapping[str, str], scan: Scan) -> bool:
        """Create a view of these columns, with a `rowid` in stored order. Those kept at `begin` are reused.

        Returns whether it is known that no two rows share a `match_bucket`.
        """
        # Each column that is stored takes time, even if all its values are the same.
        constants = "".join(f", {sql} as {column}" for column, sql in columns.items() if sql in _CONSTANTS)
        columns = _without_constants(columns)
        query, recipe = self._query_and_recipe(columns, scan)
        if scan.table.file and (read_kept := scan.table.file.kept_hashes.get(recipe)):
            path = self._new_file("parquet")
            with suppress(StoreError):  # A lost or damaged file only costs time.
                with path.open("wb") as file:
                    file.writelines(read_kept())
                kept = f"read_parquet({literal(escape_glob(str(path)))}, file_row_number = true)"
                self.create(
                    name,
                    f"select {', '.join(columns)}{constants}, file_row_number as rowid from {kept}",
                    view=True,
                )
                return bool(self.value(f"select buckets_differ from {kept} limit 1"))
        self.create(f"stored_{name}", query)
        self.create(name, f"select *{constants}, rowid from stored_{name}", view=True)
        return False

    def export_hashes(self, columns: Mapping[str, str], scan: Scan) -> tuple[str, Iterator[bytes]]:
        """Returns the recipe by which `create_hashes` will know the file, and the blocks of the file."""
        query, recipe = self._query_and_recipe(_without_constants(columns), scan)
        path = self._new_file("parquet")
        self.create("exported", query)
        buckets_differ = not self.value(f"select count(*) from ({repeats_of('match_bucket', 'exported')})")
        kept = f"select *, {buckets_differ} as buckets_differ from exported"
        self.execute(f"copy ({kept}) to {literal(str(path))} (format parquet, compression uncompressed)")
        return recipe, _blocks(path)

    def with_file(self, table: Table) -> Table:
        """The table with a file that DuckDB can scan, which rows written in the contract lack."""
        if table.file is not None:
            return table
        path = self._new_file("jsonl")
        lines = encode_records(table.scan()).splitlines(keepends=True)
        path.write_bytes(b"".join(lines))
        file = TableFile(
            lambda: str(path), None, lambda numbers: table.picker(numbers)(), lambda: iter(lines)
        )
        return replace(table, file=file)

    def _query_and_recipe(self, columns: Mapping[str, str], scan: Scan) -> tuple[str, str]:
        """The recipe is a digest of the SQL and of DuckDB's version.

        So hashes that another release or contract has kept are not found, and are worked out again.
        """
        selected = ", ".join(f"{sql} as {name}" for name, sql in columns.items())
        query = scan.query(selected)
        if scan.table.count and not keeps_order(self._connection, query):
            raise CannotFilterError
        recipe = repr((duckdb.__version__, scan.query(selected, with_path=False)))
        return query, sha256(recipe.encode()).hexdigest()[:32]

    def _new_file(self, suffix: str) -> Path:
        return self._folder / f"{next(self._file_numbers)}.{suffix}"


def repeats_of(column: str, table: str) -> str:
    """A query for the values that repeat. Where few do, sorting takes less time and memory than grouping."""
    return f"select {column} from {table} qualify {column} = lag({column}) over (order by {column})"


def _without_constants(columns: Mapping[str, str]) -> dict[str, str]:
    return {column: sql for column, sql in columns.items() if sql not in _CONSTANTS}


def _blocks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(partial(file.read, MIB), b"")


@contextmanager
def scratch_database(table_name: str, limits: Limits) -> Iterator[Database]:
    """A database that spills to disk and leaves nothing behind. The table's name is for error messages."""
    try:
        with tempfile.TemporaryDirectory(prefix="reread-") as folder:
            config: dict[str, Any] = {
                "autoinstall_known_extensions": False,
                "autoload_known_extensions": False,
                "temp_directory": folder,
                "perfect_ht_threshold": 20,  # In bits. It lets `select_rows` add up partitions in an array.
                "memory_limit": f"{limits.prefilter_memory_bytes}B",
            }
            with duckdb.connect(config=config) as connection:
                connection.execute("set enable_progress_bar = false")
                yield Database(connection, Path(folder))
    except (duckdb.IOException, duckdb.OutOfMemoryException, OSError) as error:
        raise StoreError(
            say(
                "{table} could not be compared in the temporary folder: {reason}. "
                "Free some space there, or set TMPDIR. Nothing is lost.",
                table=table_name,
                reason=str(error).partition("\n")[0].rstrip("."),
            )
        ) from None
    except duckdb.InvalidInputException:  # A line may be longer than DuckDB takes.
        raise CannotFilterError from None
    except RuntimeError as error:
        if "interrupted" in str(error).lower():  # This is how DuckDB passes on Ctrl-C.
            raise KeyboardInterrupt from None
        raise
