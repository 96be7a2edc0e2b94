"""What `draft` infers, kind by kind, and how the command behaves."""

import csv
import json
import os
import re
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import duckdb
import pytest

import reread
from reread.cli import execute
from reread.contract.document import read_document
from reread.features.authoring.draft.command import draft
from reread.features.authoring.draft.templates import find_template
from reread.features.authoring.draft.values import quoted
from reread.model.limits import DEFAULT_LIMITS, Limits
from reread.runs.context import context_at
from reread.runs.session import Session

DATABASE = "{db: {type: sql, path: shop.db}}"
FILES = "{box: {type: files, path: box}}"
TICKETS = """
create table tickets (id integer primary key, status text, owner text, updated_at text, version integer);
insert into tickets values (1, 'open', 'ana', '2020-01-01 10:00:00', 1),
  (2, 'held', 'ana', '2020-01-02 10:00:00', 4),
  (3, 'open', 'bo', '2020-01-03 10:00:00', 2), (4, 'done', 'bo', '2020-01-04 10:00:00', 1),
  (5, 'open', 'cy', '2020-01-05 10:00:00', 7);
"""


@pytest.fixture(autouse=True)
def _folder(tmp_path, monkeypatch):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("REREAD_HOME", str(tmp_path / "home"))


def sql(script):
    with closing(sqlite3.connect("shop.db")) as database:
        database.executescript(script)


def table(name, *rows):
    with Path(name).open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows(rows)


def box(**files):
    Path("box").mkdir(exist_ok=True)
    for name, text in files.items():
        Path("box", name).write_text(text, encoding="utf-8")


def begin(sources, more=""):
    Path("c.yaml").write_text(f"reread: 1\ntask: A job.\nsources: {sources}\nrequire: {{}}\n{more}", "utf-8")
    return reread.begin("c.yaml", operation_id="op-1")


def made(run, *inputs, limits=DEFAULT_LIMITS):
    run.verify()
    drafted = draft(Session(context_at(None, limits), "op-1"), [Path(each) for each in inputs])
    assert (drafted.state, drafted.problems) == ("complete", []), drafted.text
    contract = read_document(drafted.text).value
    return drafted, contract, list(contract["require"].values())


def test_a_filter_becomes_count_all_and_stamps_and_counters_are_ignored():
    sql(TICKETS)
    run = begin(DATABASE)
    sql(
        "update tickets set status = 'done', updated_at = datetime(), version = version + 1 "
        "where status = 'open'"
    )
    drafted, contract, effects = made(run)
    assert effects == [
        {"update": "db.tickets", "count": "all", "match": {"status": "open"}, "with": {"status": "done"}}
    ]
    assert contract["sources"]["db"]["tables"] == {"tickets": {"ignore": ["updated_at", "version"]}}
    assert "enshrines whatever that run did" in drafted.text.split("reread: 1")[0]
    assert drafted.text.count("# review:") == drafted.guesses == 5


def test_records_that_were_right_already_stay_in_the_input():
    sql(TICKETS)
    table("owners.csv", ("ticket", "owner"), (1, "cy"), (2, "ana"), (3, "di"))
    run = begin(DATABASE)
    sql("update tickets set owner = 'cy' where id = 1; update tickets set owner = 'di' where id = 3")
    assert made(run)[2] == [
        {"update": "db.tickets", "each": "owners", "match": {"id": "{ticket}"}, "with": {"owner": "{owner}"}}
    ]


def test_deleting_every_record_of_those_listed():
    sql(TICKETS)
    table("leavers.csv", ("person",), ("ana",), ("cy",))
    run = begin(DATABASE)
    sql("delete from tickets where owner <> 'bo'")
    _, contract, [effect] = made(run)
    assert "o.person = t.owner" in contract["inputs"][effect["each"]]["sql"]


def test_a_filtered_input_with_generated_keys_and_a_ref():
    sql("""create table notes (id integer primary key, payment_id integer, text text);
           create table payments (id integer primary key, "order" text, amount text, code text)""")
    rows = [("A1", "10.5", "yes"), ("B2", "7", "no"), ("C3", "8.25", "yes"), ("D4", "3", "yes")]
    table("orders.csv", ("order", "amount", "approved"), *rows)
    run = begin(DATABASE)
    sql("""insert into payments values (71, 'C3', '8.25', 'x'),
             (72, 'A1', '10.50', 'q'), (73, 'D4', '3.00', 'k');
           insert into notes values (1, 72, 'Paid'), (2, 73, 'Paid'), (3, 71, 'Paid')""")
    _, contract, (notes, payments) = made(run)
    assert contract["inputs"][payments["each"]]["sql"].endswith("where approved = 'yes'")
    assert (payments["match"], payments["irreversible"]) == ({"order": "{order}"}, True)
    assert payments["with"] == {"amount": "{amount}", "code": {"empty": False}}
    assert (notes["each"], notes["match"]) == (
        payments["each"],
        {"payment_id": {"ref": "payments_created.id"}},
    )


