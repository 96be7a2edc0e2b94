"""Each safeguard, taken out. A simulation that passed without one would prove nothing about it."""

from unittest import mock

from proofs.machine import MemoryLocks
from reread.contract.model import SourceSpec
from reread.run.reading.collecting import Collector
from reread.run.session import Session
from reread.store import events as ev

BROKEN_PROMISES = ("false complete", "false absent", "second effect")


def _without_lock():
    return mock.patch.object(MemoryLocks, "held", return_value=False)


def _without_intent():
    """The attempt is recorded after the send."""
    append = Session.append

    def late(session, event, claim=None):
        if isinstance(event, ev.Attempted):
            session.held_back = event, claim
            return True
        if isinstance(event, ev.AttemptEnded) and (held := vars(session).pop("held_back", None)):
            append(session, *held)
        return append(session, event, claim)

    return mock.patch.object(Session, "append", late)


def _without_window():
    nothing = property(lambda _spec: 0.0, lambda _spec, _value: None)
    return mock.patch.object(SourceSpec, "settle", nothing, create=True)


def _without_whole_read():
    """A listing that failed or shifted midway counts as all there is."""
    collect = Collector.collect
    return mock.patch.object(Collector, "collect", lambda self, read: (collect(self, read)[0], None))


REMOVALS = {
    "lock": _without_lock,
    "intent": _without_intent,
    "window": _without_window,
    "whole-read": _without_whole_read,
}
