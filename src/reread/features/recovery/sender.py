"""Sending an effect's missing items: record the intent, send, and reread."""

import math
import threading
from collections import Counter
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import replace
from functools import cached_property

from msgspec import structs

from reread.contract.model import Effect, InputName
from reread.features.recovery.plan import hold_on, listing
from reread.judge.items import Item
from reread.judge.others.other_runs import digest_of_work
from reread.model.errors import RefusedError, StoreError
from reread.model.phrases import say, with_data_changed
from reread.model.secrets.redaction import MASK, Redactor
from reread.model.values.types import Record, spell
from reread.runs.clocks import require_not_cancelled
from reread.runs.delivery import Delivery, Sent, holds_unknown
from reread.runs.leftover_processes import await_children, find_after_crash, mark_of
from reread.runs.orphans import CUT_OFF, name_attempt, record_end
from reread.runs.plan import Hold, Step
from reread.runs.reading.input_files import Unmasker, input_rows, is_hidden
from reread.runs.reading.reader import Reader
from reread.runs.reread import Reread, is_there, run_that_attempted
from reread.runs.result import Recovery
from reread.runs.sealing.files import is_as_sealed, tampered
from reread.runs.second_look import SecondLook
from reread.runs.session import Session
from reread.store import events as ev
from reread.store.locks import require_held
from reread.system.child_processes import MARK_VARIABLE, Children, in_session
from reread.system.processes import noting_starts

# A command that leaves no record this many times running will not do better with the next item.
_MOST_MISSES = 3


