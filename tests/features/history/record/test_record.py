"""What a record holds, and that it comes from the store alone."""

import html
import json
import shutil

import jsonschema
import pytest
from support.desk import LEDGER, OP, fresh_desk
from support.records import CONTRACT, FAULTY, begun, worked

import reread
from reread.features.history.audit import audit
from reread.features.history.record import from_store
from reread.store import events as ev
from reread.store.snapshots import load_reading

desk = fresh_desk
FORMATS = ("md", "html", "json", "junit")
FIELDS = [
    "task_and_scope",
    "expected_final_state",
    "execution_identity",
    "authoritative_evidence",
    "missing_effects",
    "extra_effects",
    "acceptance_state",
    "next_action",
]


@pytest.fixture
def data(desk):
    """The JSON record, which must fit the published schema."""
    schema = jsonschema.Draft202012Validator(desk.command("schema", "--record").json)

    def read(run):
        record = json.loads(run.record("json"))
        schema.validate(record)
        return record

    return read


def test_the_eight_fields_come_from_the_store(desk, data):
    run = worked(desk, FAULTY)
    run.note("by hand", session="s-7")
    shutil.rmtree(desk.folder)
    record = data(run)
    assert list(record)[2:10] == FIELDS
    assert (record["acceptance_state"]["state"], record["next_action"]["action"]) == ("unexpected", "revert")
    assert [each["label"] for each in record["missing_effects"]["missing"]] == ["A2"]
    [wrong] = record["extra_effects"]["unexpected"]
    assert wrong["differences"] == [{"field": "amount", "before": None, "expected": "11.50", "found": "99"}]
    assert wrong["records"] == [{"key": {"id": "A1"}, "link": "https://books.example/rows/A1"}]
    assert [each["label"] for each in record["authoritative_evidence"]["confirmed"]["rows"]] == ["A0"]
    assert record["task_and_scope"]["watched"][0]["tables"][0]["ignored"] == ["seen"]
    assert record["execution_identity"]["session_ids"] == ["s-7"]
    assert [each["answer"] for each in record["acceptance_state"]["closing_answers"]] == [False, False, True]
    assert run.record("json", lang="es") == run.record("json")


def test_the_schema_refuses_a_record_that_lacks_a_field(desk, data):
    record = data(worked(desk))
    del record["authoritative_evidence"]["confirmed"]
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate(record, desk.command("schema", "--record").json)


def test_a_run_never_verified_has_no_state(desk, data):
    record = data(begun(desk))
    assert record["acceptance_state"]["state"] is record["missing_effects"] is record["extra_effects"] is None
    for each in FORMATS:
        ran = desk.command("record", OP, "--format", each)
        assert ran.code == 0
        assert "never verified" in ran.out
        assert "Complete" not in ran.out


def test_a_closed_run_keeps_the_verdict_that_closed_it(desk, data):
    run = worked(desk)
    run.close()
    run.verify()
    assert data(run)["acceptance_state"]["notices"] == []
    desk.write("papers/stray.txt", "x")
    run.verify()
    state = data(run)["acceptance_state"]
    assert state["state"] == "complete"
    assert [each["differs"] for each in state["later_reads"]] == [False, True]
    assert "A later read" in run.record().split("## 1.")[0]


def test_an_audit_adds_to_the_record_and_rewrites_nothing(desk, data):
    run = worked(desk)
    run.close()
    audit(desk.session())
    assert data(run)["acceptance_state"]["notices"] == []
    (desk.folder / "papers/receipt.txt").unlink()
    audit(desk.session())
    record = data(run)
    state = record["acceptance_state"]
    assert state["state"] == "complete"
    assert [[f["effect"] for f in each["findings"]] for each in state["audits"]] == [[], ["receipt"]]
    assert [each["kind"] for each in record["timeline"]][-2:] == ["audit", "audit"]
    assert all("effects have changed since" in run.record(each) for each in FORMATS)


def test_an_abandoned_run_gives_no_action(desk, data):
    run = worked(desk, FAULTY)
    run.abandon(reason="done by hand")
    record = data(run)
    assert record["acceptance_state"]["closed"]["abandoned"] == "done by hand"
    assert record["next_action"]["action"] is None


def test_an_attempt_after_the_verdict_withdraws_its_advice(desk, data):
    run = worked(desk, "A0,10.50,\n")
    assert data(run)["next_action"]["action"] == "repair"
    desk.session().append(
        ev.Attempted(at=1, command="repair", effect="rows", item="i", label="A1", timeout=1)
    )
    record = data(run)
    assert record["acceptance_state"]["outdated"]
    assert record["next_action"] == {"action": None, "advice": [f"Next: verify. Run `reread verify {OP}`."]}
    assert [(a["label"], a["outcome"]) for a in record["execution_identity"]["attempts"]] == [("A1", "open")]
    assert [each["kind"] for each in record["timeline"]] == ["baseline", "read", "repair"]