def test_what_nothing_explains_is_listed_and_stays_text():
    table("list.csv", ("code", "note"), ("a", "x"))
    run = begin("{list: {type: table, path: list.csv, key: code}}")
    table("list.csv", ("code", "note"), ("a", "x"), ("007", "{operation_id} ${HOME}"), ("NO", '"\n# }}'))
    drafted, _, [effect] = made(run)
    assert drafted.listed == ["list_created"]
    assert [row["code"] for row in effect["each"]] == ["007", "NO"]


def test_a_table_without_a_key_gets_one():
    table("list.csv", ("id", "state"), (1, "new"), (2, "new"), (3, "old"))
    run = begin("{list: {type: table, path: list.csv}}")
    table("list.csv", ("id", "state"), (1, "seen"), (2, "seen"), (3, "old"))
    _, contract, [effect] = made(run)
    assert (contract["sources"]["list"]["key"], effect["match"]) == ("id", {"state": "new"})


def test_a_swap_a_rewrite_a_deletion_and_an_empty_folder():
    box(a="one", b="two", c="three", d="four")
    run = begin(FILES)
    box(a="two", b="one", c="more")
    Path("box/d").unlink()
    Path("box/new").mkdir()
    assert [next(iter(effect.items())) for effect in made(run)[2]] == [
        *(("move", "box"), ("write", "box"), ("delete", "box"), ("create", "box.folders"))
    ]


def test_files_that_were_filed_are_not_filed_again():
    box(a="1", b="2")
    run = begin(FILES)
    for name in "ab":
        os.renames(f"box/{name}", f"box/done/{name}")
    _, contract, [effect] = made(run)
    assert contract["inputs"][effect["each"]]["sql"].endswith("where path = name")
    assert effect["with"] == {"path": "done/{name}"}


def test_a_file_for_each_row_and_one_more():
    box()
    table("../people.csv", ("id", "name"), ("P-1", "Ana"), ("P-2", "Bo"), ("P-3", "Cy"))
    run = begin(FILES)
    box(**{f"letter_P-{n}.txt": f"Dear {n}" for n in (1, 2, 3)}, **{"index.html": "3"})
    _, contract, effects = made(run, "../people.csv")
    assert contract["inputs"] == {"people": "../people.csv"}
    paths = sorted((effect["match"]["path"] for effect in effects), key=str)
    assert paths == ["letter_{id}.txt", {"glob": "*.html"}]


def test_a_file_that_changed_during_the_run_explains_nothing():
    box()
    run = begin(FILES)
    box(k1="x", k2="y")
    table("log.csv", ("file",), ("k1",), ("k2",))
    os.utime("log.csv", (4e9, 4e9))
    assert made(run)[0].listed == ["box_created"]


def test_what_the_contract_allows_is_not_required():
    sql(TICKETS + "create table log (line text)")
    run = begin(DATABASE, "allow: [{in: db.log}]")
    sql("delete from tickets where id = 4; insert into log values ('gone')")
    _, contract, effects = made(run)
    assert (effects, contract["allow"]) == (
        [{"delete": "db.tickets", "match": {"id": 4}}],
        [{"in": "db.log"}],
    )


@pytest.mark.parametrize("with_input", [False, True])
def test_no_secret_and_no_hash_is_written(with_input):
    sql("create table users (id integer primary key, login text, password text, pin text, more text)")
    if with_input:
        rows = [("ana", "hunter-one", "49173"), ("bo", "hunter-two", "49173")]
        table("users.csv", ("login", "password", "pin"), *rows)
    run = begin("{db: {type: sql, path: shop.db, secret: [pin]}}")
    sql(
        "insert into users values (1, 'ana', 'hunter-one', '49173', 'x'), "
        "(2, 'bo', 'hunter-two', '49173', 'x')"
    )
    drafted, _, [effect] = made(run)
    assert not any(word in drafted.text for word in ("hunter", "49173", "Secret"))
    assert not re.search(r"[0-9a-f]{12}", drafted.text)
    expected = {"password": "{password}", "pin": "{pin}"} if with_input else {}
    assert effect["with"] == {**expected, "more": "x"}


