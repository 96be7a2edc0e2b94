"""What the judge answers with. It is all data: reports word it, and recovery acts on it."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from json.encoder import encode_basestring
from typing import Literal, TypeAlias

from msgspec import Struct

from reread.model.phrases import Message, Phrase, say, standing_for
from reread.model.traits import ROLES, Role, TableTraits
from reread.model.values.codec import encode
from reread.model.values.types import Formula, Record, Unreadable, Value, spell

Kind: TypeAlias = Literal[
    "missing", "unknown", "duplicate", "wrong", "deleted", "out_of_scope", "invariant", "tampered"
]
State: TypeAlias = Literal["complete", "partial", "unverified", "unexpected"]
Action: TypeAlias = Literal["close", "repair", "retry", "wait", "revert", "escalate"]

# The layers of verification. Each finding names the one that it comes from.
EXISTENCE, CONTENT, SOURCE, REQUIRED, UNEXPECTED, RECONCILIATION = range(1, 7)
EXIT_CODES: dict[State, int] = {"complete": 0, "partial": 10, "unverified": 11, "unexpected": 12}
REFUSED = 13


class FindingKind(Struct, frozen=True, kw_only=True):
    """What a kind of finding means. Its name is its word in the JSON and in the terminal."""

    state: State  # A run with such a finding is in this state, or in a worse one.
    heading: Phrase  # The record shows it in place of the name.
    meaning: str  # The manual's table of findings is generated from it.
    waivable: bool = False
    revertible: bool = True  # If it is not, a person must look, whatever the finding is about.

    @property
    def unexpected(self) -> bool:
        return self.state == "unexpected"


# The worst comes first, and reports list findings in this order. A new kind needs a row here, its name in
# `Kind`, and the code that finds it.
KINDS: dict[Kind, FindingKind] = {
    "tampered": FindingKind(
        state="unexpected",
        heading=say("Tampered"),
        meaning="The contract, an input file or a script differs from its sealed copy",
        revertible=False,
    ),
    "duplicate": FindingKind(
        state="unexpected",
        heading=say("Duplicate"),
        meaning="More records than `count`, a key newly repeated, or a `move` that left its original",
        waivable=True,
    ),
    "deleted": FindingKind(
        state="unexpected",
        heading=say("Deleted"),
        meaning="A deletion that nothing claims",
        waivable=True,
    ),
    "wrong": FindingKind(
        state="unexpected",
        heading=say("Wrong"),
        meaning="The item's record was written with other values than `with`, or without this operation's id",
        waivable=True,
    ),
    "out_of_scope": FindingKind(
        state="unexpected",
        heading=say("Out of scope"),
        meaning="Any other change that nothing claims, or that `forbid` names",
        waivable=True,
    ),
    "invariant": FindingKind(
        state="unexpected",
        heading=say("Invariant"),
        meaning="A check fails, and no item's own finding could explain it",
        waivable=True,
    ),
    "unknown": FindingKind(
        state="unverified",
        heading=say("Unknown"),
        meaning="A read was not whole or not settled, a job has not ended, a value cannot be read, or there "
        "is no baseline",
    ),
    "missing": FindingKind(
        state="partial",
        heading=say("Missing"),
        meaning="An item is confirmed absent or unfinished, or a check's offender is as it was at the "
        "baseline",
    ),
}
# A key to sort by: 0 is the worst.
PLACE_OF_KIND: dict[Kind, int] = {kind: place for place, kind in enumerate(KINDS)}


class Difference(Struct, omit_defaults=True):
    """One field of a record: what it holds now, what it held at the baseline, and what was required."""

    field: str
    found: Value
    before: Value = None
    expected: Value = None


class Finding(Struct, omit_defaults=True):
    """One thing that stands between a run and `complete`."""

    kind: Kind
    layer: int
    message: Phrase
    id: str = ""  # It changes with the facts, so a waiver covers no more than was seen.
    effect: str | None = None
    check: str | None = None
    table: str | None = None
    key: Record = {}  # An item's `match`, or else a record's key.
    label: str = ""  # The key as a person would say it.
    records: list[Record] = []  # The keys of the records involved.
    differences: list[Difference] = []
    change: Literal["create", "update", "delete", "move"] | None = None
    unfinished: bool = False  # The item is `missing`, but its record is there and must not be made again.
    irreversible: bool = False
    transient: bool = False  # It is `unknown`, and time can cure that.
    unread: bool = False  # The item is `unknown` only because its table was not read whole.
    scoped: bool = False  # The item is `missing` within its table's scope.
    # If it stands for many records, each one's own finding. They are not stored.
    parts: "Sequence[Finding]" = []

    @property
    def unexpected(self) -> bool:
        return KINDS[self.kind].state == "unexpected"

    @property
    def waivable(self) -> bool:
        return KINDS[self.kind].waivable

    def identify(self, facts: object = None) -> "Finding":
        """Give it its id. Stored waivers name ids, so what goes into one must never change."""
        found = [(difference.field, difference.found) for difference in self.differences]
        about = (self.kind, self.effect, self.check, self.table, self.key, self.records, found, facts)
        self.id = hashlib.sha256(encode(about)).hexdigest()[:10]
        return self


class EffectResult(Struct, kw_only=True):
    """How many of an effect's items were confirmed."""

    verb: str
    table: str
    required: int
    confirmed: int
    irreversible: bool


