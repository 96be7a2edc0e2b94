"""Irreversible items are set aside like any others, and every promise about them still holds."""

import datetime as dt
import sys
from decimal import Decimal

import pytest
from msgspec.structs import replace
from support.prefiltering import FILTERED, OPERATION_ID, agreed, begin_large

from reread.judge.item_ids import item_id, item_ids

pytestmark = pytest.mark.no_cover  # These are slow when traced, and other tests cover the same lines.

DUE = [{"invoice": f"I{number}", "amount": f"{number}.50"} for number in range(12)]
PAID = [{"id": f"P{row['invoice']}", **row} for row in reversed(DUE)]
WRONG = [row | {"amount": "0"} for row in PAID]
SLICED = replace(FILTERED, held_records=1, slice_records=2)
PAY = {
    "create": "t",
    "each": "due",
    "match": {"invoice": "{invoice}"},
    "with": {"amount": "{amount}"},
    "irreversible": True,
}


@pytest.fixture
def begin(tmp_path, save):
    def begin(older=(), due=DUE, key="id", limits=FILTERED, allow=(), source=None, **require):
        sources = {
            "t": {"type": "table", "path": save(older), **({"key": key} if key else {}), **(source or {})},
            "u": {"type": "table", "path": save([], "u.jsonl"), "key": "id"},
        }
        inputs = {"due": save(due, "due.jsonl")}
        contract = {"sources": sources, "inputs": inputs, "require": require or {"pay": PAY}}
        return begin_large(contract | {"allow": list(allow)}, tmp_path, limits)

    return begin


def found(run):
    return [(finding["kind"], finding["key"].get("invoice")) for finding in agreed(run)["findings"]]


@pytest.mark.parametrize("key", ["id", None, ["id", "amount"]])
def test_an_item_that_was_set_aside_and_is_then_gone_is_unknown(begin, save, key):
    run = begin(key=key)
    save(PAID[1:])
    assert run.confirmed_by_prefilter() == 11
    save(PAID[2:])
    assert found(run) == [("unknown", "I10"), ("missing", "I11")]


def test_a_record_in_the_place_of_one_that_was_set_aside_is_a_duplicate(begin, save):
    run = begin()
    save(PAID)
    assert run.confirmed_by_prefilter() == 12
    save([PAID[0] | {"id": "again"}, *PAID[1:]])
    assert found(run) == [("duplicate", "I11")]
    assert run.confirmed_by_prefilter() == 11


def test_a_duplicate_that_was_deleted_is_still_one(begin, save):
    run = begin()
    save([*PAID, PAID[0] | {"id": "again"}])
    run.verify()
    save(PAID)
    assert found(run) == [("duplicate", "I11")]


def test_identical_rows_are_each_remembered(begin, save):
    run = begin(due=[*DUE, DUE[0]])
    save([*PAID, PAID[-1] | {"id": "second"}])
    assert run.confirmed_by_prefilter() == 11
    save(PAID[:-1])
    assert found(run) == [("unknown", "I0")] * 2


@pytest.mark.parametrize(("amount", "warns"), [("3.50", True), ("9.99", False)])
def test_begin_warns_of_an_older_look_alike(begin, amount, warns):
    run = begin(older=[{"id": "old", "invoice": "I3", "amount": amount}])
    warnings = " ".join(map(str, run._session.journal().seal.warnings))
    assert ("already holds the values of I3:" in warnings) is warns


@pytest.mark.parametrize(("paid", "is_early"), [(PAID, True), (PAID[1:], False)])
def test_an_item_that_was_set_aside_may_have_been_done_early(begin, save, paid, is_early):
    run = begin(book=PAY | {"create": "u", "irreversible": False}, pay=PAY | {"after": ["book"]})
    save(PAID[1:], "u.jsonl")
    save(paid)
    assert ("pay was done before book was complete" in run.verify().to_dict()["warnings"]) is is_early
    assert run.prefiltered().confirmed["pay"].count == len(paid)


def test_the_gate_sends_only_the_missing_item(begin, save, tmp_path):
    run = begin()
    save(PAID[1:])
    line = '{"id": "new", "invoice": "I11", "amount": "11.50"}'
    run.gate("pay", [sys.executable, "-c", f"print({line!r}, file=open({str(tmp_path / 't.jsonl')!r}, 'a'))"])
    assert (tmp_path / "t.jsonl").read_text().count("new") == 1
    assert agreed(run)["state"] == "complete"


def kinds(run):
    return sorted(finding["kind"] for finding in agreed(run, any_order=True)["findings"])


def test_many_missing_items_are_planned_a_slice_at_a_time(begin):
    run = begin(older=[{"id": "old", "invoice": "I9", "amount": "9.50"}], limits=SLICED)
    assert len(run.reread().judgement.loaded_effects["pay"].all) < 4
    assert [step["held"]["reason"] for step in run.plan().to_dict()["repair"]] == ["approval"] * 12
    assert "already holds the values of I9:" in " ".join(agreed(run, any_order=True)["warnings"])


def test_a_wrong_record_of_a_slice_that_was_let_go_is_remembered(begin, save):
    run = begin(limits=SLICED)
    save([*WRONG, {"id": "stray", "invoice": "none"}])
    assert len(run.reread().judgement.loaded_effects["pay"].all) < 4
    save([])
    assert kinds(run) == ["out_of_scope", *["unknown"] * 12]
    save([row | {"id": f"again {row['id']}"} for row in PAID])
    assert kinds(run) == [*["duplicate"] * 12, "out_of_scope"]


@pytest.mark.parametrize(
    ("now", "kind"), [([], "unknown"), ([{"id": "old", "invoice": "renamed", "op": OPERATION_ID}], "missing")]
)
def test_an_item_is_judged_beside_an_older_record_that_was_its_own(begin, save, now, kind):
    own = {"id": "old", "invoice": "I7", "amount": "7.50", "op": OPERATION_ID}
    run = begin(older=[own], limits=SLICED, source={"operation_field": "op"})
    save(now)
    verdict = agreed(run, any_order=True)
    assert [each["kind"] for each in verdict["findings"] if each["key"] == {"invoice": "I7"}] == [kind]
    assert "already holds the values of I7:" in " ".join(verdict["warnings"])


def test_an_allowed_record_puts_an_item_of_any_slice_in_doubt(begin, save):
    run = begin(limits=SLICED, allow=[{"in": "t", "change": "create"}])
    save([{"id": "other", "invoice": "under another name", "amount": "7.50"}])
    assert kinds(run) == [*["missing"] * 11, "unknown"]


@pytest.mark.parametrize(("paid", "is_early"), [(WRONG, True), (WRONG[:2], False)])
def test_an_item_of_any_slice_may_have_been_done_early(begin, save, paid, is_early):
    run = begin(
        limits=SLICED, book=PAY | {"create": "u", "irreversible": False}, pay=PAY | {"after": ["book"]}
    )
    save([*PAID[:3], *PAID[-3:]], "u.jsonl")
    save(paid)
    assert ("pay was done before book was complete" in run.verify().to_dict()["warnings"]) is is_early


@pytest.mark.parametrize(
    "value",
    ['q"\\\n\x00é', "\udc80", None, True, Decimal("1.50"), 0.1, dt.date(2026, 4, 3), {"$reread": [1]}],
)
def test_ids_are_the_same_singly_and_at_once(value):
    rows = [{"b": value, "a": "x"}, {"b": "y", "a": 1}, {"a": value, "b": 2}, {"c": value}, {}]
    assert list(item_ids("pay", rows)) == [item_id("pay", row) for row in rows]
