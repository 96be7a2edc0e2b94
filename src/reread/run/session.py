"""A stored run, opened: its journal, its sealed state, its locks, and the way to reread it."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from reread import limits
from reread.contract.parse import parse_contract
from reread.errors import RefusedError, UsageError, suggest
from reread.judge.case import Sealed
from reread.judge.verdict import Judgement, judge
from reread.run.context import Context
from reread.run.reading.rereading import Reread, reread
from reread.run.recovery.orphans import lost_agent, require_no_agent
from reread.run.sealing.beginning import query_for, set_names
from reread.store import events as ev
from reread.store.blobs import get
from reread.store.journal import Journal
from reread.store.locks import Lock
from reread.store.pausing import using_snapshots
from reread.store.snapshots import load_inputs, load_reading

_LOCK_POLL_SECONDS = 0.05


class Session:
    def __init__(self, context: Context, operation_id: str) -> None:
        self.context, self.operation_id, self.store = context, operation_id, context.store
        self._events: list[ev.AnyEvent] = []
        self._sealed: tuple[ev.Seal, Sealed] | None = None
        self.lock: Lock | None = None
        self.agent_lock_name = f"{operation_id} agent"
        self._snapshots: Lock | None = None
        self.narrows = True  # False for a command that needs every item and change, not only the verdict
        if not self.journal().events:
            hint = suggest(operation_id, reversed(self.store.log.operation_ids()))
            raise UsageError(f"there is no run {operation_id!r} in {self.store.name}. {hint}")

    def journal(self) -> Journal:
        """The run's events as of now."""
        known = self._events
        self._events = known + self.store.log.events(self.operation_id, len(known))
        return Journal(self.operation_id, self._events)

    def append(self, event: ev.AnyEvent, claim: str | None = None) -> bool:
        """What is decided under a lock is not written once that is lost."""
        return self.store.log.append(self.operation_id, event, claim, self.lock or self._snapshots)

    def now(self) -> float:
        return self.context.clock.time()

    def sealed(self, journal: Journal | None = None) -> Sealed:
        journal = journal or self.journal()
        seal, blobs = journal.seal, self.store.blobs
        if self._sealed is None or self._sealed[0] != seal:
            text = get(blobs, seal.contract).decode("utf-8", "surrogatepass")
            begun = journal.begun
            sealed = Sealed(
                contract=parse_contract(
                    text, file=seal.file or "contract", set_names=set_names(begun.values)
                ),
                values=begun.values,
                salt=bytes.fromhex(begun.salt),
                inputs=load_inputs(blobs, seal.inputs),
                baseline=load_reading(blobs, seal.baseline),
            )
            self._sealed = seal, sealed
        return self._sealed[1]

    def require_open(self, what: str) -> None:
        self.require_not_handed_over()
        if closed := self.journal().closed:
            how = "abandoned" if closed.abandoned else "closed"
            raise RefusedError(f"{self.operation_id} was {how}, and accepts no {what}.")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Hold the run's lock, so that no other command sends anything between a reread and its use."""
        waited = 0.0
        while (lock := self.store.locks.take(self.operation_id)) is None:
            if waited >= limits.LOCK_SECONDS:
                raise RefusedError(
                    "another command, or a program that one started, is still working on "
                    f"{self.operation_id}. "
                    "Nothing was sent. Try again when it has ended."
                )
            if not waited:
                self.context.progress.waiting(f"another command on {self.operation_id}", limits.LOCK_SECONDS)
            self.context.clock.sleep(_LOCK_POLL_SECONDS)
            waited += _LOCK_POLL_SECONDS
        self.lock = lock
        try:
            yield
        finally:
            self.lock = None
            lock.release()

    @contextmanager
    def using_snapshots(self) -> Iterator[Lock]:
        """Nothing is pruned meanwhile, or else no event is written."""
        outer = self._snapshots
        with using_snapshots(self.store.locks, self.context.clock.sleep, self.lock) as self._snapshots:
            try:
                yield self._snapshots
            finally:
                self._snapshots = outer

    def take_agent_lock(self, what: str) -> Lock:
        """The lock that `run` holds for as long as its agent lives."""
        lock = self.store.locks.take(self.agent_lock_name)
        if lock is None:
            raise RefusedError(
                f"the agent of {self.operation_id} is still running, so {what} could do its work twice."
            )
        try:
            require_no_agent(self, lock, what)
        except BaseException:
            lock.release()
            raise
        return lock

    def has_agent(self) -> bool:
        if (lock := self.store.locks.take(self.agent_lock_name)) is None:
            return True
        try:
            return lost_agent(self.journal(), lock) is not None
        finally:
            lock.release()

    def note_jobs(self, jobs: Mapping[str, str] | list[tuple[str, str]]) -> None:
        pairs = list(jobs.items()) if isinstance(jobs, Mapping) else jobs
        known = self.sealed().contract.jobs
        for name, job_id in pairs:
            if name not in known:
                raise UsageError(f"the contract has no job {name!r}. {suggest(name, known)}")
            if not job_id.strip() or not job_id.isprintable() or len(job_id) > 500:
                raise UsageError(f"{job_id[:80]!r} cannot be the id of a job.")
        for name, job_id in pairs:
            if job_id not in (self.journal().job_ids(name) or ()):
                self.append(ev.JobNoted(at=self.now(), job=name, id=job_id))

    def require_not_handed_over(self) -> None:
        """A verdict here would know nothing of what was sent from the other store."""
        if (closed := self.journal().closed) and closed.handed_over:
            raise RefusedError(f"{self.operation_id} was handed over to another store. Go on with it there.")

    def reread(self, command: str, *, wait: bool = True, window: int | None = None) -> Reread:
        """Settle, read, judge and record. `window` is the place in the log where it opened, if not now."""
        return reread(self, command, wait, window)

    def verify(self, *, wait: bool) -> Reread:
        """A reread that goes on with a window that an earlier `verify` left open."""
        journal = self.journal()
        window, now = journal.open_window, self.now()
        if not any(spec.settle for spec in self.sealed(journal).contract.sources.values()):
            window = None
        # A time in the future is of a clock since set back, and says nothing of how long ago that was.
        elif window is None or any(event.at > now for event in journal.events[window:]):
            self.append(ev.WindowOpened(at=now))
            window = self.journal().open_window
        return self.reread("verify", wait=wait, window=window)

    def judge_again(self, read: ev.Read) -> Judgement:
        """A stored reading, judged offline with the history that it had."""
        events = self.journal().events
        journal = Journal(self.operation_id, events[: events.index(read)])
        sealed, blobs = self.sealed(journal), self.store.blobs
        return judge(sealed, load_reading(blobs, read.reading), journal.history(blobs), query_for(sealed))
