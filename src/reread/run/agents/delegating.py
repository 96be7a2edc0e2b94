"""The agent's step alone, for a caller that does its own waiting and may ask twice."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path

from reread.errors import RefusedError, UsageError
from reread.run.agents.attending import Agent, attend, start
from reread.run.agents.evidence import Evidence
from reread.run.agents.running import require_retry
from reread.run.cancelling import require_not_cancelled
from reread.run.reading.reader import Reader
from reread.run.sealing.seals import barred_sources
from reread.run.session import Session
from reread.store import events as ev
from reread.store.locks import Lock


def run_command(session: Session, argv: Sequence[str], timeout: float | None) -> None:
    if not argv:
        raise UsageError("the agent's command is empty.")
    folder = Path(session.journal().seal.folder)
    attend(
        session, Agent(argv=argv, timeout=timeout, output=sys.stdout), folder, _admit(session, argv, folder)
    )


def run_function(session: Session, agent: Callable[[], object]) -> None:
    lock, cancelled = _admit(session, (), Path.cwd()), session.context.cancelled
    try:
        agent()
    except Exception as error:
        # Its message could hold what the contract keeps secret.
        Evidence(session, "run").note("error", f"the agent raised {type(error).__name__}")
        raise
    finally:
        try:
            stopped = cancelled is not None and cancelled.is_set()
            session.append(
                ev.AgentEnded(
                    at=session.now(), stopped="interrupted" if stopped else None, holder=lock.sign()
                )
            )
        finally:
            lock.release()


def _admit(session: Session, argv: Sequence[str], folder: Path) -> Lock:
    with session.locked():
        # Any event after the baseline may be the trace of work that was done elsewhere.
        if len(session.journal().events) > 1:
            require_retry(session)
        else:
            _require_same_systems(session)
        require_not_cancelled(session.context.cancelled)
        return start(session, argv, folder)


def _require_same_systems(session: Session) -> None:
    """Work on this worker's own copy would be missing where the run began, and be done again there."""
    seal = session.journal().seal
    reader = Reader(session.context, session.sealed(), Path(seal.folder))
    for name, gap in barred_sources(reader, seal, ()).items():
        if not gap.transient:
            raise RefusedError(f"the agent was not started, since {name} cannot be read here: {gap.reason}.")
