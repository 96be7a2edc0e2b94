"""The reread that all commands share: settle, read, judge and record."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from reread.judge.items import Item
from reread.judge.verdict import Judgement, judge
from reread.model.errors import StoreError, UsageError
from reread.model.phrases import say
from reread.model.reading import OtherClaim, Reading
from reread.model.tables import Gap, Table
from reread.runs.context import JUDGING, WRITING
from reread.runs.large_tables import prefilter
from reread.runs.leftover_processes import doubt_from, still_running
from reread.runs.orphans import (
    SENDING,
    agent_may_be_alive,
    end_confirmed_attempts,
    end_dead_agent,
    end_orphans,
)
from reread.runs.reading.late_views import with_late_views
from reread.runs.reading.masks import query_for
from reread.runs.reading.reader import Reader
from reread.runs.result import Result
from reread.runs.sealing.addresses import barred_sources
from reread.runs.sealing.files import rule_edits, tampered
from reread.runs.settling import Settling, Window
from reread.runs.stored_run import StoredRun
from reread.store import events as ev
from reread.store.journal import Journal
from reread.store.snapshots import load_reading, save_reading
from reread.store.verdicts import save_sightings, save_verdict
from reread.system.telemetry import observed


@dataclass(eq=False, repr=False)
class Reread:
    """One recorded read and its judgement, with what a command needs to act on it."""

    judgement: Judgement
    result: Result
    reader: Reader
    # The events before anything was read. The claim of an attempt is counted from these.
    journal_before: Journal
    window: Window

    @property
    def state(self) -> str:
        return self.judgement.verdict.state


def reread(
    run: StoredRun,
    command: str,
    *,
    wait: bool,
    window: Window | None,
    doubts: Mapping[str, Gap],
    filtered: bool,
) -> Reread:
    """Read the systems again and record the verdict.

    `filtered` lets the prefilter skip the records that are plainly right. It starts over if the contract was
    amended meanwhile, or if the read has shown that a doubtful attempt is over.
    """
    while True:
        run.require_baseline()
        if command != "diff" and run.journal().begun.watch:
            raise UsageError(
                say(
                    "{run} was only watched, and has no contract. Use `reread draft {run}`.",
                    run=run.operation_id,
                )
            )
        end_dead_agent(run)
        sending = end_orphans(run)
        # This is asked before the read, since a process that ends during it may have written what it missed.
        busy = sending or doubt_from(run, still_running(run))
        rereading = _Rereading(run, command, window, wait=wait, filtered=filtered)
        with observed("verdict", operation_id=run.operation_id, command=command) as facts:
            rereading.settling.wait(may_wait=wait)
            latest = rereading.read({name: busy or doubts.get(name) for name in rereading.reader.sources})
            facts.update(latest.judgement.verdict.outline() if latest else {})
        if latest and not (sending and end_confirmed_attempts(run, latest.judgement, latest.result.journal)):
            return latest


def is_there(item: Item) -> bool:
    """Whether a reading shows that the item was written, rightly or not."""
    if item.outcome == "unknown":
        return bool(item.records) and not item.absent
    return item.outcome != "missing"


class _Rereading:
    """One pass, under the contract that is sealed as it starts."""

    def __init__(
        self, run: StoredRun, command: str, window: Window | None, *, wait: bool, filtered: bool
    ) -> None:
        self.run, self.command, self.wait, self.filtered = run, command, wait, filtered
        self.before = journal = run.journal()
        self.window = window or Window(len(journal.events), run.now())
        self.reader = reader = Reader(run.context, run.sealed(journal), Path(journal.seal.folder))
        reader.request = replace(reader.request, dialogue=lambda: _dialogue(run))
        runs_job_scripts = any(job.run for job in reader.sealed.contract.jobs.values())
        changed_files = tampered(reader, journal.seal) if runs_job_scripts else ()
        self.settling = Settling(reader, run.journal, run.append, self.window, changed_files)

    def read(self, doubts: Mapping[str, Gap | None], *, may_repeat: bool = True) -> Reread | None:
        """Returns None if the contract was amended meanwhile."""
        with self.run.using_snapshots() as lock:
            try:
                self.run.require_baseline()
                return self._read_and_record(doubts)
            except StoreError:
                if self.run.lock or not may_repeat or lock.held():
                    raise
        # A read that lost only the lock of the snapshots has decided nothing, and is made once more.
        return self.read(doubts, may_repeat=False)

    def _read_and_record(self, doubts: Mapping[str, Gap | None]) -> Reread | None:
        reader, seal = self.reader, self.before.seal
        if last := self.before.last(ev.Read):
            with suppress(StoreError):  # it only saves storing a large table twice
                reader.last_reading = load_reading(self.run.store.blobs, last.reading)
        changed_files = _check_files_in_background(reader, seal)
        runs_scripts = any(source.commands() for source in reader.sources.values())
        reading = reader.read(barred_sources(reader, seal, changed_files() if runs_scripts else ()))
        changed = changed_files()
        # An attempt that was made while this command waited or read must count.
        journal = self.run.journal()
        if journal.seal != seal:
            return None
        newly_left = [left for left in journal.left_running if left not in self.before.events]
        busy = SENDING if journal.open_attempts else doubt_from(self.run, newly_left)
        sources = {
            name: replace(
                read, unsettled=self.settling.unsettled(name, read.at, journal) or doubts[name] or busy
            )
            for name, read in reading.sources.items()
        }
        reading = Reading(sources=sources, tampered=changed, rule_edits=self._rule_edits(seal))
        return self._judge_and_record(reading, journal)

    def _rule_edits(self, seal: ev.Seal) -> tuple[tuple[str, str], ...]:
        """A watched folder may hold the contract, or the workspace's file."""
        if not any(spec.traits.holds_files for spec in self.reader.sealed.contract.sources.values()):
            return ()
        from reread.runs.workspaces.workspace import WORKSPACE_FILE

        files = filter(None, (seal.file, str(Path(seal.folder) / WORKSPACE_FILE)))
        return tuple(edit for file in files for edit in rule_edits(self.reader, Path(file)))

    def _judge_and_record(self, reading: Reading, journal: Journal) -> Reread:
        run, sealed, blobs = self.run, self.reader.sealed, self.run.store.blobs
        run.context.progress.busy(JUDGING)
        history = journal.history(blobs)
        reading = replace(reading, others=_claims_of_others(run, self.reader, journal, reading))
        narrow = prefilter if self.filtered else None
        judgement, stored = judge(sealed, reading, history, query_for(sealed), narrow), reading
        if sealed.views is not None and judgement.verdict.state == "unexpected":
            from reread.runs.workspaces.changed_files import late_views

            stored = replace(reading, late_views=late_views(self.reader, judgement.verdict))
            if stored.late_views:
                sealed, reading = with_late_views(sealed, stored)
                judgement = judge(sealed, reading, history, query_for(sealed), narrow)
        verdict = judgement.verdict
        run.context.progress.busy(WRITING)
        read = ev.Read(
            at=run.now(),
            command=self.command,
            reading=save_reading(blobs, stored),
            verdict=save_verdict(blobs, verdict),
            state=verdict.state,
            next_action=verdict.next_action,
            settled=not any(source.unsettled for source in reading.sources.values()),
            sightings=save_sightings(blobs, judgement.sightings) if judgement.sightings else None,
            waited=self.wait,
            found=_found_after_all(judgement, history.not_done),
        )
        run.append(read)
        journal = Journal(run.operation_id, [*journal.events, read])
        result = Result(run.operation_id, sealed.contract, verdict, reading, journal, sealed=sealed)
        return Reread(judgement, result, self.reader, self.before, self.window)