def test_from_a_watch_to_a_verdict(capsys):
    box(a="1", b="2", c="3")
    table("names.csv", ("old", "new"), ("a", "x"), ("b", "y"))
    script = "import csv, os\nfor r in csv.DictReader(open('names.csv')):"
    script += " os.rename('box/' + r['old'], 'box/' + r['new'])"
    agent = ["--", sys.executable, "-c", script]
    assert execute(["watch", ".", "--json", *agent]) == 0
    operation_id = json.loads(capsys.readouterr().out)["operation_id"]
    assert execute(["draft", operation_id, "--output", "contract.yaml"]) == 0
    assert "is complete" in capsys.readouterr().out
    table("names.csv", ("old", "new"), ("c", "z"))
    assert execute(["run", "contract.yaml", *agent]) == 0


def test_a_file_is_replaced_only_when_asked(capsys):
    box(a="1")
    run = begin(FILES)
    box(b="2")
    run.verify()
    Path("mine.yaml").write_text("mine")
    assert execute(["draft", "op-1", "--output", "mine.yaml"]) == 2
    assert "--force" in capsys.readouterr().err
    assert Path("mine.yaml").read_text() == "mine"
    assert execute(["draft", "op-1", "--output", "mine.yaml", "--force", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["contract"] == Path("mine.yaml").read_text("utf-8")
    assert execute(["draft", "op-1", "--output", "../away.yaml"]) == 0
    assert "paths are relative to" in capsys.readouterr().out


def test_a_dash_as_output_prints_the_contract(capsys):
    box(a="1")
    run = begin(FILES)
    box(b="2")
    run.verify()
    assert execute(["draft", "op-1"]) == 0
    printed = capsys.readouterr().out
    assert "require:" in printed
    assert execute(["draft", "op-1", "--output", "-"]) == 0
    assert capsys.readouterr().out == printed
    assert not Path("-").exists()


def test_a_draft_that_does_not_pass_its_run_says_so(capsys):
    box(a="1")
    run = begin(FILES, "forbid: [{in: box, change: delete}]")
    Path("box/a").unlink()
    run.verify()
    assert execute(["draft", "op-1"]) == 11
    shown = capsys.readouterr()
    assert "does not pass that very run" in shown.out
    assert "the contract forbids this" in shown.err


def test_runs_that_cannot_be_drafted_from(capsys):
    sql(TICKETS)
    run = begin(DATABASE)

    def refusal(*more):
        assert execute(["draft", "op-1", *more]) == 2
        return capsys.readouterr().err

    assert "has not been read" in refusal()
    run.verify()
    assert "changed nothing" in refusal()
    Path("empty.csv").touch()
    assert "empty.csv cannot be used" in refusal("--input", "empty.csv")
    Path("shop.db").write_text("no database" * 100)
    run.verify()
    assert "needs a whole reading" in refusal()


def test_the_limit_on_rows():
    box()
    table("names.csv", ("file",), ("k1",), ("k2",))
    run = begin(FILES)
    box(k1="x", k2="y")
    assert made(run, "names.csv", limits=Limits(draft_rows=2))[0].listed == []
    assert made(run, limits=Limits(draft_rows=1))[0].listed == ["box_created"]
    with pytest.raises(reread.UsageError, match="more than 1 rows"):
        made(run, "names.csv", limits=Limits(draft_rows=1))


def test_a_template_is_not_misled_by_a_short_value():
    assert find_template(["v1-1.txt", "v1-2.txt"], {"n": ["1", "2"]}) == ("v1-{n}.txt", ["n"])
    assert find_template(["a1", "b2"], {"n": ["1", "2"]}) is None


def test_sql_keywords_are_quoted():
    words = duckdb.sql("select keyword_name from duckdb_keywords() where keyword_category = 'reserved'")
    assert [word for (word,) in words.fetchall() if quoted(word) == word] == []


@pytest.mark.skipif(sys.platform == "win32", reason="it needs permissions")
@pytest.mark.parametrize(
    ("text", "mode", "verb"), [(None, 0o600, "update"), ("y", 0o644, "write"), ("y", 0o755, "write")]
)
def test_a_file_that_only_got_other_permissions_was_not_written(text, mode, verb):
    box(a="x")
    Path("box/a").chmod(0o644)
    run = begin(FILES)
    box(**{"a": text} if text else {})
    Path("box/a").chmod(mode)
    [effect] = made(run)[2]
    assert effect[verb] == "box"
    assert ("permissions" in effect["with"]) == (mode != 0o644)
