"""When a table is prefiltered, and how large tables and their hashes are kept."""

import csv
import io

import pytest
from support.prefiltering import begin_large

import reread
from reread.cli import execute
from reread.model.limits import DEFAULT_LIMITS, Limits
from reread.model.secrets.redaction import Redactor
from reread.model.tables import Shape
from reread.model.values.csv_lines import Lines
from reread.prefilter import row_hashes
from reread.prefilter.database import Database, scratch_database
from reread.store import blobs
from reread.store.snapshots import TableWriter


@pytest.fixture
def copying(tmp_path):
    """A run whose 200 rows count as large, with all but one of them written."""

    def begin(header="id,name", name="name {}", large_from=399, **limits):
        lines = [f"{header}\n", *(f"K{n},{name.format(n)}\n" for n in range(200))]
        (tmp_path / "rows.csv").write_text("".join(lines))
        (tmp_path / "copy.csv").write_text(lines[0])
        contract = {
            "inputs": {"rows": tmp_path / "rows.csv"},
            "sources": {"copy": {"type": "table", "path": tmp_path / "copy.csv", "key": "id"}},
            "require": {"copied": {"create": "copy", "each": "rows", "match": {"id": "{id}"}, "with": "row"}},
        }
        run = begin_large(
            contract, tmp_path, Limits(tidy_bytes=0, spool_bytes=1000, prefilter_records=large_from, **limits)
        )
        (tmp_path / "copy.csv").write_text("".join(lines[:-1]))
        return run

    return begin


def missing(run):
    return [step["match"] for step in run.plan().to_dict()["repair"]]


def test_a_table_is_prefiltered_from_the_limit_on(copying):
    run = copying()
    assert (missing(run), run.confirmed_by_prefilter()) == ([{"id": "K199"}], 199)
    run = run.under(prefilter_records=400)
    assert (missing(run), run.confirmed_by_prefilter()) == ([{"id": "K199"}], 0)


def test_a_record_too_long_for_duckdb_is_judged_all_the_same(copying):
    run = copying(name="x" * 300 + "{}").under(prefilter_line_bytes=100)
    assert (missing(run), run.confirmed_by_prefilter()) == ([{"id": "K199"}], 0)


def test_no_room_to_compare_is_an_error_that_loses_nothing(copying):
    run = copying()
    with pytest.raises(reread.StoreError, match="could not be compared"):
        run.under(prefilter_memory_bytes=1000).verify()
    assert run.verify().state == "partial"


def test_an_unchanged_large_table_takes_no_new_space(copying, tmp_path):
    run = copying()
    run.verify()
    plain = {path for path in (tmp_path / "home/snapshots").glob("??/*") if not path.suffix}
    run.verify()
    assert len(plain) >= 2
    assert {path for path in (tmp_path / "home/snapshots").glob("??/*") if not path.suffix} == plain
    assert not any((tmp_path / "home/snapshots/drafts").iterdir())


def test_a_damaged_large_snapshot_is_never_used(copying, tmp_path):
    run = copying()
    run.verify()
    (sealed,) = (
        path for path in (tmp_path / "home/snapshots").glob("??/*") if b"K199,name" in path.read_bytes()
    )
    sealed.write_bytes(sealed.read_bytes().replace(b"K199,name 199\n", b""))
    with pytest.raises(reread.StoreError, match="damaged"):
        run.verify()


def test_a_secret_column_of_a_tidy_file_is_hashed(copying, tmp_path):
    run = copying(header="id,password", name="hunter-{}")
    assert missing(run) == [{"id": "K199"}]
    assert not any(b"hunter-" in path.read_bytes() for path in (tmp_path / "home/snapshots").glob("??/*"))


@pytest.mark.parametrize(
    "secret", ["plain-secret-1", 'quo"ted-secret', "back\\slash-secret", "two,cells-secret"]
)
def test_a_credential_in_a_tidy_file_is_redacted_as_in_any_other(tmp_path, secret):
    records = [{"a": f"x {secret}", "b": "1"}, {"a": "two", "b": "cells-secret"}, {"a": "\u2028", "b": None}]
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(record.values() for record in records)
    shape, tables = Shape(columns=("a", "b")), []
    for batch in (records, Lines(text.getvalue().encode(), ("a", "b"), ",")):
        writer = TableWriter(blobs.FolderBlobs(tmp_path), Redactor([secret]))
        writer.add(batch, shape)
        tables.append(list(writer.finish(shape).scan()))
    assert tables[1] == tables[0] == [{"a": "x [redacted]", "b": "1"}, *records[1:]]


def test_an_unchanged_large_table_needs_no_room_even_while_it_is_read(copying, tmp_path, monkeypatch):
    run, written, real = copying(large_from=100), [], blobs._Writer.write
    run.verify()
    monkeypatch.setattr(blobs._Writer, "write", lambda self, data: written.append(data) or real(self, data))
    run.verify()
    assert not any(b"name 7\n" in data for data in written)
    lines = (tmp_path / "rows.csv").read_text().splitlines(keepends=True)
    for now, state in (
        (lines, "complete"),
        (lines[:-2], "partial"),
        ([*lines[:-3], "K197,x\n"], "unexpected"),
    ):
        (tmp_path / "copy.csv").write_text("".join(now))
        assert run.verify().state == state


@pytest.fixture
def reads_of_kept_hashes(monkeypatch):
    reads, real = [], Database.execute

    def execute(self, statement):
        if "read_parquet" in statement:
            reads.append(statement)
        real(self, statement)

    monkeypatch.setattr(Database, "execute", execute)
    return reads


@pytest.mark.parametrize(("least", "used"), [(200, 1), (201, 0)])
def test_a_large_input_is_hashed_once(copying, reads_of_kept_hashes, monkeypatch, least, used):
    run = copying(large_from=100, prehashed_rows=least)
    monkeypatch.setenv("REREAD_HOME", str(run.home))
    assert execute(["prune", "--older-than", "0d"]) == 0
    assert (missing(run), len(reads_of_kept_hashes)) == ([{"id": "K199"}], used)


def test_hashes_that_another_release_kept_are_ignored(copying, reads_of_kept_hashes, monkeypatch):
    with monkeypatch.context() as other_release:
        other_release.setattr(row_hashes, "line_hash", lambda forms: f"hash({', '.join(forms)})")
        run = copying(large_from=100, prehashed_rows=0)
    assert run._session.sealed().inputs["rows"].file.kept_hashes
    assert (missing(run), run.confirmed_by_prefilter(), reads_of_kept_hashes) == ([{"id": "K199"}], 199, [])


def test_an_interrupted_comparison_is_no_bug():
    with pytest.raises(KeyboardInterrupt), scratch_database("t", DEFAULT_LIMITS):
        raise RuntimeError("Query interrupted")
