"""What a report is made from: a verdict with its evidence, and what a repair, gate or restore did."""

import datetime as dt
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from reread.contract.model import Contract
from reread.judge.case import Sealed
from reread.model.findings import Verdict
from reread.model.phrases import Message, Phrase, say
from reread.model.reading import Reading
from reread.model.tables import KeptFile
from reread.model.values.types import Record
from reread.runs.finding_samples import Sample, sampled
from reread.runs.older_runs import shown_verdict
from reread.store.events import Amended
from reread.store.journal import Journal

if TYPE_CHECKING:
    from reread.runs.delivery import Sent
    from reread.runs.plan import Step


@dataclass(eq=False, repr=False)
class Result:
    """A verdict that is fit to show, with the contract, the reading and the events behind it."""

    operation_id: str | None
    contract: Contract
    verdict: Verdict
    reading: Reading
    journal: Journal
    stored: bool = True
    sealed: Sealed | None = None  # for the inputs and the baseline, in the evidence

    def __post_init__(self) -> None:
        self.verdict = shown_verdict(self.verdict, self.sealed)

    @cached_property
    def samples(self) -> list[Sample]:
        return sampled(self.verdict.findings)

    @property
    def _tables_with_unexpected(self) -> set[str]:
        return {sample.finding.table or "" for sample in self.samples if sample.finding.unexpected}

    @property
    def damaged_workbooks(self) -> dict[str, KeptFile]:
        """The kept workbooks that hold something unexpected or can no longer be opened, by source."""
        baseline = self.sealed.baseline.sources if self.sealed and self.sealed.baseline else {}
        kept = {name: read.kept for name, read in baseline.items() if read.kept}
        tables = self._tables_with_unexpected if kept else set()
        damaged = {table.partition(".")[0] for table in tables}
        return {
            name: file for name, file in kept.items() if name in damaged or self.reading.sources[name].gap
        }

    def lost_only_access(self, source: str) -> bool:
        """Whether all that is unexpected in a source is who may use its file."""
        tables = self._tables_with_unexpected
        own = {table for table in tables if table.partition(".")[0] == source}
        return own == {f"{source}.access"} and not self.reading.sources[source].gap

    @property
    def amendments(self) -> list[Phrase]:
        amended = self.journal.all(Amended)
        return [say("the contract was amended: {reason}", reason=event.reason) for event in amended]


class Recovery(Struct):
    """What `repair` or `gate` did."""

    sent: "list[tuple[Step, Sent]]" = []
    withheld: "Sequence[Step]" = []
    unsent: "Sequence[Step]" = []  # They may be sent, but this was a dry run or their effect was given up.
    no_repair: list[str] = []  # effects that miss items and have no `repair`
    overreached: list[str] = []  # effects whose command sent more than its item
    dry_run: bool = False
    shut: Phrase | None = None  # why a gate had nothing to open for

    @property
    def ran(self) -> bool:
        """Whether anything may have reached a system."""
        return any(outcome.sent for _, outcome in self.sent)


class Restoration(Struct, frozen=True):
    """A file or folder that `restore` would put back."""

    source: str
    path: str
    sha256: str | None  # None where only its permissions and owner are to be put back
    modified: dt.datetime | None
    overwritten: bool  # rather than deleted
    record: Record  # as the baseline has it
    only_file: bool = False  # Its source had no other file.
    folders: Mapping[str, Record] = {}  # the source's folders at the baseline, by path
    followed: Mapping[str, str] = {}  # the links that the baseline read through
    is_workbook: bool = False  # It goes back whole, so the required work in it is undone too.


class Restored(Struct, frozen=True):
    """What became of one restoration."""

    file: Restoration
    done: bool
    replaced: str | None = None  # where the file that was in its place is kept
    why_failed: Message | None = None

    @property
    def failure(self) -> str | None:
        """The reason in English, as JSON has it."""
        return str(self.why_failed) if self.why_failed else None
