"""A stored run, opened: its journal, its sealed state, its lock, and the reread that all commands share."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path

from reread import limits
from reread.contract.parse import parse_contract
from reread.errors import RefusedError, StoreError, UsageError, suggest
from reread.judge.case import Sealed
from reread.judge.verdict import Judgement, judge
from reread.narrowing.narrow import narrow
from reread.reading import Reading
from reread.recovery.plan import is_there
from reread.report.result import Result
from reread.run.context import Context
from reread.run.reading.dialogue import dialogue
from reread.run.reading.meanwhile import meanwhile
from reread.run.reading.reader import Reader
from reread.run.reading.settling import Settling
from reread.run.recovery.orphans import SENDING, end_landed, end_orphans, lost_agent, require_no_agent
from reread.run.sealing.beginning import query_for, set_names
from reread.run.sealing.seals import moved, runs_tampered, tampered
from reread.store import events as ev
from reread.store.blobs import get
from reread.store.journal import Journal
from reread.store.locks import Lock
from reread.store.pausing import using_snapshots
from reread.store.snapshots import load_inputs, load_reading, save_reading
from reread.store.verdicts import save_sightings, save_verdict
from reread.tables import Gap

_LOCK_POLL_SECONDS = 0.05


@dataclass(frozen=True)
class Reread:
    judgement: Judgement
    result: Result
    reader: Reader
    began: Journal  # as it was before anything was read. An intent's claim comes from this

    @property
    def state(self) -> str:
        return self.judgement.verdict.state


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
        self._require_not_handed_over()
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

    def reread(self, command: str, *, wait: bool = True, window: int | None = None) -> Reread:
        """Settle, read, judge and record. `window` is the place in the log where it opened, if not now."""
        self._require_snapshots()
        if command != "diff" and self.journal().begun.watch:
            name = self.operation_id
            raise UsageError(f"{name} was only watched, and has no contract. Use `reread draft {name}`.")
        sending = self.end_orphans()
        journal = self.journal()
        start = len(journal.events) if window is None else window
        opened = self.now() if window is None else journal.events[window].at
        sealed, folder = self.sealed(journal), Path(journal.seal.folder)
        reader = Reader(self.context, sealed, folder)
        reader.request = replace(reader.request, dialogue=lambda: dialogue(self.journal(), self.has_agent))
        runs_jobs = any(job.run for job in sealed.contract.jobs.values())
        changed = tampered(reader, journal.seal) if runs_jobs else ()
        settling = Settling(reader, self.journal, self.append, opened, changed, start)
        settling.wait(patiently=wait)
        latest = self._kept(lambda: self._read(command, reader, settling, journal, sending, wait))
        if latest and sending and end_landed(self, latest.judgement, latest.result.journal):
            latest = None
        return latest or self.reread(command, wait=wait, window=window)

    def _kept(self, read: Callable[[], Reread | None], *, again: bool = True) -> Reread | None:
        """A read that lost only the lock of the snapshots has decided nothing, and is made once more."""
        with self.using_snapshots() as lock:
            try:
                self._require_snapshots()
                return read()
            except StoreError:
                if self.lock or not again or lock.held():
                    raise
        return self._kept(read, again=False)

    def _require_not_handed_over(self) -> None:
        """A verdict here would know nothing of what was sent from the other store."""
        if (closed := self.journal().closed) and closed.handed_over:
            raise RefusedError(f"{self.operation_id} was handed over to another store. Go on with it there.")

    def _require_snapshots(self) -> None:
        self._require_not_handed_over()
        if self.journal().last(ev.Pruned):
            name = self.operation_id
            raise UsageError(
                f"{name} is closed and its baseline was pruned. "
                f"Use `reread record {name}` or `reread audit "
                f"{name}`."
            )

    def _read(
        self,
        command: str,
        reader: Reader,
        settling: Settling,
        began: Journal,
        sending: Gap | None,
        wait: bool,
    ) -> Reread | None:
        """None if the contract was amended meanwhile."""
        if last := began.last(ev.Read):
            with suppress(StoreError):  # it only saves a copy
                reader.last = load_reading(self.store.blobs, last.reading)
        known = [table for name in reader.sources for table in reader.last_read(name).values()]
        sealed_files = meanwhile(known, lambda: tampered(reader, began.seal), reader.sealed.inputs.values())
        runs_scripts = any(source.commands() for source in reader.sources.values())
        reading = reader.read(barred_sources(reader, began.seal, sealed_files() if runs_scripts else ()))
        changed = sealed_files()
        # An attempt made while this command waited or read must count.
        journal = self.journal()
        if journal.seal != began.seal:
            return None
        busy = sending or (SENDING if journal.open_attempts else None)
        sources = {
            name: replace(read, unsettled=settling.unsettled(name, read.at, journal) or busy)
            for name, read in reading.sources.items()
        }
        return self._record(command, reader, Reading(sources=sources, tampered=changed), began, journal, wait)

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

    def _record(
        self, command: str, reader: Reader, reading: Reading, began: Journal, journal: Journal, waited: bool
    ) -> Reread:
        sealed, blobs = reader.sealed, self.store.blobs
        history = journal.history(blobs)
        judgement = judge(sealed, reading, history, query_for(sealed), narrow if self.narrows else None)
        verdict = judgement.verdict
        read = ev.Read(
            at=self.now(),
            command=command,
            reading=save_reading(blobs, reading),
            verdict=save_verdict(blobs, verdict),
            state=verdict.state,
            next_action=verdict.next_action,
            settled=not any(each.unsettled for each in reading.sources.values()),
            sightings=save_sightings(blobs, judgement.sightings) if judgement.sightings else None,
            waited=waited,
            found=_found(judgement, history.not_done),
        )
        self.append(read)
        journal = Journal(self.operation_id, [*journal.events, read])
        result = Result(self.operation_id, sealed.contract, verdict, reading, journal, sealed=sealed)
        return Reread(judgement, result, reader, began)

    def end_orphans(self) -> Gap | None:
        return end_orphans(self)


def _found(judgement: Judgement, not_done: set[str]) -> list[str]:
    """Once an item is seen, a person's word that it was not done no longer makes it missing."""
    items = (item for name in judgement.effects for item in judgement.items(name)) if not_done else ()
    return [item.id for item in items if is_there(item) and item.id in not_done]


def barred_sources(reader: Reader, seal: ev.Seal, changed: tuple[str, ...]) -> dict[str, Gap]:
    barred = {}
    for name, source in reader.sources.items():
        if changed and any(runs_tampered(argv, reader.request, changed) for argv in source.commands()):
            barred[name] = Gap("its script differs from its sealed copy, so it was not run")
        elif gap := moved(reader, seal, "sources", name):
            barred[name] = gap
    return barred