class CheckResult(Struct, kw_only=True):
    """How a check came out. It is `open` if only items that have their own findings keep it from passing."""

    result: Literal["passed", "failed", "open", "unknown"]
    examined: int


class TableResult(Struct, kw_only=True):
    """A table's records, counted against the baseline."""

    role: Role
    before: int | None  # It is None if there is no baseline.
    now: int
    changed: int
    allowed: int  # These changes were claimed by an `allow`.

    @property
    def traits(self) -> TableTraits:
        return ROLES[self.role]


class Verdict(Struct, kw_only=True):
    """The findings of one reading, the state that they add up to, and the tallies behind them."""

    state: State
    next_action: Action
    findings: Sequence[Finding]
    effects: dict[str, EffectResult]
    checks: dict[str, CheckResult]
    tables: dict[str, TableResult]
    warnings: list[Phrase]
    waived: list[Finding]

    def outline(self) -> dict[str, str | int]:
        """What may be told to those who may not see the records."""
        return {"state": self.state, "next_action": self.next_action, "findings": len(self.findings)}


def identified(findings: Iterable[Finding]) -> list[Finding]:
    """The findings, each with an id."""
    return [finding if finding.id else finding.identify() for finding in findings]


def rank(findings: Iterable[Finding], *, untouched: bool) -> tuple[State, Action]:
    """The one place where findings become a state and a next action.

    `untouched` says that nothing was done yet, so that the whole task may be tried again.
    """
    states: set[State] = set()
    needs_a_person: set[State] = set()
    for finding in findings:
        kind = KINDS[finding.kind]
        states.add(kind.state)
        if kind.state == "unexpected" and (finding.irreversible or not kind.revertible):
            needs_a_person.add("unexpected")
        elif kind.state == "unverified" and not finding.transient:
            needs_a_person.add("unverified")
    if "unexpected" in states:
        return "unexpected", "escalate" if "unexpected" in needs_a_person else "revert"
    if "unverified" in states:
        return "unverified", "escalate" if "unverified" in needs_a_person else "wait"
    if states:
        return "partial", "retry" if untouched else "repair"
    return "complete", "close"


def verdict_of(findings: Sequence[Finding]) -> Verdict:
    """A verdict that has findings and no tallies."""
    state, action = rank(findings, untouched=False)
    return Verdict(
        state=state,
        next_action=action,
        findings=findings,
        effects={},
        checks={},
        tables={},
        warnings=[],
        waived=[],
    )


def quoted(value: Value) -> Message:
    """A value inside a sentence: short, and with text told apart from numbers."""
    if value is None:
        return say("empty")
    if isinstance(value, Formula):
        text = value.text
    else:
        text = encode_basestring(value[:80]) if isinstance(value, str) else spell(value)
    # The start of a SHA-256 hash is enough to tell it from another.
    if len(text) >= 64:
        text = re.sub(r"\b([0-9a-f]{8})[0-9a-f]{56}\b", r"\1…", text)
    text = text if len(text) <= 80 else f"{text[:79]}…"
    if type(value) is Unreadable:
        return standing_for(say("(not readable: {reason})", reason=value.reason), text)
    return text


def label_of(key: Record) -> str:
    """The values of a key, without the words of its conditions."""

    text = "/".join(filter(None, map(_words_of, key.values())))
    return text if len(text) <= 120 else f"{text[:119]}…"


def _words_of(value: Value) -> str:
    return " ".join(map(_words_of, value.values())) if isinstance(value, dict) else spell(value)
