"""Wherever the SQL for an operator answers at all, it answers as the judge does."""

import datetime as dt
from decimal import Decimal
from itertools import product

import pytest

from reread.contract.model import Template, Test
from reread.judge.matching.bindings import Bindings
from reread.judge.matching.conditions import meets
from reread.judge.matching.views import View
from reread.model.limits import DEFAULT_LIMITS
from reread.model.tables import ColumnType, Shape, Table
from reread.model.values.placeholders import Placeholder
from reread.prefilter.conditions import Answers
from reread.prefilter.database import scratch_database
from reread.prefilter.equalities import expected_cell
from reread.prefilter.scan import Scan
from reread.prefilter.table_groups import CannotFilterError

TEXTS = [
    "a",
    "A",
    " a",
    "a\n",
    "a  b",
    "A B",
    "",
    " ",
    "\u00a0",
    "José",
    "Jose\u0301",
    "JOSÉ",
    "ß",
    "SS",
    "µ",
    "ǅ",
]
TEXTS += [
    "7",
    "007",
    "7.0",
    "7.07",
    "7.08",
    "-7",
    "1.234",
    "1,234",
    "1234",
    "$7",
    "USD 7",
    "usd 7",
    "7%",
    "٧",
]
TEXTS += [
    "INV-1",
    "INV-12",
    "inv-1, paid",
    "see INV-1.5",
    "no 7",
    "no 77",
    "-$ 7",
    "no 7 000",
    "1 234",
    "234",
]
TEXTS += ["2026-04-03", "2026-04-04", "2026-04-03T23:30:00-05:00", "2026-04-04T04:33:00Z", "2026-02-30"]
TEXTS += ["op-42", "op-42-b", "by op-42", "true", "a*", "a_", "a\\", "[secret:0123456789abcdef]"]
TYPED = [
    None,
    7,
    0,
    Decimal("7.00"),
    Decimal("1.234"),
    10**20,
    True,
    False,
    [],
    ["a"],
    {},
    dt.date(2026, 4, 3),
]
TYPED += [dt.datetime(2026, 4, 3, 12, tzinfo=dt.UTC)]
VALUES = {"operation_id": "op-42"}


def filled(*parts):
    return Template(tuple(Placeholder(part[1:]) if part[0] == "$" else part for part in parts))


ROW = filled("$wanted")
PER_ITEM = [(Test(op, ROW),) for op in ("equals", "min", "max", "like", "contains", "contains_like", "glob")]
PER_ITEM += [(Test("near", ROW), Test("within", reach)) for reach in ("1%", Decimal("0.07"), "5m", "1d")]
PER_ITEM += [(Test("glob", filled("$wanted", "*")),), (Test("contains", filled("no ", "$wanted")),)]
PER_ITEM += [(Test("not", (Test("one_of", [(Test("equals", ROW),), (Test("min", 8),)]),)),)]
FIXED = [
    Test("regex", each) for each in (r"^\w+$", "^a$", r"\d", "(?i)jos", r"^[^a]\b", "^Jos.$", "a_", "%", "")
]
FIXED += [Test("glob", each) for each in ("a*", "?", "Jos?", "INV-[0-9]", "[!a]*", "a_", "a\\")]
FIXED += [Test("type", each) for each in ("text", "number", "date", "boolean", "formula", "error")]
FIXED += [
    Test(op, each) for op in ("contains", "contains_like") for each in ("7", "7.00", "usd 7", "op-42", 7)
]
FIXED += [Test("contains", filled("$operation_id")), Test("empty", True), Test("empty", False)]
FIXED += [
    Test(op, each) for op in ("is", "equals", "min") for each in ("a", "7", 7, True, None, "2026-04-03")
]


def compare(conditions, records, found_type, wanted_type, blank_is_null):
    """Yields each condition that SQL answered for some record."""
    types = {
        name: ColumnType(kind) for name, kind in (("found", found_type), ("wanted", wanted_type)) if kind
    }
    table = Table.of(records, Shape(types=types, blank_is_null=blank_is_null, local_numbers=blank_is_null))
    view = View("t", [table], {}, b"")
    with scratch_database("t", DEFAULT_LIMITS) as database:
        scan = Scan(database.with_file(table), view, DEFAULT_LIMITS)
        answers = Answers(Bindings(VALUES), lambda operand: expected_cell(operand, scan, VALUES))
        columns = [answers.meets(scan.cell("found"), condition) for condition in conditions]
        rows = list(database.rows(f"select {scan.irregular}, {', '.join(columns)} from {scan.source()}"))
    for record, (irregular, *row) in zip(records, rows, strict=True):
        for condition, answer in zip(conditions, row, strict=True):
            if answer is not None and not irregular:
                judged = meets(
                    record, {"found": condition}, view, Bindings(VALUES, record, view), any_of=False
                )
                assert answer is judged, (record, condition)
                yield repr(condition)


@pytest.mark.parametrize(
    ("found_type", "wanted_type", "blank_is_null"),
    [
        (None, None, True),
        (None, None, False),
        ("number", None, False),
        ("text", None, True),
        ("date", None, True),
    ],
)
@pytest.mark.no_cover
def test_sql_agrees_with_the_judge(found_type, wanted_type, blank_is_null):
    values, options = TEXTS + TYPED, (found_type, wanted_type, blank_is_null)
    # A declared type changes little about text, so fewer texts are tried beside it.
    paired = values[::4] + TYPED if found_type or wanted_type or not blank_is_null else values
    pairs = [{"found": found, "wanted": wanted} for found, wanted in product(paired, paired)]
    assert len(set(compare(PER_ITEM, pairs, *options))) == len(PER_ITEM)
    fixed = [(test,) for test in FIXED]
    assert len(set(compare(fixed, [{"found": value} for value in values], *options))) == len(fixed)


@pytest.mark.parametrize(
    "pattern", ["(a+)+$", r"(a)\1", "(?=a)", "[[:alpha:]]", r"\pL", "a{,2}", "(?m)^a", "a++"]
)
def test_a_regex_that_the_engines_may_read_apart_is_left_to_the_judge(pattern):
    with pytest.raises(CannotFilterError):
        list(compare([(Test("regex", pattern),)], [{"found": "a"}], None, None, False))