class Sender:
    """Sends the items of one command. The caller holds the run's lock."""

    def __init__(
        self, session: Session, command: str, approved: Collection[str], latest: Reread, look: SecondLook
    ) -> None:
        self.session, self.command, self.look = session, command, look
        self.latest = latest  # It is replaced after each send.
        self.recovery = Recovery()
        self.approved_effects = approved
        self.approved_items: set[str] | None = None  # if the approvals are not for all items of those effects
        self.barred: dict[str, Hold] = {}  # effects of which nothing more may be sent
        self.assumed_done: set[str] = set()  # effects that a dry run takes as done
        self._payloads = _Payloads(latest.reader, latest.result.journal.seal)
        self._earlier_attempts: Counter[str] = latest.journal_before.attempt_counts()
        self._tried: set[str] = set()
        self._sends_singly: set[str] = set()  # effects whose command was seen to make its own item alone

    def steps(self, effect: str) -> Sequence[Step]:
        """The effect's missing items that this command has not tried, those never attempted first."""
        judgement = self.latest.judgement
        if not any(judgement.missing_items(effect)):
            return []
        now = self.session.now()  # asked once, since a shared store answers it
        return listing(
            judgement,
            lambda: (
                Step(item, self.session.operation_id, self.hold(item, now))
                for item in self._untried(judgement.missing_items(effect))
            ),
        )

    def ready(self, effect: str) -> Sequence[Step]:
        """The steps that nothing holds back."""
        steps = self.steps(effect)
        return listing(self.latest.judgement, lambda: (step for step in steps if not step.hold))

    def _untried(self, items: Iterator[Item]) -> Iterator[Item]:
        attempted = []
        for item in items:
            # An id takes a hash to make, so none is made where it could not be known.
            item_id = item.id if self._tried or self._earlier_attempts else ""
            if item_id in self._tried:
                continue
            if count := self._earlier_attempts[item_id]:
                attempted.append((count, item))
            else:
                yield item
        yield from (item for _, item in sorted(attempted, key=lambda pair: pair[0]))

    def hold(self, item: Item, now: float | None = None) -> Hold | None:
        by_the_rules = hold_on(
            self.latest.judgement,
            item,
            self.session.now() if now is None else now,
            approved=self._is_approved(item),
            gated=self.command == "gate",
            assumed_done=self.assumed_done,
        )
        return by_the_rules or self.barred.get(item.effect.name)

    def send_effect(self, effect: Effect, delivery_of: Callable[[Record], Delivery]) -> bool:
        """Send what may be sent. Returns False if the effect was given up."""
        trusted, misses = False, 0
        while misses < _MOST_MISSES and (ready := self.ready(effect.name)):
            missing_before = {item.id for item in self.latest.judgement.missing_items(effect.name)}
            outcomes: dict[str, Sent] = {}
            failed = False
            # Until a command is seen to make its own item and no other, it may be sending the whole batch.
            for step in ready if trusted else ready[:1]:
                if failed or self.hold(step.item):
                    break
                outcomes[step.item.id] = outcome = self._send(step, delivery_of, len(missing_before))
                failed = bool(outcome.why_failed)
            self._reread_after(effect, outcomes, missing_before)
            if not self.review(effect):
                return False
            made = self._now_there(effect.name, missing_before)
            trusted = bool(made) and made <= outcomes.keys() and (trusted or not failed)
            misses = 0 if made else misses + 1
        return misses < _MOST_MISSES

    def review(self, effect: Effect) -> bool:
        """Hold the effect's last attempts against the reread. False if its command must not run again.

        One that made more items than it was given may have tried the rest, and would repeat those it made.
        This goes by the log, since the command that started it may have been killed.
        """
        events = self.latest.result.journal.unreviewed(effect.name)
        attempts = [event for event in events if isinstance(event, ev.Attempted)]
        if not attempts or not count_required(self.latest, effect.name):
            return True
        left = list(self._not_there(effect.name))
        successes = sum(isinstance(event, ev.AttemptEnded) and not event.failure for event in events)
        idempotent = attempts[0].command == "repair" and effect.repair and effect.repair.idempotent
        harmless = idempotent or (not effect.irreversible and successes == len(attempts))
        made_more_than_given = attempts[0].missing - len(left) > len(attempts)
        suspects = left if made_more_than_given and not harmless else []
        if suspects or not left or self.latest.state == "partial":
            self.session.append(ev.Reviewed(at=self.session.now(), effect=effect.name, suspects=suspects))
        if suspects:
            self.recovery.overreached.append(effect.name)
            self.barred[effect.name] = Hold("state", say("its command made items that it was not given"))
            self.latest = self.look.confirm(self.session.reread(self.command))
        return not suspects

    def give_way_to_other_runs(self, item: Item, intent: ev.Attempted) -> None:
        """Take back a recorded intent, and raise RefusedError, if another run has attempted the same.

        Each run records first and looks afterwards, so of two that race at least one sees the other.
        """
        source = item.table.source.name
        if intent.work and (run := run_that_attempted(self.session, self.latest, source, intent.work)):
            record_end(self.session, intent, sent=False, failure=None)
            raise RefusedError(
                say("{run} is sending {item} too, so it was not sent.", run=run, item=name_attempt(intent))
            )

    def _reread_after(self, effect: Effect, outcomes: dict[str, Sent], missing_before: set[str]) -> None:
        """A slow source gets time to show what was sent, and what a command may have sent besides."""
        self.latest = self.session.reread(self.command)
        absent = missing_before - self._now_there(effect.name, missing_before)
        on_its_way = any(
            item_id in absent and not outcome.why_failed for item_id, outcome in outcomes.items()
        )
        may_be_batch = (
            effect.name not in self._sends_singly
            and self._could_harm_by_sending_others(effect)
            and any(outcome.sent for outcome in outcomes.values())
            and not absent <= outcomes.keys()
        )
        if on_its_way or may_be_batch:
            self.latest = self.look.after_sending(self.latest, effect.table.source)
            if self._now_there(effect.name, missing_before) == outcomes.keys():
                self._sends_singly.add(effect.name)
        self.latest = self.look.confirm(self.latest)

    def _could_harm_by_sending_others(self, effect: Effect) -> bool:
        """A request holds one item, and an item that is idempotent for ever may come twice."""
        repair = effect.repair
        if self.command == "gate" or repair is None:
            return True
        return not (repair.http or (repair.idempotent == math.inf and not effect.irreversible))

    def _is_approved(self, item: Item) -> bool:
        if item.effect.name not in self.approved_effects:
            return False
        return self.approved_items is None or item.id in self.approved_items

    def _not_there(self, effect: str) -> Iterator[str]:
        return (item.id for item in self.latest.judgement.items_to_act_on(effect) if not is_there(item))

    def _now_there(self, effect: str, item_ids: set[str]) -> set[str]:
        """The confirmed items of a large table are only counted, so one that is not listed is there."""
        if effect not in self.latest.judgement.loaded_effects:  # nothing could be judged
            return set()
        return item_ids.difference(self._not_there(effect))

    def _send(self, step: Step, delivery_of: Callable[[Record], Delivery], count_missing: int) -> Sent:
        session, item, item_id = self.session, step.item, step.item.id
        require_not_cancelled(session.context.cancelled)
        self._tried.add(item_id)
        payload, secrets = self._payloads.with_secrets(step)
        if holds_unknown([payload["match"], payload["with"]]):
            outcome = Sent(False, say("a value that it needs is kept only as a hash, or cannot be read"))
            self.recovery.sent.append((step, outcome))
            return outcome
        assert session.lock is not None
        of_item, of_run = Redactor(secrets), self.latest.reader.redactor
        delivery = replace(
            delivery_of(payload),
            lock_descriptors=session.lock.descriptors,
            redact=lambda text: of_item.text(of_run.text(text)),
        )
        intent = ev.Attempted(
            at=session.now(),
            command=self.command,
            effect=item.effect.name,
            item=item_id,
            label=item.label,
            timeout=delivery.timeout,
            approved=self._is_approved(item),
            missing=count_missing,
            holder=session.lock.sign(),
            work=digest_of_work(item),
        )
        # Only one command can make an item's next attempt, even if the lock has failed them both. One that
        # slept through another's attempt counted the attempts before it, and loses.
        if not session.append(intent, claim=f"{item_id}/{self._earlier_attempts[item_id]}"):
            raise RefusedError(
                say("another command is sending {item}. This one has stopped.", item=name_attempt(intent))
            )
        self.give_way_to_other_runs(item, intent)
        session.context.progress.tell(say("sending {item}", item=name_attempt(intent)))
        outcome = _deliver(session, intent, delivery, mark_of(self.latest.journal_before, intent))
        self.recovery.sent.append((step, outcome))
        return outcome


