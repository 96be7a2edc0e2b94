"""Times the real command as whole processes, and prints Markdown tables.

Exits 1 if a job's planted faults are not found exactly. A flag is for a person to read, and fails nothing.
"""

import argparse
import os
import platform
import sys
import tempfile
from contextlib import ExitStack, contextmanager
from importlib.metadata import version
from pathlib import Path

from benchmarks.speed import features, growth, hooks, peers
from benchmarks.speed.job import FailedError, SkippedError

GROUPS = {
    "peers": [name for name in peers.JOBS if name != "rows-10m"],
    "features": list(features.JOBS),
    "growth": list(growth.JOBS),
    "hooks": list(hooks.JOBS),
}


def arguments():
    known = [*GROUPS, *peers.JOBS, *features.JOBS, *growth.JOBS]
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add = parser.add_argument
    add("jobs", nargs="*", metavar="JOB", help=f"{', '.join(known)}. By default, all but rows-10m")
    add("--size", type=int, help="rows, files or runs, in place of each job's own (smaller) size")
    add("--times", type=int, default=10, help="how many times larger the second size is; 1 for no second")
    add("--repeats", type=int, default=3, help="turns beside each peer")
    add(
        "--keep", type=Path, metavar="FOLDER", help="work in FOLDER/JOB-SIZE, and leave it; see `store` there"
    )
    add("--peers-python", default=sys.executable, metavar="PYTHON", help="one that has the peers installed")
    options = parser.parse_args()
    if unknown := [name for name in options.jobs if name not in known]:
        parser.error(f"there is no job {unknown[0]}")
    if (options.size is not None and options.size < 20) or min(options.times, options.repeats) < 1:
        parser.error("--size must be at least 20, and --times and --repeats at least 1")
    options.jobs = [each for name in options.jobs or GROUPS for each in GROUPS.get(name, [name])]
    return options


@contextmanager
def laid_out(name, lay_out, size, keep):
    """The job and its folder, which is temporary unless it is to be kept under `keep`."""
    with ExitStack() as stack:
        if keep:
            folder = keep.absolute() / f"{name}-{size}"
            if folder.exists():
                raise FailedError(f"{folder} is already there")
            folder.mkdir(parents=True)
        else:
            folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="reread-speed-")))
        yield stack.enter_context(contextmanager(lay_out)(folder, size)), folder


def peer_rows(name, options):
    lay_out, size, others = peers.JOBS[name]
    size = options.size or size
    with laid_out(name, lay_out, size, options.keep) as (job, folder):
        for cells in peers.compare(job, folder, others, options.peers_python, options.repeats):
            yield name, f"{size:,}", *cells


def feature_rows(name, options):
    size, costs = options.size or features.SIZE, []
    for label, lay_out in ((f"{name}-plain", features.PLAIN), (name, features.JOBS[name])):
        with laid_out(label, lay_out, size, options.keep) as (job, folder):
            costs.append(features.measure(job, folder))
    (plain, _), (seconds, megabytes) = costs
    yield name, f"{size:,}", f"{seconds:.1f}", f"{megabytes:,.0f}", f"**{seconds / plain:.1f}**"


def growth_rows(name, options):
    lay_out, size = growth.JOBS[name]
    further = 1 if options.size or options.times == 1 else growth.FLAT.get(name, 1)
    size = options.size or size
    sizes, costs = sorted({size, size * options.times * further}), []
    for size in sizes:
        with laid_out(name, lay_out, size, options.keep) as (job, folder):
            costs.append(growth.measure(job, folder))
    for command, small in costs[0].items():
        cells = name, f"`{command}`", " and ".join(f"{size:,}" for size in sizes), small
        if len(sizes) > 1:
            large = costs[1][command]
            flags = growth.flags(small, large, sizes, name in growth.FLAT)
            cells += large, f"{large.cpu / small.cpu:.1f}×", "; ".join(flags)
        yield cells


def hook_rows(name, options):
    size = options.size or hooks.JOBS[name]
    with laid_out(name, hooks.lay_out, size, options.keep) as (root, folder):
        for hook, *cells in hooks.compare(root, folder, options.repeats):
            yield hook, f"{size:,}", *cells


def print_table(header, names, rows_of, options):
    """True if every job that could run gave the right answer."""

    def line(*cells):
        print("|", " | ".join([*map(str, cells), *[""] * (len(header) - len(cells))]), "|", flush=True)

    all_right = True
    if names:
        print()
        line(*header)
        print("|---" * len(header) + "|")
    for name in names:
        try:
            for cells in rows_of(name, options):
                line(*cells)
        except SkippedError as why:
            line(name, f"skipped: {why}")
        except FailedError as why:
            line(name, f"FAILED: {' '.join(str(why).split())}")
            all_right = False
    return all_right


def machine():
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    models = (line.partition(":")[2].strip() for line in lines if line.startswith("model name"))
    memory = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES") / 2**30
    return (
        f"{next(models, platform.machine())}, {os.cpu_count()} cores, {memory:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}, DuckDB {version('duckdb')}. Load at the start: "
        f"{os.getloadavg()[0]:.1f}."
    )


def main():
    options = arguments()
    print(machine(), "Each cost is wall seconds / CPU seconds / peak MB.", sep="\n")
    parts = {peers: peer_rows, features: feature_rows, growth: growth_rows, hooks: hook_rows}
    tables_right = [
        print_table(part.HEADER, [name for name in options.jobs if name in part.JOBS], rows_of, options)
        for part, rows_of in parts.items()
    ]
    return 0 if all(tables_right) else 1


if __name__ == "__main__":
    sys.exit(main())
