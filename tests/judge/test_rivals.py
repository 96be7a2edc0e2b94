"""Many items that differ only in a bound are paired by order, and what needs every comparison is refused."""

import random
from contextlib import nullcontext

import pytest
from msgspec.structs import replace
from support.prefiltering import NEVER, begin_large

import reread
from reread.judge.effects import creates
from reread.judge.matching.index import Clues, Index
from reread.judge.matching.spans import Span, SpanMatching
from reread.judge.matching.views import View
from reread.model.limits import Limits
from reread.model.tables import Table

pytestmark = pytest.mark.no_cover  # These are slow when traced, and other tests cover the same lines.

RANKED = Limits(listed_rivals=1)
SHARED = {"match": {"kind": "a"}, "with": {"amount": {"min": "{amount}"}}}
NEAR = {"match": {"amount": {"near": "{amount}", "within": "2%"}}}
AMOUNTS = list(range(100, 112))


def table(amounts):
    return "id,kind,amount\n" + "".join(f"k{number},a,{amount}\n" for number, amount in enumerate(amounts))


def begin(folder, effects, limits, before=(), wanted=AMOUNTS):
    (folder / "want.csv").write_text(table(wanted))
    (folder / "log.csv").write_text(table(before))
    contract = {
        "sources": {"log": {"type": "table", "path": folder / "log.csv", "key": "id"}},
        "inputs": {"want": folder / "want.csv"},
        "require": {f"rows_{number}": {"each": "want", **each} for number, each in enumerate(effects)},
    }
    return begin_large(contract, folder, limits)


def findings(run):
    return sorted((found["kind"], str(found["key"])) for found in run.verify().to_dict()["findings"])


@pytest.mark.parametrize("effect", [SHARED, NEAR])
@pytest.mark.parametrize(
    ("written", "kinds"),
    [
        ([amount + 1 for amount in reversed(AMOUNTS)], []),
        (AMOUNTS[:5] + AMOUNTS[6:], ["missing"]),
        ([*AMOUNTS, 105], ["duplicate"]),
    ],
)
def test_pairing_by_order_finds_what_listing_does(tmp_path, effect, written, kinds):
    run = begin(tmp_path, [{"create": "log", **effect}], RANKED)
    (tmp_path / "log.csv").write_text(table(written))
    assert [kind for kind, _ in findings(run)] == kinds
    assert findings(run) == findings(run.under(listed_rivals=NEVER))


@pytest.mark.parametrize("near_101", [["101.9", "101.95"], [101, 101]])
def test_the_item_farthest_from_the_records_is_the_missing_one(tmp_path, near_101):
    written = [*near_101, *AMOUNTS[3:]]
    run = begin(tmp_path, [{"create": "log", **NEAR}], RANKED)
    (tmp_path / "log.csv").write_text(table(written))
    assert findings(run) == findings(run.under(listed_rivals=NEVER))
    assert [(kind, "100" in key) for kind, key in findings(run)] == [("missing", True)]


def test_two_effects_never_share_a_record(tmp_path):
    run = begin(tmp_path, [{"create": "log", **SHARED}] * 2, RANKED)
    (tmp_path / "log.csv").write_text(table(AMOUNTS))
    assert [kind for kind, _ in findings(run)] == ["missing"] * len(AMOUNTS)


def test_tied_updates_are_paired_by_order(tmp_path):
    run = begin(tmp_path, [{"update": "log", **SHARED}], RANKED, before=[0] * len(AMOUNTS))
    (tmp_path / "log.csv").write_text(table(reversed(AMOUNTS)))
    assert findings(run) == []
    (tmp_path / "log.csv").write_text(table([0, *AMOUNTS[1:]]))
    assert [kind for kind, _ in findings(run)] == ["missing"]


def test_after_many_searches_an_index_still_finds_every_text_that_holds_a_part():
    records = [{"memo": f"Paid INV-{number}"} for number in range(700)]
    index = Index(records, lambda record: record, View("t", [Table.of(records)], {}, b""))
    for part in (f"INV-{number}" for number in reversed(range(700))):
        holding = [record for record in records if part in record["memo"]]
        assert index.search(Clues({}, [("memo", part)])).seen == holding


