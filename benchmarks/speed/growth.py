"""How the cost of each kind of job grows with its size."""

from benchmarks.speed import documents, systems, tables
from benchmarks.speed.job import FailedError, audit, begin, reports, runs, verify

JOBS = {  # how each is laid out, and its smaller size
    "create": (tables.create, 30_000),
    "update": (tables.update, 30_000),
    "move": (tables.move, 30_000),
    "move-files": (systems.move_files, 5_000),
    "delete": (tables.delete, 30_000),
    "ref": (tables.ref, 30_000),
    "checks": (tables.checks, 30_000),
    "sql-check": (tables.sql_check, 30_000),
    "sql-input": (tables.sql_input, 30_000),
    "one-match": (tables.one_match, 30_000),
    "operators": (tables.operators, 30_000),
    "row-operators": (tables.row_operators, 30_000),
    "one-match-bound": (tables.one_match_bound, 10_000),
    "near-match": (tables.near_match, 10_000),
    "irreversible": (tables.irreversible, 30_000),
    "rules": (tables.rules, 30_000),
    "count-all": (tables.count_all, 30_000),
    "operation-field": (tables.operation_field, 30_000),
    "unchanged": (tables.unchanged, 30_000),
    "postgres": (systems.postgres, 100_000),
    "postgres-typed": (systems.postgres_typed, 100_000),
    "postgres-update": (systems.postgres_update, 100_000),
    "sqlite": (systems.sqlite, 100_000),
    "postgres-about": (systems.postgres_about, 1_000),
    "sqlite-about": (systems.sqlite_about, 1_000),
    "http": (systems.http, 10_000),
    "more-letters": (documents.letters, 1_000),
    "more-pages": (documents.long_document, 500),
    "many-runs": (systems.many_runs, 1_000),
    "all-missing": (tables.all_missing, 30_000),
    "all-unpaid": (tables.all_unpaid, 30_000),
    "all-wrong": (tables.all_wrong, 30_000),
    "all-sound": (tables.all_sound, 30_000),
    "all-slipped": (tables.all_slipped, 30_000),
}
# These should not grow at all, so their second size is larger still, by this factor.
FLAT = {"postgres-about": 100, "sqlite-about": 100}
HEADER = ("Job", "Command", "Sizes", "Smaller", "Larger", "CPU grows", "Flags")

_NOISE = 1.3  # CPU time varies by this factor on a shared machine.
# A row held as Python objects takes more than this. DuckDB's hash tables take less, and are capped.
_HELD_BYTES = 600
_FEWEST_FLAGGED_MEGABYTES = 50
_READING_BYTES = 4096  # what a reading adds to the store, apart from its tables


def measure(job, folder):
    """The cost of each command."""
    costs = {"begin": begin(job, folder)}
    job.work()
    stored = _stored_bytes(folder)
    costs["verify"] = verify(job, folder)
    if job.unchanged:
        verify(job, folder)
        if (added := _stored_bytes(folder) - stored) > 2 * _READING_BYTES:
            raise FailedError(f"an unchanged table added {added:,} bytes to the store")
    if job.has_reports:
        costs |= reports(folder)
        if not job.planted:
            costs["audit"] = audit(folder)
    if job.lists_runs:
        costs["runs"] = runs(job, folder)
    return costs


def flags(small, large, sizes, is_flat=False):
    """What a person should look into, from the costs at two sizes."""
    added = large.megabytes - small.megabytes
    bytes_a_row = added * 2**20 / (sizes[1] - sizes[0])
    if is_flat and large.wall >= 2 * small.wall:
        yield "takes twice as long"
    if large.cpu / small.cpu > _NOISE * sizes[1] / sizes[0]:
        yield "worse than linear"
    if added > _FEWEST_FLAGGED_MEGABYTES and bytes_a_row > _HELD_BYTES:
        yield f"memory grows by {bytes_a_row:,.0f} bytes a row"


def _stored_bytes(folder):
    return sum(path.stat().st_size for path in (folder / "store" / "snapshots").rglob("*") if path.is_file())