def test_what_was_allowed_waived_and_amended_is_shown(desk, data):
    run = worked(desk)
    desk.write("papers/job.log", "x")
    desk.write("papers/stray.txt", "x")
    run.waive(run.verify().to_dict()["findings"][0]["id"], reason="the auditor's file")
    desk.contract(CONTRACT.replace("ignore: seen", "ignore: [seen, touched]"))
    run.amend(reason="a forgotten field")
    run.verify()
    assert data(run)["acceptance_state"]["state"] == "complete"
    for each in ("md", "html", "json"):
        text = html.unescape(run.record(each))
        assert all(
            word in text for word in ("job.log", "the auditor's file", "a forgotten field", "touched]")
        )
    assert all(word in run.record("junit") for word in ("auditor's file", "a forgotten field", "touched]"))


def test_an_update_shows_before_and_after_but_no_secret(desk, data):
    desk.write("staff.csv", "id,grade,pin\n1,a,old\n")
    run = desk.begin("""
        sources: {staff: {type: table, path: staff.csv, key: id, secret: pin, link: "https://a.example/{pin}"}}
        require: {raised: {update: staff, match: {id: 1}, with: {grade: b, pin: sesame}}}
    """)
    desk.write("staff.csv", "id,grade,pin\n1,b,sesame\n")
    run.verify()
    [item] = data(run)["authoritative_evidence"]["confirmed"]["raised"]
    assert item["differences"][0] == {"field": "grade", "before": "a", "expected": None, "found": "b"}
    assert item["records"][0]["link"] is None
    assert not any("sesame" in run.record(each) for each in FORMATS)


def test_a_damaged_snapshot_is_named(desk, data):
    run, session = worked(desk), desk.session()
    reading = load_reading(session.store.blobs, session.journal().last(ev.Read).reading)
    digest = reading.sources["ledger"].tables[""].digest
    session.store.blobs.path(digest).write_bytes(b"")
    record = data(reread.load(OP))
    assert digest in record["acceptance_state"]["damaged"][0]
    assert record["authoritative_evidence"]["confirmed"]["rows"] is None
    ran = desk.command("record", OP)
    assert (ran.code, digest in ran.err, digest in ran.out) == (2, True, True)
    with pytest.raises(reread.StoreError, match=digest):
        from_store.keep_details(session)
    verdict = session.journal().last(ev.Read).verdict
    session.store.blobs.path(verdict).unlink()
    with pytest.raises(reread.StoreError, match=verdict):
        run.record()


def test_a_kept_record_outlives_the_snapshots(desk):
    run, session = worked(desk, FAULTY), desk.session()
    before = [run.record(each) for each in FORMATS]
    needed = from_store.keep_details(session)
    for path in (desk.home / "snapshots").rglob("*.gz"):
        if path.stem not in needed:
            path.unlink()
    assert [reread.load(OP).record(each) for each in FORMATS] == before
    assert from_store.keep_details(session) == needed
    assert len(session.journal().all(ev.Kept)) == 1


def test_output_overwrites_only_when_asked(desk):
    worked(desk)
    mine = desk.write("record.html", "mine")
    refused = desk.command("record", OP, "--output", "record.html")
    assert (refused.code, mine.read_text()) == (2, "mine")
    assert "--force" in refused.err
    assert desk.command("record", OP, "--output", "record.html", "--force").code == 0
    assert mine.read_text("utf-8").startswith("<!doctype html>")
    assert [desk.command("record", OP, "--output", each).code for each in ("no/r.md", "papers")] == [2, 2]
    assert desk.command("record", OP, "--output", "-").out.startswith("# ")


@pytest.mark.parametrize("choice", [{"format": "pdf"}, {"lang": "xx"}])
def test_an_unknown_choice_is_refused(desk, choice):
    with pytest.raises(reread.UsageError, match="a record has no"):
        begun(desk).record(**choice)


@pytest.mark.parametrize(
    "link",
    [
        "javascript:alert({id})",
        "{id}",
        "https://{id}/x",
        "https://a.example{id}",
        "${BOOKS}/{id}",
        "https://me:pw@a.example/{id}",
        "https://a.example/{id}?api_key=abc123",
    ],
)
def test_a_link_is_a_plain_web_address(desk, link):
    desk.ledger()
    with pytest.raises(reread.ContractError, match=r"sources\.ledger\.link"):
        desk.begin(LEDGER.replace("key: id", f'key: id, link: "{link}"'))


def test_values_in_a_link_are_encoded(desk, data):
    extra = data(worked(desk, "a/b?c=d é,1,\n..,1,\n"))["extra_effects"]["unexpected"]
    links = {each["label"]: each["records"][0]["link"] for each in extra}
    assert links == {"a/b?c=d é": "https://books.example/rows/a%2Fb%3Fc%3Dd%20%C3%A9", "..": None}
