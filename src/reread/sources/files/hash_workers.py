"""Spreads the hashing of very many small files over the other cores. Threads would wait for each other."""

import marshal
import os
import subprocess
import sys
from collections.abc import Generator
from contextlib import ExitStack, suppress
from typing import Any

from reread.model.limits import Limits
from reread.sources.files import hash_worker
from reread.sources.files.reading import BIG_BYTES, HashedFile

_MOST_WORKERS = 4
_PATHS_AT_ONCE = 250


def hashed_by_workers(paths: list[str], limits: Limits) -> Generator[HashedFile | None, None, None]:
    """What the workers found of each file. None leaves it to the caller, as does a worker that fails."""
    count = min(len(paths) // limits.files_per_worker, os.cpu_count() or 1, _MOST_WORKERS)
    lists = [paths[start : start + _PATHS_AT_ONCE] for start in range(0, len(paths), _PATHS_AT_ONCE)]
    with ExitStack() as stack:
        workers = [_start(lists[number::count], stack) for number in range(count)]
        for number, asked in enumerate(lists):
            answers = _next_answers(workers[number % count]) or [None] * len(asked)
            yield from [answer and HashedFile(*answer) for answer in answers]


def _start(lists: list[list[str]], stack: ExitStack) -> "subprocess.Popen[bytes] | None":
    with suppress(OSError):
        worker = subprocess.Popen(
            [sys.executable, "-I", "-S", hash_worker.__file__, str(BIG_BYTES)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
        )
        stack.enter_context(worker)
        stack.callback(worker.kill)
        assert worker.stdin is not None
        with worker.stdin:
            worker.stdin.write(marshal.dumps(lists))
        return worker
    return None


def _next_answers(worker: "subprocess.Popen[bytes] | None") -> Any:
    if worker is None or worker.stdout is None:
        return None
    size = int.from_bytes(worker.stdout.read(8))
    reply = worker.stdout.read(size)
    return marshal.loads(reply) if size and len(reply) == size else None
