"""The judge's entry: it takes the steps in order, and ranks what they find."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import filterfalse
from typing import TYPE_CHECKING

from reread.judge.all_items import items_of
from reread.judge.case import Case, Query, Sealed
from reread.judge.causes.slipped_column import may_be_off_by_a_row
from reread.judge.effects.deciding import decide
from reread.judge.effects.sightings import new_sightings, restore_removed_irreversibles
from reread.judge.item_findings import item_findings, items_relied_on
from reread.judge.items import EffectItems, Item
from reread.judge.lookups import mark_scope_edges, merge_answers
from reread.judge.matching.conditions import RegexTimeoutError
from reread.judge.prefiltered import Prefiltered
from reread.judge.probes import case_after_probes
from reread.judge.unclaimed.by_source import unclaimed_findings
from reread.judge.unclaimed.rules import Rules, tally_changes
from reread.judge.unclaimed.structure import is_never_seen, take_out_changed_columns
from reread.judge.warnings import verdict_warnings
from reread.judge.watched_table import WatchedTable
from reread.model.findings import (
    SOURCE,
    EffectResult,
    Finding,
    TableResult,
    Verdict,
    identified,
    rank,
    verdict_of,
)
from reread.model.history import History, Sightings
from reread.model.phrases import Phrase, say
from reread.model.reading import Reading
from reread.model.values.large_collections import chained, collect_compactly

if TYPE_CHECKING:
    from reread.judge.checks.examination import Examination

# The prefilter, which takes out of large tables what needs no judging. It changes no verdict.
Prefilter = Callable[[Case, dict[str, EffectItems]], Prefiltered | None]

# The judged case, and the items of each effect with their outcomes.
Details = tuple[Case | None, dict[str, EffectItems]]


class Judgement:
    """A verdict, and the details behind it that recovery and reports need."""

    def __init__(
        self,
        verdict: Verdict,
        sightings: Sightings | None = None,
        failed_queries: dict[str, Phrase] | None = None,
        loaded: Details | None = None,
        prefiltered: Prefiltered | None = None,
        load_details: Callable[[], Details] | None = None,
    ) -> None:
        self.verdict = verdict
        self.sightings = Sightings() if sightings is None else sightings  # What the history should gain.
        self.failed_queries = failed_queries or {}  # By the name of the check.
        # Of a large table, these lack what the prefilter set aside and the slices that were let go.
        self.loaded_case, self.loaded_effects = loaded or (None, {})
        self.prefiltered = prefiltered
        self._load_details = load_details

    @cached_property
    def details(self) -> Details:
        """Loaded on first use, since a case that was judged in slices must be judged again for these."""
        return self._load_details() if self._load_details else (self.loaded_case, self.loaded_effects)

    @property
    def case(self) -> Case | None:
        return self.details[0]

    @property
    def effects(self) -> dict[str, EffectItems]:
        return self.details[1]

    def items_to_act_on(self, effect: str) -> Iterator[Item]:
        """Every missing or unknown item, among some of the others. It never holds a large table's at once."""
        from reread.judge.open_items import items_in_order

        return items_in_order(self.loaded_effects[effect]) if effect in self.loaded_effects else iter(())

    def missing_items(self, effect: str) -> Iterator[Item]:
        return (item for item in self.items_to_act_on(effect) if item.outcome == "missing")

    @property
    def is_sliced(self) -> bool:
        return bool(self.prefiltered and self.prefiltered.slices)

    def items(self, effect: str) -> list[Item]:
        return self.effects[effect].all if effect in self.effects else []


def judge(
    sealed: Sealed, reading: Reading, history: History, query: Query, prefilter: Prefilter | None = None
) -> Judgement:
    """Hold one reading against the contract and the baseline.

    A regex that does not end leaves the whole run unknown, since the items were not all decided.
    """
    try:
        return _judge(case_after_probes(sealed, reading, history), query, prefilter)
    except RegexTimeoutError as error:
        why = say(
            "the regex {pattern} does not end on these records: simplify it with `reread amend`",
            pattern=error,
        )
        findings = identified([_unknown(None, why), *_reading_findings(Case(sealed, reading))])
        return Judgement(verdict_of(findings))


def prepare(case: Case) -> tuple[dict[str, EffectItems], dict[WatchedTable, Rules], list[Finding]]:
    """Work out all that must be known before records are compared.

    Returns each effect's items, each table's rules, and the findings about columns that came or went.
    """
    items_by_effect = items_of(case)
    for rule in (*case.contract.allow, *case.contract.forbid):
        case.tables_named(rule.table)  # This adds a table that only a rule names.
    rules = {table: Rules(case, table) for table in case.tables}
    findings = []
    for table in rules:
        effects = [items for items in items_by_effect.values() if items.table is table]
        findings += take_out_changed_columns(table, rules[table], effects)
    merge_answers(case)
    return items_by_effect, rules, findings