def _claims_of_others(
    run: StoredRun, reader: Reader, journal: Journal, reading: Reading, *, only_attempts: bool = False
) -> tuple[OtherClaim, ...]:
    store = run.store
    if store.relay:
        from reread.store.relay.client import other_claims

        return other_claims(str(store.relay), save_reading(store.blobs, reading))
    if not (candidates := store.log.at_work_since(journal.begun.at, but=journal.operation_id)):
        return ()
    from reread.runs.other_runs import claims_of_other_runs

    return claims_of_other_runs(reader, journal, reading, candidates, only_attempts=only_attempts)


def run_that_attempted(run: StoredRun, latest: Reread, source: str, work: str) -> str | None:
    """Another run that has attempted this work by now, if there is one."""
    result = latest.result
    claims = _claims_of_others(run, latest.reader, result.journal, result.reading, only_attempts=True)
    same = (it.run for it in claims if (it.change, it.table, it.record) == ("attempt", source, work))
    return next(same, None)


def _found_after_all(judgement: Judgement, not_done: set[str]) -> list[str]:
    """The items that a person declared not done, and that this reading shows. Their word then lapses."""
    if not not_done:
        return []
    items = (item for name in judgement.effects for item in judgement.items(name))
    return [item.id for item in items if is_there(item) and item.id in not_done]


