"""`plan`, `repair`, `diff`, `record` and `audit` say the same of a table in pieces as of it whole."""

import gc
import json
import os
from collections import Counter
from contextlib import suppress

import pytest
from msgspec.structs import replace
from support.prefiltering import FILTERED, begin_large
from support.random_tasks import RandomTask
from support.tangled_tasks import FolderTask, TangledTask

import reread
from reread.features.history import audit
from reread.features.history.diff import reread_changes
from reread.features.history.diff_text import diff_data, diff_lines
from reread.features.history.record.as_html import as_html
from reread.features.history.record.build import build
from reread.features.history.record.from_store import stored_run
from reread.judge import verdict
from reread.model.findings import Finding, verdict_of
from reread.model.phrases import say
from reread.model.values.json_output import plain
from reread.store.verdicts import load_verdict, save_verdict

SEEDS = int(os.environ.get("PREFILTER_SEEDS", "3"))
ROWS = [{"id": f"K{n:02}", "name": f"name {n * n}"} for n in range(60)]
COPY = {"create": "t", "each": "rows", "match": {"id": "{id}"}, "with": "row"}
SLICED = replace(FILTERED, held_records=20, slice_records=10)


@pytest.fixture
def begin(tmp_path):
    def begin(require, tables=("t",), **more):
        sources = {name: {"type": "table", "path": save(name, []), "key": "id"} for name in tables}
        contract = {"sources": sources, "require": require, "inputs": {"rows": save("rows", ROWS)}, **more}
        return begin_large(contract, tmp_path, SLICED)

    def save(name, rows):
        path = tmp_path / f"{name}.csv"
        path.write_text("id,name\n" + "".join(f"{row['id']},{row['name']}\n" for row in rows))
        return str(path)

    begin.save = save
    return begin


@pytest.fixture(autouse=True)
def _no_collection_after_each_tiny_slice(monkeypatch):
    monkeypatch.setattr(gc, "collect", lambda *_: 0)


@pytest.fixture
def never_whole(monkeypatch):
    monkeypatch.setattr(verdict, "_details_without_slices", lambda *_: pytest.fail("all was loaded"))


def in_any_order(entries):
    return sorted(json.dumps(entry, sort_keys=True) for entry in entries)


def changes(run):
    return in_any_order(plain(diff_data(reread_changes(run._session, wait=False)))["changes"])


def evidence(run):
    shown = json.loads(run.record("json"))["authoritative_evidence"]
    return [
        {name: in_any_order(seen) for name, seen in shown[part].items()} for part in ("confirmed", "allowed")
    ]


def audited(run):
    """As of the last read, since few random tasks can be closed."""
    findings = audit._findings(run._session, audit.closing_evidence(run._session))
    return sorted((finding.id, str(finding.message)) for finding in findings)


