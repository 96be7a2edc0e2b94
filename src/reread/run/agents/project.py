"""The run that an agent's session means when nothing names one. The hook and the MCP server share it."""

import os
from collections.abc import Iterator, Mapping
from pathlib import Path

from reread.errors import RefusedError, StoreError
from reread.run.sealing.locations import folders_here
from reread.store import events as ev
from reread.store.journal import Journal
from reread.store.store import Store

_MOST_NAMED = 10


class ElsewhereError(RefusedError):
    """A folder's only unfinished runs are of another folder of its name."""


def unfinished_run(store: Store, folder: Path, environ: Mapping[str, str]) -> Journal | None:
    """The one that was begun, or has its contract, in this folder or above it.

    Refused if there are several, or if it has an agent of its own.
    """
    here = real(folder)
    named = [
        journal
        for journal in newest_first(store)
        if not journal.finished and _is_within(here, [journal.begun.working_folder, journal.seal.folder])
    ]
    found = [journal for journal in named if _is_within(here, folders_here(journal, store, environ))]
    if named and not found:
        raise ElsewhereError(
            f"{named[0].operation_id} is unfinished, but began in a folder of this name on another machine "
            "or disk. If it is this agent's, a person must start the agent with REREAD_OPERATION_ID set."
        )
    if len(found) > 1:
        names = ", ".join(each.operation_id for each in reversed(found[:_MOST_NAMED]))
        raise RefusedError(
            f"this project has {len(found)} unfinished runs ({names}). A person must close or abandon "
            "all but one, or start the agent with REREAD_OPERATION_ID set."
        )
    if found and _has_agent(store, found[0]):
        raise RefusedError(
            f"the agent of {found[0].operation_id} is still running, so a second one could do its work twice."
        )
    return found[0] if found else None


def newest_first(store: Store) -> Iterator[Journal]:
    for operation_id in reversed(store.log.operation_ids()):
        try:
            yield Journal(operation_id, store.log.events(operation_id))
        except StoreError:
            # One damaged run must not end the checks of every project. A store that went away must.
            store.clock.time()


def real(path: str | Path) -> Path:
    return Path(os.path.normcase(os.path.realpath(path)))


def _is_within(path: Path, folders: list[str]) -> bool:
    return any(path.is_relative_to(real(each)) for each in folders)


def _has_agent(store: Store, journal: Journal) -> bool:
    if journal.last(ev.AgentStarted) is None:
        return False  # trying the lock could keep a `run` that is just starting from taking it
    if (lock := store.locks.take(f"{journal.operation_id} agent")) is None:
        return True
    try:
        return (started := journal.open_agent) is not None and not lock.outlives(started.holder)
    finally:
        lock.release()
