"""Running an agent as a child, and stopping it with all that it started."""

import contextlib
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Literal

from reread import limits
from reread.processes import descendants

_POLL_SECONDS = 0.2
_GRACE_SECONDS = 5.0
_DRAIN_SECONDS = 3.0
_LONGEST_DRAIN_SECONDS = 60.0

# Is given each line, and whether that is all of it.
Listener = Callable[[bytes, bool], None]


@dataclass(frozen=True)
class Ended:
    exit_code: int | None = None
    stopped: Literal["timeout", "interrupted", "not_started"] | None = None
    why: str = ""


@dataclass(frozen=True, kw_only=True)
class Launch:
    argv: Sequence[str]
    folder: Path
    environ: Mapping[str, str]
    timeout: float | None = None
    inherit: tuple[int, ...] = ()
    # Those of standard output and standard error. None leaves the agent the terminal.
    listeners: tuple[Listener, Listener] | None = None
    no_input: bool = False
    cancelled: threading.Event | None = None


def launch(agent: Launch) -> Ended:
    pipe = subprocess.PIPE if agent.listeners else None
    grouped = agent.listeners is not None and sys.platform != "win32"
    try:
        process = subprocess.Popen(
            agent.argv,
            cwd=agent.folder,
            env=agent.environ,
            stdin=subprocess.DEVNULL if agent.no_input else None,
            stdout=pipe,
            stderr=pipe,
            pass_fds=agent.inherit,
            start_new_session=grouped,
        )
    except (OSError, ValueError) as error:
        return Ended(stopped="not_started", why=getattr(error, "strerror", None) or str(error))
    pumps = [
        _Pump(*each) for each in zip((process.stdout, process.stderr), agent.listeners or (), strict=False)
    ]
    ended = _wait(process, agent, grouped)
    try:
        _drain(pumps)
    except KeyboardInterrupt:
        return Ended(ended.exit_code, "interrupted")
    return ended


def _drain(pumps: list["_Pump"]) -> None:
    """What it left running may hold the pipes for ever, but what it wrote itself must all be heard."""
    began = time.monotonic()
    for pump in pumps:
        while not pump.done.wait(0.05):
            now = time.monotonic()
            if now - began > _LONGEST_DRAIN_SECONDS or (now - began > _DRAIN_SECONDS and not pump.busy):
                break


def _wait(process: subprocess.Popen[bytes], agent: Launch, grouped: bool) -> Ended:
    deadline = None if agent.timeout is None else time.monotonic() + agent.timeout
    while True:
        try:
            left = deadline and max(0.0, deadline - time.monotonic())
            return Ended(process.wait(_POLL_SECONDS if agent.cancelled else left))
        except subprocess.TimeoutExpired:
            late = not agent.cancelled or (deadline is not None and time.monotonic() >= deadline)
            if late or (agent.cancelled and agent.cancelled.is_set()):
                _stop(process, grouped)
                return Ended(stopped="timeout" if late else "interrupted")
        except KeyboardInterrupt as interrupt:
            # On its own terminal, Ctrl-C is the agent's to interpret.
            if grouped or interrupt.args:
                _stop(process, grouped)
                return Ended(stopped="interrupted")


def _stop(process: subprocess.Popen[bytes], grouped: bool) -> None:
    if sys.platform == "win32":
        subprocess.run(["taskkill", "/F", "/T", "/PID", str(process.pid)], capture_output=True, check=False)
        return
    family: set[int] = set()
    for sent in (signal.SIGTERM, signal.SIGKILL):
        # Before the signal: once a parent has ended, nothing shows whose its children were.
        roots = family | ({process.pid} if process.poll() is None else set())
        family |= {pid for root in roots for pid in descendants(root)}
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, sent) if grouped else process.send_signal(sent)
        for pid in family:
            with contextlib.suppress(ProcessLookupError, PermissionError):
                os.kill(pid, sent)
        with contextlib.suppress(subprocess.TimeoutExpired, KeyboardInterrupt):
            process.wait(_GRACE_SECONDS)


class _Pump:
    def __init__(self, stream: IO[bytes] | None, listener: Listener) -> None:
        self.done, self.busy = threading.Event(), False
        threading.Thread(target=self._run, args=(stream, listener), daemon=True).start()

    def _run(self, stream: IO[bytes], listener: Listener) -> None:
        try:
            with stream:
                while line := stream.readline(limits.AGENT_OUTPUT_BYTES + 1):
                    self.busy, rest = True, line
                    whole = len(line) <= limits.AGENT_OUTPUT_BYTES
                    while not whole and rest and not rest.endswith(b"\n"):
                        rest = stream.readline(limits.MIB)
                    listener(line, whole)
                    self.busy = False
        finally:
            self.done.set()
