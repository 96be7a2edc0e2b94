"""With narrowing forced on small tables, the verdict is the one that the judge gives alone."""

import json
import os
import re
from collections import Counter
from contextlib import contextmanager

import pytest
from support.random_tasks import RandomTask

import reread
from reread import limits
from reread.judge import folds, slices

SEEDS = int(os.environ.get("NARROWING_SEEDS", "120"))
WHOLE = {"NARROWED_RECORDS": 10**9, "TIDY_BYTES": 10**9}
NARROWED = {"NARROWED_RECORDS": 0, "BOILED_ROWS": 0}
SLICED = {"NARROWED_RECORDS": 0, "HELD_RECORDS": 1, "SLICE_RECORDS": 1}


@contextmanager
def forced(values):
    with pytest.MonkeyPatch.context() as patch:
        for name, value in values.items():
            patch.setattr(limits, name, value)
        yield patch


def verdict(run):
    report = run.verify().to_dict()
    findings = sorted(json.dumps(finding, sort_keys=True) for finding in report["findings"])
    tables = run._session.verify(wait=False).result.verdict.tables if report["state"] == "complete" else None
    parts = ("state", "next_action", "effects", "checks", "warnings")
    return {name: report[name] for name in parts}, findings, tables


def begun(task, home):
    """The run and its warnings, or else what is wrong with the contract."""
    try:
        run = reread.begin(task.contract(), operation_id="op-42", home=home)
    except reread.ContractError:
        return None, "refused"
    return run, [re.sub(r"secret:\w+", "", str(each)) for each in run._session.journal().seal.warnings]


def compare(seed, folder, monkeypatch):
    task = RandomTask(seed, folder)
    monkeypatch.setattr(limits, "TIDY_BYTES", task.pick.choice([0, 0, 10**9]))
    monkeypatch.setattr(limits, "CROWD", task.pick.choice([1, 1000]))
    sliced = task.pick.random() < 0.5
    # A slip that spans slices of one row each is not seen as one. test_slices.py has longer ones.
    monkeypatch.setattr(folds, "_FEWEST_SHIFTED", 100 if sliced else 3)
    task.save_tables()
    with forced(WHOLE):
        _, usual = begun(task, folder / "whole")
    with forced(SLICED if sliced else NARROWED):
        run, found = begun(task, folder / "narrowed")
    assert found == usual, f"seed {seed}"
    if run is None:
        return
    task.work()
    task.save_tables()
    with forced(SLICED if sliced else NARROWED):
        found = verdict(run)
    with forced(WHOLE):
        assert found == verdict(run), f"seed {seed}"


@pytest.fixture
def aside(monkeypatch):
    """What was set aside."""
    counts, take, add = Counter(), slices.take_narrowing, slices._add

    def taking(case, everyone, narrowing):
        counts["items"] += any(each.count for each in narrowing.confirmed.values())
        take(case, everyone, narrowing)

    monkeypatch.setattr(slices, "take_narrowing", taking)
    monkeypatch.setattr(slices, "_add", lambda *given: counts.update(["slices"]) or add(*given))
    return counts


@pytest.mark.parametrize("first", range(0, SEEDS, 30))
def test_every_path_agrees(first, tmp_path_factory, monkeypatch, aside):
    for seed in range(first, first + 30):
        compare(seed, tmp_path_factory.mktemp("task"), monkeypatch)
    assert min(aside["items"], aside["slices"]) >= 3, "too little was set aside to show anything"
