"""What a contract's other features, and a bad day, cost as a multiple of plain equality on as many rows."""

from benchmarks.speed import tables
from benchmarks.speed.job import begin, verify

SIZE = 200_000
PLAIN = tables.create
JOBS = {
    "with-operators": tables.operators,
    "with-row-operators": tables.row_operators,
    "with-irreversible": tables.irreversible,
    "with-checks": tables.checks,
    "with-a-slipped-column": tables.all_slipped,
    "with-all-missing": tables.all_missing,
    "with-all-wrong": tables.all_wrong,
}
HEADER = ("Job", "Size", "CPU seconds of `begin` and `verify`", "Peak MB", "Multiple of plain equality")


def measure(job, folder):
    """The processor seconds of both commands together, and the peak megabytes of either."""
    first = begin(job, folder)
    job.work()
    second = verify(job, folder)
    return first.cpu + second.cpu, max(first.megabytes, second.megabytes)