def count_required(latest: Reread, effect: str) -> int:
    """How many items an effect has, including the confirmed ones that a large table only counts."""
    tally = latest.judgement.verdict.effects.get(effect)
    return tally.required if tally else 0


def _deliver(session: Session, intent: ev.Attempted, delivery: Delivery, mark: str) -> Sent:
    """Send, wait for what the command left running, and record the attempt's end.

    In a shared store only this machine can tell that the attempt is over, so it says so even on an error.
    """
    outcome = Sent(False, say("was not started, since its worker lost its lock or was paused"))
    marked = replace(delivery.request, environ={**delivery.request.environ, MARK_VARIABLE: mark})
    # A send that was cut off would be in doubt, so a cancellation waits for it.
    marked = replace(marked, cancelled=threading.Event())
    children = Children(mark=mark, place=session.context.processes.place())
    try:
        if intent.holder:
            _require_in_time(session, intent)
        outcome = Sent(why_failed=CUT_OFF)
        with noting_starts() as programs:
            outcome = session.context.send(replace(delivery, request=marked))
        if outcome.why_failed:
            outcome = replace(outcome, why_failed=with_data_changed(outcome.why_failed, delivery.redact))
        for program in programs:
            if not await_children(session, in_session(children, program), effect=intent.effect):
                outcome = replace(outcome, why_failed=outcome.why_failed or say("left a process running"))
    except BaseException:
        if intent.holder:
            find_after_crash(session, children, intent.effect)
            record_end(session, intent, sent=outcome.sent, failure=outcome.failure)
        raise
    record_end(session, intent, sent=outcome.sent, failure=outcome.failure)
    return outcome


def _require_in_time(session: Session, intent: ev.Attempted) -> None:
    """Other workers count on a send starting soon after its intent, or not at all."""
    late = session.now() > intent.at + session.context.limits.send_start_seconds
    require_held(session.lock)
    if late:
        raise StoreError(
            say(
                "this command was held up before it could send {item}, and what it read is no longer fresh. "
                "It has stopped. Run it again.",
                item=name_attempt(intent),
            )
        )


class _Payloads:
    """The store has only hashes of an input's secrets, so a repair takes them from the input's own file."""

    def __init__(self, reader: Reader, seal: ev.Seal) -> None:
        self._reader, self._seal = reader, seal
        self._rows: dict[str, list[Record]] = {}

    def with_secrets(self, step: Step) -> tuple[Record, list[str]]:
        """What a repair is given, and the secrets in it, which nothing may store or show."""
        item, rows_from = step.item, step.item.effect.each
        row, secrets = item.bindings.row or {}, list[str]()
        # A run that began before markers has `[redacted]` where its input held a credential.
        if is_hidden(row) or MASK in spell(row):
            row = self._unmasker.record(row, secrets.append)
            if (
                isinstance(rows_from, InputName)
                and not self._reader.sealed.contract.inputs[rows_from.name].sql
            ):
                row = self._rows_of(rows_from.name)[item.number]
            item = structs.replace(item, bindings=structs.replace(item.bindings, row=row))
        payload = Step(item, step.operation_id, step.hold).payload(masked=False)
        # What is still hidden is left out, so that no script takes a hash for the value.
        if isinstance(given := payload["row"], dict):
            payload["row"] = {name: value for name, value in given.items() if not is_hidden(value)}
        return payload | {"dedup_key": step.dedup_key}, secrets

    @cached_property
    def _unmasker(self) -> Unmasker:
        return Unmasker(self._reader.sealed, self._reader.request, self._reader.redactor.masker)

    def _rows_of(self, name: str) -> list[Record]:
        if name not in self._rows:
            contract = self._reader.sealed.contract
            self._require_sealed(contract.inputs[name].path)
            rows = list(input_rows(contract, name, self._reader.request))
            self._require_sealed(contract.inputs[name].path)  # it may have changed while it was read
            self._rows[name] = rows
        return self._rows[name]

    def _require_sealed(self, path: str | None) -> None:
        if changed := tampered(self._reader, self._seal):
            raise RefusedError(
                say("{file} was changed during the repair, which has stopped.", file=changed[0])
            )
        if path and not is_as_sealed(self._reader, self._seal, self._reader.request.path(path)):
            raise RefusedError(
                say(
                    "the repair needs the secrets in {file}, and the sealed file is not at that path here. "
                    "Repair where the run began.",
                    file=path,
                )
            )
