"""Waiving a finding, and closing or abandoning a run."""

from dataclasses import replace

from reread.model.errors import UsageError, suggest
from reread.model.findings import Finding
from reread.model.phrases import say
from reread.model.values.large_collections import chained
from reread.runs.reading.masks import redactor_for
from reread.runs.result import Result
from reread.runs.session import Session
from reread.store import events as ev
from reread.store.verdicts import load_verdict

_LONGEST_TEXT = 10_000


def waive_finding(session: Session, finding_id: str, reason: str) -> Finding:
    """Accept an unexpected finding of the last verdict, and return it."""
    session.require_person("waive")
    reason = stored_reason(session, reason)
    with session.locked():
        session.require_open(say("waiver"))
        finding = waivable_finding(session, finding_id)
        session.append(ev.Waived(at=session.now(), finding=finding_id, reason=reason))
    return finding


def waivable_finding(session: Session, finding_id: str) -> Finding:
    finding = _last_seen(session, finding_id)
    if not finding.waivable:
        raise UsageError(
            say(
                "{id} is {kind}, and a missing, unknown or tampered finding cannot be waived.",
                id=finding_id,
                kind=finding.kind,
            )
        )
    return finding


def last_read(session: Session) -> ev.Read:
    # The reread of a note shows no verdict, and does not wait for one.
    reads = [read for read in session.journal().all(ev.Read) if read.command != "note"]
    if not reads:
        raise UsageError(
            say("{run} has no findings yet. Run `reread verify {run}`.", run=session.operation_id)
        )
    return reads[-1]


def _last_seen(session: Session, finding_id: str) -> Finding:
    verdict = load_verdict(session.store.blobs, last_read(session).verdict)
    findings = chained(verdict.findings, verdict.waived)
    for finding in findings:
        if finding.id == finding_id:
            return finding
    hint = suggest(finding_id, (finding.id for finding in findings if finding.waivable))
    raise UsageError(say("the last verdict has no finding {id}. {hint}", id=repr(finding_id), hint=hint))


def close_run(session: Session, reason_to_abandon: str | None = None) -> Result:
    """Reread, and close the run if it is complete. With a reason, a person ends it whatever its state."""
    if reason_to_abandon is not None:
        session.require_person("--abandon")
        reason_to_abandon = stored_reason(session, reason_to_abandon)
    with session.locked():
        # Abandoning accepts nothing, so it has no window to wait for.
        latest = session.reread("close", wait=reason_to_abandon is None)
        is_complete = latest.state == "complete"
        if session.journal().closed is None and (is_complete or reason_to_abandon is not None):
            session.append(ev.Closed(at=session.now(), abandoned=None if is_complete else reason_to_abandon))
    return replace(latest.result, journal=session.journal())


def stored_reason(session: Session, reason: str) -> str:
    if not reason.strip():
        raise UsageError(say("the reason is empty."))
    return stored_text(session, reason)


def stored_text(session: Session, text: str) -> str:
    """A person's words as the log keeps them: without secrets, and not endless."""
    redactor = redactor_for(session.sealed(), session.context.variables, session.context.credentials.values())
    return redactor.text(text)[:_LONGEST_TEXT]
