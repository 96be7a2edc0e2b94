"""Jobs on CSV files. Each lays out its folder for `size` rows, and yields a Job."""

from itertools import chain

from benchmarks.speed.job import OPERATION_ID, Job
from benchmarks.speed.rows import (
    COLUMNS,
    fault_rows,
    faulty_import,
    import_contract,
    key,
    row,
    shuffled,
    write_csv,
)

LEDGER = {"type": "table", "path": "ledger.csv", "key": "id"}


def _rows(size):
    return map(row, range(size))


def _writing(folder, rows):
    return lambda: write_csv(folder / "ledger.csv", rows)


def _import(folder, size, written, planted, **effect):
    """All rows are to be copied into an empty ledger, and the agent writes `written`."""
    write_csv(folder / "wanted.csv", _rows(size))
    write_csv(folder / "ledger.csv", [])
    return Job(import_contract(LEDGER, **effect), _writing(folder, written), planted)


def _edit(folder, size, verb, wanted, written, planted, **effect):
    """An effect on the rows of a full ledger, by their ids."""
    write_csv(folder / "wanted.csv", wanted, ("id", "memo"))
    write_csv(folder / "ledger.csv", _rows(size))
    edited = {verb: "ledger", "each": "wanted", "match": {"id": "{id}"}, **effect}
    contract = {"inputs": {"wanted": "wanted.csv"}, "sources": {"ledger": LEDGER}, "require": {verb: edited}}
    return Job(contract, _writing(folder, written), planted)


def create(folder, size, every=None):
    yield _import(folder, size, *faulty_import(size, every))


def irreversible(folder, size):
    yield _import(folder, size, *faulty_import(size), irreversible=True)


def operators(folder, size):
    conditions = {"amount": {"min": 1}, "memo": {"regex": r"^order \d+$"}}
    yield _import(folder, size, *faulty_import(size), **{"with": conditions})


def row_operators(folder, size):
    conditions = {"amount": {"near": "{amount}", "within": "1%"}, "memo": {"like": "{memo}"}}
    yield _import(folder, size, *faulty_import(size), **{"with": conditions})


def one_match_bound(folder, size):
    """Only a `min` tells the items apart."""
    effect = {"match": {"status": "open"}, "with": {"amount": {"min": "{amount}"}}}
    yield _import(folder, size, map(row, shuffled(size)), [], **effect)


def near_match(folder, size):
    effect = {"match": {"amount": {"near": "{amount}", "within": "1%"}}, "with": {"status": "open"}}
    yield _import(folder, size, map(row, shuffled(size)), [], **effect)


def all_missing(folder, size):
    yield _with_reports(_import(folder, size, [], [("missing", key(n)) for n in range(size)]))


def all_unpaid(folder, size):
    missing = [("missing", key(n)) for n in range(size)]
    yield _with_reports(_import(folder, size, [], missing, irreversible=True))


def all_wrong(folder, size):
    written = (row(n, memo="typo") for n in shuffled(size))
    yield _with_reports(_import(folder, size, written, [("wrong", key(n)) for n in range(size)]))


def all_sound(folder, size):
    yield _with_reports(_import(folder, size, map(row, shuffled(size)), []))


def _with_reports(job):
    job.has_reports = True
    return job


def all_slipped(folder, size):
    """Each row holds the memo of the next, which is one finding. The last row's is another."""
    written = (row(n, memo=row(n + 1)["memo"]) for n in range(size))
    yield _import(folder, size, written, [("wrong", ["memo"]), ("wrong", key(size - 1))])


def one_match(folder, size):
    """Only `with` tells the items apart."""
    lost = size // 2
    written = (row(n) for n in shuffled(size) if n != lost)
    yield _import(folder, size, written, [("missing", "open")], match={"status": "open"})


def update(folder, size):
    skipped, misspelt, _ = fault_rows(size)
    memos = {skipped: row(skipped)["memo"], misspelt: "typo"}
    wanted = (row(n, memo=f"paid {n}") for n in range(size))
    written = (row(n, memo=memos.get(n, f"paid {n}")) for n in range(size))
    planted = [("missing", key(skipped)), ("wrong", key(misspelt))]
    yield _edit(folder, size, "update", wanted, written, planted, **{"with": {"memo": "{memo}"}})


def move(folder, size):
    left, copied, _ = fault_rows(size)
    wanted = (row(n, memo=f"NEW-{n}") for n in range(size))
    moved = (row(n, id=f"NEW-{n}") for n in range(size) if n != left)
    written = chain([row(left), row(copied)], moved)
    planted = [("missing", key(left)), ("duplicate", key(copied))]
    yield _edit(folder, size, "move", wanted, written, planted, **{"with": {"id": "{memo}"}})


def delete(folder, size):
    """The even rows are to go."""
    kept, lost = size // 4 * 2, size // 6 * 2 + 1
    written = (row(n) for n in range(size) if n == kept or (n % 2 and n != lost))
    planted = [("missing", key(kept)), ("deleted", key(lost))]
    yield _edit(folder, size, "delete", map(row, range(0, size, 2)), written, planted)


