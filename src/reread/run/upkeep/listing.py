"""The runs in a store, and the one that a command means when it is given no id."""

from pathlib import Path

from reread.errors import UsageError
from reread.report.runs import Listed, Status
from reread.store import events as ev
from reread.store.journal import Journal
from reread.store.store import Store

_KINDS = (ev.Begun, ev.Amended, ev.Read, ev.Closed, ev.Audited, ev.Pruned)
_MOST_CANDIDATES = 10


def outlines(store: Store) -> list[Journal]:
    """Oldest first. Each holds at least the last event of the kinds that a listing needs."""
    return [Journal(name, events) for name, events in store.log.latest(_KINDS).items()]


def list_runs(store: Store) -> list[Listed]:
    """Newest first."""
    return [_listed(journal) for journal in reversed(outlines(store))]


def is_here(run: Listed, folder: Path) -> bool:
    return str(folder) in (run.working_folder, run.contract_folder)


def only_open_run(store: Store, folder: Path) -> str:
    runs = list_runs(store)
    opened = [run for run in runs if run.status == "open"]
    here = [run for run in opened if is_here(run, folder)]
    if len(here) == 1:
        return here[0].operation_id
    # After `close`, the run that is meant is far more often this folder's last than another folder's.
    candidates = here or [*(run for run in runs if is_here(run, folder)), *opened]
    if not candidates:
        raise UsageError(
            "no run is open: give the id of one from `reread runs`, or start with `reread begin`."
        )
    lead = f"this folder has {len(here)} open runs" if here else "this folder has no open run"
    lines = [
        f"  {run.operation_id}  {_standing(run)}  {run.contract or run.working_folder}"
        for run in candidates[:_MOST_CANDIDATES]
    ]
    if len(candidates) > _MOST_CANDIDATES:
        lines.append(f"  and {len(candidates) - _MOST_CANDIDATES:,} more, in `reread runs --all`")
    raise UsageError("\n".join([f"{lead}. Give the id of one of these:", *lines]))


def _standing(run: Listed) -> str:
    return (run.state or "begun") if run.status == "open" else run.status


def _listed(journal: Journal) -> Listed:
    begun, closed, read, audit = (
        journal.begun,
        journal.closed,
        journal.last(ev.Read),
        journal.last(ev.Audited),
    )
    accepted = closed is not None and closed.abandoned is None
    ended: Status = "watched" if begun.watch else "closed" if accepted else "abandoned"
    return Listed(
        operation_id=journal.operation_id,
        status="open" if closed is None else ended,
        state="complete" if accepted else read.state if read and not begun.watch else None,
        began_at=begun.at,
        read_at=read.at if read else None,
        closed_at=closed.at if closed else None,
        audit=audit.state if audit else None,
        pruned=journal.last(ev.Pruned) is not None,
        task=begun.task,
        contract=journal.seal.file,
        contract_folder=journal.seal.folder,
        working_folder=begun.working_folder,
    )