def test_an_asker_whose_nearest_value_is_taken_gets_the_next_before_a_far_one_does():
    spans = [Span(aim - 20, aim + 20, 1) for aim in (1000, 1015, 1016)]
    assert SpanMatching(spans, [1016, 1017], lambda *_: True).taken == [set(), {1}, {0}]


def most_pairs(edges):
    owners = {}

    def take(asker, seen):
        for value in edges[asker] - seen:
            seen.add(value)
            if value not in owners or take(owners[value], seen):
                owners[value] = asker
                return True
        return False

    return sum(take(asker, set()) for asker in range(len(edges)))


@pytest.mark.parametrize("seed", range(3))
def test_the_matching_is_a_maximum_one(seed):
    pick = random.Random(seed)
    for _ in range(200):
        values = sorted(pick.choices(range(10), k=pick.randrange(12)))
        spans = [
            Span(low, low + pick.randrange(5), pick.choice([1, 1, 2])) for low in pick.choices(range(10), k=7)
        ]
        edges = [
            {at for at, value in enumerate(values) if span.low <= value <= span.high and pick.random() < 0.8}
            for span in spans
        ]
        taken = SpanMatching(spans, values, lambda asker, at, edges=edges: at in edges[asker]).taken
        assert all(
            got <= may and len(got) <= span.needed for got, may, span in zip(taken, edges, spans, strict=True)
        )
        most = most_pairs([may for may, span in zip(edges, spans, strict=True) for _ in range(span.needed)])
        assert len(set().union(*taken)) == sum(map(len, taken)) == most


@pytest.mark.parametrize(
    "effect",
    [
        {"create": "log", "match": {"kind": "{kind}", "amount": {"not": "{amount}"}}},
        {"create": "log", **SHARED, "count": {"min": 1}},
        {"update": "log", **SHARED, "with": {"amount": {"min": "1{amount}"}}, "count": {"min": 1}},
        {"delete": "log", "match": {"amount": {"near": "{amount}", "within": "50%"}}},
    ],
)
def test_too_many_comparisons_are_refused_at_begin(tmp_path, effect):
    limits = replace(RANKED, comparisons=100)
    with pytest.raises(reread.ContractError, match="about 144 times, and the limit is 100"):
        begin(tmp_path, [effect], limits, before=AMOUNTS)
    with_id = effect | {"match": effect["match"] | {"id": "{id}"}}
    assert begin(tmp_path, [with_id], limits, before=AMOUNTS).verify().to_dict()["state"] == "partial"


@pytest.mark.parametrize(("other_kind", "is_refused"), [("a", True), ("b", False)])
def test_bounds_are_refused_if_another_effect_may_want_the_same_records(tmp_path, other_kind, is_refused):
    other = {"create": "log", **SHARED, "match": {"kind": other_kind}}
    with pytest.raises(reread.ContractError, match="about 144 times") if is_refused else nullcontext():
        run = begin(tmp_path, [{"create": "log", **SHARED}, other], replace(RANKED, comparisons=100))
        assert run.verify().state == "partial"


def test_rivals_that_can_leave_a_record_to_another_effect_are_not_tried_on_each(tmp_path, monkeypatch):
    fee = {"create": "log", "each": [{"fee": 1}], "match": {"id": "k12"}}
    run = begin(tmp_path, [{"create": "log", **SHARED}, fee], replace(RANKED, comparisons=100))
    (tmp_path / "log.csv").write_text(table([*(amount + 50 for amount in AMOUNTS), 120]))
    graded, grade = [], creates.grade_record
    monkeypatch.setattr(creates, "grade_record", lambda *given: graded.append(given) or grade(*given))
    assert findings(run) == []
    assert len(graded) < 4 * len(AMOUNTS)


def test_bounds_that_are_times_of_day_are_refused(tmp_path):
    effect = {"create": "log", "match": {"kind": "a"}, "with": {"amount": {"min": "10:{amount}"}}}
    with pytest.raises(reread.ContractError, match="about 144 times"):
        begin(tmp_path, [effect], replace(RANKED, comparisons=100), wanted=range(10, 22))