def _check_files_in_background(reader: Reader, seal: ev.Seal) -> Callable[[], tuple[str, ...]]:
    """Start to look for changed sealed files. Returns a function that waits for their names.

    With large tables, hashing these files and the stored snapshots is much of a reread. Hashing does not
    hold Python's lock, so a second core does it while the sources are read.
    """
    last_read = [t for name in reader.sources for t in reader.last_read(name).values() if reader.is_large(t)]
    inputs = [table for table in reader.sealed.inputs.values() if reader.is_large(table)]
    if not (last_read or inputs):
        changed = tampered(reader, seal)
        return lambda: changed
    results: list[tuple[str, ...]] = []
    done = threading.Event()

    def work() -> None:
        try:
            _check_snapshots(last_read)
            with suppress(Exception):  # it is then done again, by the thread that can raise
                results.append(tampered(reader, seal))
        finally:
            done.set()
        _check_snapshots(inputs)

    def wait() -> tuple[str, ...]:
        done.wait()
        return results[0] if results else tampered(reader, seal)

    threading.Thread(target=work, daemon=True).start()
    return wait


def _check_snapshots(tables: Iterable[Table]) -> None:
    for table in tables:
        if table.file:
            with suppress(StoreError):  # whoever needs it will say so
                table.file.path()
                for read_hashes in table.file.kept_hashes.values():
                    deque(read_hashes(), maxlen=0)


def _dialogue(run: StoredRun) -> tuple[list[tuple[str, bool]], Gap | None]:
    """The agent's messages, whether each ended a turn, and why they may not be all that it said."""
    journal = run.journal()
    messages: list[tuple[str, bool]] = []
    for event in journal.all(ev.Replied):
        # A stream and a hook may both bring the same message.
        if messages and messages[-1][0] == event.text:
            messages[-1] = event.text, event.final or messages[-1][1]
        else:
            messages.append((event.text, event.final))
    return messages, _gap_in_dialogue(run, journal)


def _gap_in_dialogue(run: StoredRun, journal: Journal) -> Gap | None:
    """Each start of the agent must have been listened to. A note of what it said makes up for any."""
    missed = False
    started = heard = piped = False  # These three are about the latest start.
    for event in journal.events:
        if isinstance(event, ev.AgentStarted):
            missed |= piped or (started and not heard)
            started, heard, piped = True, False, False
        elif isinstance(event, ev.AgentEnded):
            heard |= event.stopped == "not_started"
            piped = False
        elif isinstance(event, ev.Listened):
            if event.by == "note":
                missed = piped = False
            heard = True
            missed |= event.lost
            piped |= event.by == "run"
    if not heard:
        return Gap(
            say(
                "the agent's messages were not captured. Use the hooks or `reread run --json`, or give them "
                "with `reread note --reply`"
            )
        )
    if missed or (piped and not agent_may_be_alive(run)):
        return Gap(
            say("some of the agent's messages were not captured. Give them with `reread note --reply`")
        )
    return None