def _judge(case: Case, query: Query, prefilter: Prefilter | None) -> Judgement:
    # 1. Compare the tables.
    items_by_effect, rules, of_columns = prepare(case)
    if prefiltered := prefilter and prefilter(case, items_by_effect):
        from reread.judge.slices import apply_prefilter

        apply_prefilter(case, items_by_effect, prefiltered)
        if _needs_new_records(case, items_by_effect, prefiltered):
            return _judge(Case(case.sealed, case.reading, case.history), query, None)
    mark_scope_edges(case, items_by_effect)

    if case.reading.others:
        from reread.judge.others.other_runs import attach_claims

        if not attach_claims(case):
            return _judge(Case(case.sealed, case.reading, case.history), query, None)

    # 2. Match the items.
    decide(items_by_effect)
    about_others = _tell_whose_changes(case, items_by_effect)
    if prefiltered and _needs_neighbouring_rows(items_by_effect, prefiltered):
        return _judge(Case(case.sealed, case.reading, case.history), query, prefiltered.with_neighbours)

    # 3. Find what is unclaimed. That may still put an item in doubt, so the items' findings come after.
    restore_removed_irreversibles(case)
    unclaimed, changes = unclaimed_findings(case, items_by_effect, rules, of_columns)
    findings = _reading_findings(case)
    relied_on = items_relied_on(items_by_effect)
    for items in items_by_effect.values():
        findings += item_findings(items, relied_on, unclaimed)
    findings = identified([*findings, *unclaimed])

    # 4. Run the checks.
    exams = _run_checks(case, items_by_effect, query, prefiltered or Prefiltered())
    needs_all = any(exam.needs_unloaded_items for exam in exams.values())
    needs_all |= any(items.filtered.slipped for items in items_by_effect.values())  # No run took them in.
    if prefiltered and prefiltered.slices and needs_all:
        whole = replace(prefiltered, slices=())
        return _judge(Case(case.sealed, case.reading, case.history), query, lambda *_: whole)

    # 5. Rank.
    sightings = new_sightings(
        case, items_by_effect, ((table, change.pair) for table in changes for change in changes[table])
    )
    if any(table.spec.writer for table in changes):
        from reread.judge.others.writers import newly_unexcused

        sightings.unexcused = newly_unexcused(case, changes)
    standing, waived = _split_off_waived(
        case,
        chained(
            findings,
            *(items.filtered.findings for items in items_by_effect.values()),
            *(table.filtered.findings for table in rules),
            *(exam.findings for exam in exams.values()),
        ),
    )
    state, action = rank(standing, untouched=_is_untouched(case, items_by_effect, waived))
    if state == "unexpected":
        from reread.judge.causes.side_effects import with_side_effect_hints

        standing = with_side_effect_hints(case, standing)
    verdict = Verdict(
        state=state,
        next_action=action,
        findings=standing,
        effects={name: _effect_result(items) for name, items in items_by_effect.items()},
        checks={name: exam.result for name, exam in exams.items()},
        tables={table.name: _table_result(table) for table in rules if _ever_existed(table)},
        warnings=[*verdict_warnings(case, items_by_effect, sightings, waived), *about_others],
        waived=waived,
    )
    failed = {name: exam.query_failure for name, exam in exams.items() if exam.query_failure}
    again = None
    if prefiltered and prefiltered.slices:
        again = partial(_details_without_slices, case, query, prefiltered)
    return Judgement(verdict, sightings, failed, (case, items_by_effect), prefiltered, again)


def _tell_whose_changes(case: Case, items_by_effect: dict[str, EffectItems]) -> list[Phrase]:
    """Heed other runs, `writer` and `audit`. Returns warnings."""
    warnings: list[Phrase] = []
    if case.reading.others:
        from reread.judge.others.other_runs import (
            doubt_items_that_others_attempted,
            mark_duplicates_across_runs,
        )

        warnings += mark_duplicates_across_runs(items_by_effect)
        doubt_items_that_others_attempted(case, items_by_effect)
    if any(table.says_who_wrote for table in case.tables):
        from reread.judge.others.writers import mark_other_writers

        mark_other_writers(case, items_by_effect)
    return warnings


def _needs_new_records(case: Case, items_by_effect: dict[str, EffectItems], prefiltered: Prefiltered) -> bool:
    """Whether an `of_new` must know of records that the prefilter set aside."""
    parents = [case.table(name) for rule in case.contract.allow for name in rule.of_new.values()]
    creating = [items for items in items_by_effect.values() if items.table in parents and items.creates]
    return any(prefiltered.slices or items.filtered.confirmed for items in creating)


def _needs_neighbouring_rows(items_by_effect: dict[str, EffectItems], prefiltered: Prefiltered) -> bool:
    """Whether a column may be off by a row, which only the rows that the prefilter left out can show."""
    for name in prefiltered.neighbours_omitted:
        if may_be_off_by_a_row(items_by_effect[name]):
            return True
        items_by_effect[name].filtered.no_column_slipped = True
    return False


