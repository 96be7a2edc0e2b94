"""A column that slipped over many slices. Those in the middle are never put in words, and nothing differs."""

import os
import random

import pytest
from msgspec.structs import replace
from support.prefiltering import FILTERED, agreed, begin_large

from reread.judge import slices
from reread.judge.causes import slipped_column

SEEDS = int(os.environ.get("PREFILTER_SEEDS", "40")) // 5
COPY = {"create": "t", "each": "rows", "match": {"id": "{id}"}, "with": "row"}
LIMITS = replace(FILTERED, held_records=20, slice_records=12, listed_slipped_items=15)
ROWS = [{"id": f"K{n:02}", "name": f"name {n * n}", "city": f"city {n}"} for n in range(60)]


@pytest.fixture
def begin(tmp_path, save):
    def begin(rows=ROWS, limits=LIMITS, home="first", **more):
        contract = {
            "inputs": {"rows": save(rows, "rows.jsonl")},
            "sources": {"t": {"type": "table", "path": save([]), "key": "id"}},
            "require": {"done": COPY},
        }
        return begin_large(contract | more, tmp_path / home, limits)

    return begin


@pytest.fixture
def unworded(monkeypatch):
    """The slices in the middle of a slip that were let go."""
    seen, add = [], slices._add_to_totals

    def add_to_totals(case, items_by_effect, result):
        seen.extend(filter(None, [result.slipped]))
        add(case, items_by_effect, result)

    monkeypatch.setattr(slices, "_add_to_totals", add_to_totals)
    return seen


def slipped(rows, step, fields=("name",), first=1, last=58):
    taken = [{name: rows[n + step][name] for name in fields} if first <= n <= last else {} for n in range(60)]
    return [row | values for row, values in zip(rows, taken, strict=True)]


def reverts(run):
    return sorted(run.plan().to_dict()["revert"], key=lambda entry: entry["key"]["id"])


@pytest.mark.parametrize(("step", "words"), [(-1, "too low"), (1, "too high")])
def test_the_middle_of_a_long_slip_is_counted_and_can_be_reverted(begin, save, unworded, step, words):
    run = begin()
    save(slipped(ROWS, step)[::-1])
    (finding,) = agreed(run)["findings"]
    assert f"name is one row {words}: 58 records from K01 to K58" in finding["message"]
    assert len(finding["records"]) == LIMITS.listed_slipped_items
    assert len(unworded) == 6
    assert [entry["fields"][0]["required"] for entry in reverts(run)] == [row["name"] for row in ROWS[1:59]]


def test_a_waiver_of_a_long_slip_lapses_if_a_record_in_its_middle_changes(begin, save):
    run = begin(rows=[{"id": row["id"], "name": row["name"]} for row in ROWS])
    save(written := slipped(ROWS, -1))
    run.waive(agreed(run)["findings"][0]["id"], reason="As it should be.")
    assert agreed(run)["state"] == "complete"
    save([*written[:30], written[30] | {"city": "elsewhere"}, *written[31:]])
    assert agreed(run)["state"] == "unexpected"


def test_a_waiver_that_names_a_long_slip_by_its_parts_still_holds(begin, save, monkeypatch):
    run = begin()
    save(slipped(ROWS, -1))
    (by_content,) = run.verify().to_dict()["findings"]
    with monkeypatch.context() as as_first_released:
        as_first_released.setattr(slipped_column, "_is_known_by_content", lambda *_: False)
        (by_parts,) = run.unfiltered().verify().to_dict()["findings"]
    assert by_parts["id"] != by_content["id"]
    run.waive(by_parts["id"], reason="As it should be.")
    assert run.verify().state == "complete"


def test_a_forbidden_record_in_the_middle_of_a_slip_is_named(begin, save):
    run = begin(forbid=[{"in": "t", "where": {"id": "K30"}}])
    save(slipped(ROWS, -1))
    assert {"id": "K30"} in [finding["key"] for finding in agreed(run, any_order=True)["findings"]]


def test_random_slips_are_judged_as_without_slices(begin, save, unworded):
    for seed in range(SEEDS):
        pick = random.Random(seed)
        values = {name: pick.choice([8, 30, 10**6]) for name in ("name", "city")}
        rows = [row | {name: f"v{pick.randrange(most)}" for name, most in values.items()} for row in ROWS]
        run = begin(rows, home=str(seed), check={"all": {"in": "done", "count": 60}})
        fields = pick.choice([["name"], ["name", "city"]])
        written = slipped(rows, pick.choice([-1, 1]), fields, pick.randint(1, 9), pick.randint(50, 58))
        at = pick.randrange(60)
        fault = pick.choice([[], [written[at]] * 2, [written[at] | {"city": "x"}], *[[written[at]]] * 3])
        save([*written[:at], *fault, *written[at + 1 :]])
        agreed(run, any_order=True)
        assert reverts(run) == reverts(run.unfiltered()), seed
    assert len(unworded) > SEEDS // 2
