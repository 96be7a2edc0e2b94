"""A job: a contract, the work that an agent did on it, and the faults in that work."""

import json
import sys
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from benchmarks.speed.timing import FailedError, timed

_REREAD = [sys.executable, "-m", "reread"]


class SkippedError(Exception):
    """This machine lacks a program that the job needs."""


@dataclass
class Job:
    contract: dict
    work: Callable[[], object]
    planted: list[tuple[str, object]]  # each finding's kind, and its check or the first value of its key
    unchanged: bool = False  # a second `verify` must add no table to the store
    lists_runs: int = 0  # how many `reread runs` must list


def begin(job, folder):
    contract = {"reread": 1, "task": "Do the benchmark's work.", **job.contract}
    (folder / "contract.json").write_text(json.dumps(contract, indent=1))
    return timed([*_REREAD, "begin", "contract.json", "--operation-id", "op"], folder)


def verify(job, folder):
    cost = timed([*_REREAD, "verify", "op", "--json"], folder, codes=(0, 10, 11, 12))
    found = Counter((each["kind"], _subject(each)) for each in _printed(folder)["findings"])
    planted = Counter((kind, str(subject)) for kind, subject in job.planted)
    if found != planted:
        missed, extra = list(planted - found), list(found - planted)
        raise FailedError(f"planted and not found: {missed[:3]}; found and not planted: {extra[:3]}")
    return cost


def runs(job, folder):
    cost = timed([*_REREAD, "runs", "--json"], folder)
    if (listed := len(_printed(folder)["runs"])) != job.lists_runs:
        raise FailedError(f"{listed:,} of {job.lists_runs:,} runs were listed")
    return cost


def _printed(folder):
    return json.loads((folder / "stdout.txt").read_bytes())


def _subject(finding):
    return finding["check"] or str(next(iter((finding["key"] or {}).values()), None))