def _run_checks(
    case: Case, items_by_effect: dict[str, EffectItems], query: Query, prefiltered: Prefiltered
) -> "dict[str, Examination]":
    if not case.contract.checks:
        return {}
    from reread.judge.checks.run import run_check

    return {
        name: run_check(case, items_by_effect, check, query, prefiltered.checks.get(name, ()))
        for name, check in case.contract.checks.items()
    }


def _details_without_slices(case: Case, query: Query, prefiltered: Prefiltered) -> Details:
    whole = replace(prefiltered, slices=())
    return judge(case.sealed, case.reading, case.history, query, lambda *_: whole).details


def _split_off_waived(case: Case, findings: Sequence[Finding]) -> tuple[Sequence[Finding], list[Finding]]:
    """The findings that stand, and those that a person has waived."""
    waivers = case.history.waivers

    def is_waived(finding: Finding) -> bool:
        return finding.waivable and finding.id in waivers

    waived = list(filter(is_waived, findings)) if waivers else []
    if not waived:
        return findings, []
    return collect_compactly(filterfalse(is_waived, findings), case.sealed.limits), waived


def _reading_findings(case: Case) -> list[Finding]:
    """What is amiss with the reading itself.

    A source that was not read whole is unknown even if every item is confirmed, since the unread part
    may hold a duplicate or a forbidden change.
    """
    findings = [
        Finding(
            kind="tampered",
            layer=SOURCE,
            message=say("it differs from its sealed copy, which is what was judged"),
            key={"file": file},
            label=file,
        ).identify()
        for file in case.reading.tampered
    ]
    if case.sealed.baseline is None:
        findings.append(_unknown(None, say("there is no baseline, so other changes cannot be ruled out")))
    if case.history.awaits_approval:
        why = say(
            "the agent proposed this contract, and nobody has approved it: type `reread ok` in the agent's "
            "window, or run `reread approve {run}`",
            run=case.operation_id,
        )
        findings.append(_unknown(None, why))
    for name, read in case.reading.sources.items():
        if read.gap:
            gaps = [(name, read.gap)]
        else:
            gaps = [(table.name, table.now.gap) for table in case.sources[name].values() if table.now.gap]
        for place, gap in gaps:
            findings.append(
                _unknown(place, say("not read whole: {reason}", reason=gap.reason), gap.transient)
            )
        if read.unsettled:
            why = say("not settled: {reason}", reason=read.unsettled.reason)
            findings.append(_unknown(name, why, read.unsettled.transient))
        if read.whole and (failed := [answer.gap for answer in read.answers.values() if answer.gap]):
            why = say("{count} direct reads failed: {reason}", count=len(failed), reason=failed[0].reason)
            findings.append(_unknown(name, why, all(gap.transient for gap in failed)))
    return findings


def _unknown(table: str | None, why: Phrase, transient: bool = False) -> Finding:
    return Finding(kind="unknown", layer=SOURCE, message=why, table=table, transient=transient)


def _is_untouched(case: Case, items_by_effect: dict[str, EffectItems], waived: list[Finding]) -> bool:
    """Whether the whole task may be run again: nothing changed, and nothing was ever attempted.

    Any doubt gives False, since a second run would repeat whatever the first one did.
    """
    if case.history.acted or case.history.attempts or case.history.seen or waived:
        return False
    if any(_may_have_begun(items) for items in items_by_effect.values()):
        return False
    tables = (table for table in case.tables if not table.source.traits.conversation)
    return not any(table.filtered.changed or any(pair.changed for pair in table.pairs) for table in tables)


def _may_have_begun(items: EffectItems) -> bool:
    """Whether some of an effect may be done although its table shows no change."""
    table = items.table
    if is_never_seen(table) or items.filtered.touched:
        return True
    if items.creates and table.spec.scoped and not items.case.reading.sources[table.source.name].answers:
        return True  # It may have been written outside the scope.
    # A lagging listing still shows a record whose direct read shows it deleted.
    if items.effect.verb == "delete" and any(pair.claimed_by for item in items.all for pair in item.targets):
        return True
    return not table.source.traits.conversation and any(item.records for item in items.all)


def _effect_result(items: EffectItems) -> EffectResult:
    return EffectResult(
        verb=items.case.contract.effects[items.effect.name].verb,
        table=items.table.name,
        required=items.required,
        confirmed=sum(item.outcome == "confirmed" for item in items.all) + items.filtered.confirmed,
        irreversible=items.effect.irreversible,
    )


def _ever_existed(table: WatchedTable) -> bool:
    return table.now.shape.exists or (table.before is not None and table.before.shape.exists)


def _table_result(table: WatchedTable) -> TableResult:
    changed, allowed = tally_changes(table)
    return TableResult(
        role=table.role,
        before=table.before.count if table.before else None,
        now=table.now.count,
        changed=changed + table.filtered.changed,
        allowed=allowed + table.filtered.allowed,
    )