def count_all(folder, size):
    """Every open row is to be marked paid, by one effect that lists no rows."""
    skipped = size // 2
    write_csv(folder / "ledger.csv", _rows(size))
    paid = {"update": "ledger", "match": {"status": "open"}, "count": "all", "with": {"status": "paid"}}
    written = (row(n) if n == skipped else row(n, status="paid") for n in range(size))
    contract = {"sources": {"ledger": LEDGER}, "require": {"paid": paid}}
    yield Job(contract, _writing(folder, written), [("missing", key(skipped))])


def operation_field(folder, size):
    """Each imported row carries the run's operation id."""
    written, planted = faulty_import(size)
    columns = (*COLUMNS, "batch")
    write_csv(folder / "wanted.csv", _rows(size))
    write_csv(folder / "ledger.csv", [], columns)

    def work():
        write_csv(folder / "ledger.csv", (record | {"batch": OPERATION_ID} for record in written), columns)

    yield Job(import_contract(LEDGER | {"operation_field": "batch"}), work, planted)


def rules(folder, size):
    """The even rows are to be updated, the odd ones may change their status, and no amount may change."""
    skipped, repriced = size // 4 * 2, size // 6 * 2 + 1
    faults = {skipped: row(skipped), repriced: row(repriced, amount="0.01")}
    wanted = (row(n, memo="paid") for n in range(0, size, 2))
    written = (faults.get(n) or row(n, **{"status" if n % 2 else "memo": "paid"}) for n in range(size))
    planted = [("missing", key(skipped)), ("out_of_scope", key(repriced))]
    job = _edit(folder, size, "update", wanted, written, planted, **{"with": {"memo": "{memo}"}})
    job.contract["allow"] = [{"in": "ledger", "fields": ["status"]}]
    job.contract["forbid"] = [{"in": "ledger", "fields": ["amount"]}]
    yield job


def unchanged(folder, size):
    write_csv(folder / "ledger.csv", _rows(size))
    yield Job({"sources": {"ledger": LEDGER}, "require": {}}, lambda: None, [], unchanged=True)


def ref(folder, size):
    """Each invoice gets a generated number, and a line that refers to it."""
    lost, misspelt, _ = fault_rows(size)
    invoices, lines = ("number", *COLUMNS), ("id", "invoice", "amount")

    def work():
        write_csv(folder / "ledger.csv", (row(n, number=n + 7000) for n in shuffled(size)), invoices)
        written = (row(n, invoice=n + 7000) for n in range(size) if n != lost)
        faulty = (line | {"amount": "0.01"} if line["id"] == key(misspelt) else line for line in written)
        write_csv(folder / "lines.csv", faulty, lines)

    write_csv(folder / "wanted.csv", _rows(size))
    write_csv(folder / "ledger.csv", [], invoices)
    write_csv(folder / "lines.csv", [], lines)
    contract = import_contract(LEDGER | {"key": "number"})
    contract["sources"]["lines"] = {"type": "table", "path": "lines.csv", "key": "id"}
    contract["require"]["itemised"] = {
        "create": "lines",
        "each": "wanted",
        "match": {"id": "{id}"},
        "with": {"invoice": {"ref": "listed.number"}, "amount": "{amount}"},
    }
    yield Job(contract, work, [("missing", key(lost)), ("wrong", key(misspelt))])


def _checked(folder, size, checks, failing):
    """One row is spoilt in a ledger that may change freely."""
    spoilt = row(size // 2, amount="-1.00", contact=row(0)["contact"], status=None)
    write_csv(folder / "wanted.csv", _rows(size))
    write_csv(folder / "ledger.csv", _rows(size))
    contract = {
        "inputs": {"wanted": "wanted.csv"},
        "sources": {"ledger": LEDGER},
        "allow": [{"in": "ledger"}],
        "check": checks,
    }
    written = (spoilt if n == size // 2 else row(n) for n in range(size))
    return Job(contract, _writing(folder, written), [("invariant", name) for name in failing])


def checks(folder, size):
    five_checks = {
        "total": {"in": "ledger", "sum": "amount", "equals": {"in": "wanted", "sum": "amount"}},
        "one_each": {"in": "ledger", "unique": ["contact"]},
        "same_ids": {"in": "ledger", "values": "id", "equals": {"in": "wanted", "values": "id"}},
        "has_status": {"in": "ledger", "every": {"status": {"empty": False}}},
        "size": {"in": "ledger", "count": size},
    }
    yield _checked(folder, size, five_checks, ["total", "one_each", "has_status"])


def sql_check(folder, size):
    sql = "select id from ledger l join wanted w using (id) where l.amount::decimal(18,2) < w.amount::decimal"
    yield _checked(folder, size, {"no_less": {"sql": f"{sql}(18,2)"}}, ["no_less"])


def sql_input(folder, size):
    job = _import(folder, size, *faulty_import(size), each="due")
    job.contract["inputs"]["due"] = {"sql": "select * from wanted where amount::decimal(18,2) > 0"}
    yield job
