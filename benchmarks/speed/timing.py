"""One whole process, timed."""

import json
import os
import subprocess
import sys
from dataclasses import dataclass

# A process is charged with the peak memory of the one that started it, so a bare interpreter does that.
_STARTER = """
import resource, subprocess, sys, time
with open("stdout.txt", "wb") as out, open("stderr.txt", "wb") as err:
    start = time.monotonic()
    code = subprocess.call(sys.argv[1:], stdout=out, stderr=err)
    wall = time.monotonic() - start
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print([code, wall, used.ru_utime + used.ru_stime, used.ru_maxrss])
"""
_RSS_IN_MB = 2**20 if sys.platform == "darwin" else 2**10


class FailedError(Exception):
    """A command failed or gave a wrong answer, so its time means nothing."""


@dataclass(frozen=True)
class Cost:
    wall: float
    cpu: float
    megabytes: float

    def __str__(self):
        return f"{self.wall:.2f} / {self.cpu:.2f} / {self.megabytes:,.0f}"


def timed(argv, folder, codes=(0,)):
    """Its output is left in `stdout.txt`."""
    environ = {**os.environ, "REREAD_HOME": str(folder / "store")}
    environ.pop("PYTHONDONTWRITEBYTECODE", None)  # an installed package is compiled
    starter = [sys.executable, "-I", "-S", "-c", _STARTER, *argv]
    code, wall, cpu, peak = json.loads(subprocess.check_output(starter, cwd=folder, env=environ))
    if code not in codes:
        said = (folder / "stderr.txt").read_text(errors="replace").strip()
        raise FailedError(f"exit {code}: {said[-400:]}")
    return Cost(wall, cpu, peak / _RSS_IN_MB)


def median(costs):
    """The middle one by wall time."""
    return sorted(costs, key=lambda cost: cost.wall)[len(costs) // 2]
