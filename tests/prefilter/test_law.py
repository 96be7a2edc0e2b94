"""The prefilter's law, on random tasks: it sets aside only what the judge would certainly pass.

Each task is tried both ways. The judge finds nothing in exactly what was set aside, and the verdict and the
plan are the same as without the prefilter. Set PREFILTER_SEEDS for a longer search.
"""

import json
import os
import re
from collections import Counter

import pytest
from msgspec.structs import replace
from support.irreversible_tasks import IrreversibleTangle, IrreversibleTask
from support.operator_tasks import OperatorTask
from support.prefiltering import FILTERED, NEVER, OPERATION_ID, begin_large
from support.random_tasks import RandomTask
from support.tangled_tasks import FolderTask, TangledTask
from support.typed_tasks import TypedTangle, TypedTask

import reread
from reread.features.recovery.plan import make_plan
from reread.judge import slices
from reread.judge.prefiltered import Prefiltered, Slice
from reread.judge.verdict import judge
from reread.sources.registry import BUILT_IN

pytestmark = pytest.mark.no_cover  # Tracing would make these long runs three times as slow.

SEEDS = int(os.environ.get("PREFILTER_SEEDS", "40"))
VERBS = {"create", "write", "delete", "move"}


@pytest.mark.parametrize(
    ("task_type", "seeds", "must_occur"),
    [
        (RandomTask, SEEDS, {*VERBS - {"move"}, "update", "count: all", "slices"}),
        (TangledTask, SEEDS, {*VERBS, "update", "count: all", "slices", "ref"}),
        (OperatorTask, SEEDS // 3, {"create", "update", "checks"}),
        (TypedTask, SEEDS // 2, {"create", "update", "delete"}),
        (TypedTangle, SEEDS // 8, {"create"}),
        (IrreversibleTask, SEEDS // 4, {"irreversible", "create", "slices"}),
        (IrreversibleTangle, SEEDS // 8, {"irreversible"}),
        (FolderTask, SEEDS // 4, VERBS - {"write"}),
    ],
)
def test_only_what_the_judge_would_pass_is_set_aside(
    task_type, seeds, must_occur, tmp_path_factory, monkeypatch
):
    monkeypatch.setitem(BUILT_IN, "pickle", "support.typed_tasks:Pickle")
    occurred = Counter()
    for seed in range(seeds):
        try:
            occurred.update(try_task(task_type(seed, tmp_path_factory.mktemp("task"))))
        except Exception as error:
            error.add_note(f"{task_type.__name__}, seed {seed}")
            raise
    assert must_occur <= occurred.keys(), "too little was set aside to show anything"


def try_task(task):
    """Check the law on one task. Yields the sorts of thing that were set aside."""
    pick = task.pick
    limits = replace(
        FILTERED,
        prefilter_records=task.large_from,
        tidy_bytes=pick.choice([0, 0, NEVER]),
        crowd=pick.choice([1, 1000]),
    )
    sliced = pick.random() < 0.5
    limits = replace(limits, held_records=1, slice_records=1) if sliced else replace(limits, prehashed_rows=0)
    # A slip that spans slices of one row each is not seen as one. test_slices.py has longer slices.
    limits = replace(limits, shifted_items=100) if sliced else limits

    task.save_tables()
    _, usual_warnings = begin(task, "unfiltered", replace(limits, prefilter_records=NEVER, tidy_bytes=NEVER))
    run, warnings = begin(task, "filtered", limits)
    assert warnings == usual_warnings
    if run is None:
        return
    task.work()
    task.save_tables()
    for _ in range(2):
        filtered, handed_over = reread_and_watch_prefilter(run)
        verdict = facts_of(filtered)
        assert verdict == facts_of(run.unfiltered().reread())
        for case, items_by_effect, prefiltered in handed_over:
            assert_judge_passes_what_is_set_aside(case, items_by_effect, prefiltered)
            assert_nothing_is_forgotten(case, filtered.judgement)
            yield from sorts_set_aside(items_by_effect, prefiltered)
        if hasattr(task, "work_again"):
            task.work_again()
            task.save_tables()
            continue
        findings = map(json.loads, verdict["findings"])
        waivable = [finding for finding in findings if finding["kind"] not in ("missing", "unknown")]
        if not waivable or pick.random() < 0.7:
            break
        run.unfiltered().waive(pick.choice(waivable)["id"], reason="As it should be.")


def reread_and_watch_prefilter(run):
    """The reread, and each result that the prefilter handed to the judge during it."""
    handed_over, apply = [], slices.apply_prefilter
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(slices, apply.__name__, lambda *given: handed_over.append(given) or apply(*given))
        return run.reread(), handed_over


def assert_judge_passes_what_is_set_aside(case, items_by_effect, prefiltered):
    remaining = prefiltered.whole
    tables = {table.name: table for table in case.tables}
    records, rows = {}, {}
    for name, (old, new) in remaining.records.items():
        records[name] = all_but(old, tables[name].before), all_but(new, tables[name].now)
    for name, numbers in remaining.rows.items():
        items = items_by_effect[name]
        if items.matches_all:  # Its one row stands for all its items.
            rows[name] = [0] if prefiltered.confirmed[name].count else []
        else:
            rows[name] = all_but(numbers, items.rows[0])

    verdict = judge_only(case, Slice(records, rows))
    for name, confirmed in prefiltered.confirmed.items():
        assert verdict.effects[name].required == verdict.effects[name].confirmed == confirmed.count
    # What the judge finds in these tables with no row at all, such as a gap or a new column, does not count.
    no_rows = judge_only(case, Slice(dict.fromkeys(records, ((), ())), dict.fromkeys(rows, ())))
    not_about_rows = {finding.id for finding in no_rows.findings}
    about_rows = [finding for finding in verdict.findings if finding.id not in not_about_rows]
    assert [finding for finding in about_rows if finding.table in records and not finding.check] == []


def assert_nothing_is_forgotten(case, filtered):
    """The history gains the same sightings as it would from the judge alone."""
    if any(effect.irreversible for effect in case.contract.effects.values()):
        alone = judge(case.sealed, case.reading, case.history, None).sightings
        assert (filtered.sightings.items, filtered.sightings.early) == (alone.items, alone.early)


def all_but(numbers, table):
    return sorted(set(range(table.count)) - set(numbers))


def judge_only(case, rows):
    """The verdict of the judge alone, which is given these rows and is told nothing of the others."""
    return judge(case.sealed, case.reading, case.history, None, lambda *_: Prefiltered(rows)).verdict


def sorts_set_aside(items_by_effect, prefiltered):
    if prefiltered.slices:
        yield "slices"
    if any(side.count for sides in prefiltered.checks.values() for side in sides):
        yield "checks"
    for name, confirmed in prefiltered.confirmed.items():
        items = items_by_effect[name]
        sorts = {items.effect.verb: True, "ref": items.refs, "count: all": items.matches_all}
        sorts["irreversible"] = items.effect.irreversible
        yield from (sort for sort, applies in sorts.items() if applies and confirmed.count)


def begin(task, name, limits):
    """The run and its warnings, or no run if the contract is refused."""
    try:
        run = begin_large(task.contract(), task.folder / name, limits)
    except reread.ContractError:
        return None, "refused"
    return run, [re.sub(r"secret:\w+", "", str(warning)) for warning in run._session.journal().seal.warnings]


def facts_of(latest):
    report = reread.Report(latest.result).to_dict()
    facts = {name: report[name] for name in ("state", "next_action", "effects", "checks", "warnings")}
    return facts | {
        "findings": sorted(json.dumps(finding, sort_keys=True) for finding in report["findings"]),
        "tables": latest.result.verdict.tables if report["state"] == "complete" else None,
        "plan": [(step.payload(), step.hold) for step in make_plan(latest.judgement, OPERATION_ID, 0).repair],
    }