@pytest.mark.no_cover
def test_random_tasks_are_listed_and_audited_as_if_whole(tmp_path_factory, monkeypatch):
    monkeypatch.setattr(audit._LaterRuns, "claims", lambda *_: False)
    occurred = Counter()
    counts = {RandomTask: SEEDS, TangledTask: SEEDS, FolderTask: SEEDS // 3}
    for task_type, seed in ((kind, seed) for kind, count in counts.items() for seed in range(count)):
        task = task_type(seed, tmp_path_factory.mktemp("task"))
        limits = replace(FILTERED, held_records=1, slice_records=4, shifted_items=100)
        task.save_tables()
        try:
            run = begin_large(task.contract(), task.folder, limits)
        except reread.ContractError:
            continue
        untouched = {path: path.read_bytes() for path in files_of(task)}
        task.work()
        task.save_tables()
        listed = changes(run)
        assert listed == changes(run.unfiltered()), seed
        assert evidence(run) == evidence(run.unfiltered()), seed
        for path, old in untouched.items():
            with suppress(OSError):
                path.write_bytes(partly_undone(task.pick, old, path.read_bytes()) if path.exists() else old)
        found = audited(run)
        assert found == audited(run.unfiltered()), seed
        occurred.update(changes=len(listed), findings=len(found))
    assert min(occurred["changes"], occurred["findings"]) > 0


def files_of(task):
    return [path for path in task.folder.rglob("*") if path.is_file() and "home" not in path.parts]


def partly_undone(pick, old, new):
    """Some new lines go or come twice, and some old ones come back."""
    olds, news = old.splitlines(keepends=True), new.splitlines(keepends=True)
    lines = [line for line in news[1:] for _ in range(1 if line in olds else pick.choice([0, 1, 1, 1, 2]))]
    return b"".join(
        [*news[:1], *lines, *(line for line in olds[1:] if line not in news and pick.random() < 0.3)]
    )


def test_a_plan_holds_back_only_the_rows_whose_earlier_step_is_missing(begin, never_whole):
    run = begin({"first": COPY, "then": COPY | {"create": "u", "after": ["first"]}}, ("t", "u"))
    begin.save("t", ROWS[::2])
    plan, whole = run.plan(), run.unfiltered().plan()
    assert [step["row"] for step in plan.to_dict()["repair"] if step["held"]] == ROWS[1::2]
    assert plan.to_dict()["repair"] == whole.to_dict()["repair"]
    assert str(plan).splitlines()[1:] == str(whole).splitlines()[1:]
    assert plan.to_prompt() == whole.to_prompt()
    assert "and 40 more" in str(plan)


def test_a_repair_sends_each_item_of_every_slice_once(begin, never_whole, tmp_path):
    send = ["sh", "-c", 'echo "$1,$2" >> "$0"', str(tmp_path / "t.csv"), "{id}", "{name}"]
    run = begin({"done": COPY | {"repair": {"run": send}}})
    begin.save("t", ROWS[:35])
    assert [step["row"] for step in run.repair(dry_run=True).to_dict()["unsent"]] == ROWS[35:]
    repaired = run.repair().to_dict()
    assert (repaired["state"], [step["row"] for step in repaired["sent"]]) == ("complete", ROWS[35:])


def test_a_diff_and_a_record_list_sound_and_faulty_rows(begin, never_whole):
    run = begin({"done": COPY})
    begin.save("t", [*ROWS[:25], *({**row, "name": "x"} for row in ROWS[25:])])
    assert Counter(json.loads(change)["finding"] for change in changes(run)) == {None: 25, "wrong": 35}
    lines = [
        str(line.text) for line in diff_lines(reread_changes(run._session, wait=False), everything=False)
    ]
    assert (len(lines), lines[-1]) == (13, "and 50 more: --all lists them")
    text = run.record("json")
    record = json.loads(text)
    assert text == json.dumps(record, indent=2) + "\n"
    confirmed = record["authoritative_evidence"]["confirmed"]["done"]
    assert [seen["label"] for seen in confirmed] == [row["id"] for row in ROWS[:25]]
    assert len(record["extra_effects"]["unexpected"]) == 35


def test_a_page_says_how_many_findings_it_leaves_out(begin):
    run = begin({"done": COPY})
    run.verify()
    page = as_html(build(stored_run(run._session)), "en", (), most_findings=50)
    assert "and 10 more: the JSON record lists them all" in page


@pytest.mark.parametrize("irreversible", [False, True])
def test_an_audit_loads_only_what_changed_since_the_close(begin, monkeypatch, irreversible):
    run = begin({"done": COPY | {"irreversible": irreversible}})
    begin.save("t", ROWS)
    run.close()
    assert audited(run) == []
    begin.save("t", [*ROWS[1:40], {"id": "K40", "name": "x"}, *ROWS[41:], ROWS[7]])
    whole = audited(run.unfiltered())
    loaded, effect_audit = [], audit.EffectAudit
    monkeypatch.setattr(
        audit, "EffectAudit", lambda *given: loaded.extend(given[0].all) or effect_audit(*given)
    )
    assert audited(run) == whole
    assert (len(whole), sorted(item.number for item in loaded)) == (3, [0, 7, 40])


def test_a_long_verdict_is_read_in_parts_whatever_its_fields_are_called(begin):
    blobs = begin({"done": COPY})._session.store.blobs
    look_alike = {"a": 1, "findings": [{"kind": "wrong"}, {"kind": "x" * 900}]}
    findings = [
        Finding(kind="wrong", layer=2, message=say("empty"), key=look_alike, id=str(n)) for n in range(4_000)
    ]
    long = replace(verdict_of(findings), waived=findings[:2])
    assert load_verdict(blobs, save_verdict(blobs, long)) == long
