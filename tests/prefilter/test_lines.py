"""A tidy CSV file is hashed a whole line at a time, with the same result as a cell at a time."""

import csv
import random

import pytest
from support.prefiltering import agreed, begin_large

from reread.judge.matching.views import View
from reread.model.limits import DEFAULT_LIMITS, Limits
from reread.model.tables import Shape
from reread.model.values.csv_lines import Lines, spell_lines
from reread.prefilter.cells import line_hash
from reread.prefilter.database import scratch_database
from reread.prefilter.scan import Scan
from reread.store.blobs import FolderBlobs
from reread.store.snapshots import TableWriter

NAMES = ("a", "b", "c")
ROWS = [[f"K{n}", f"name {n}", "open"] for n in range(100)]


def test_a_line_has_the_hash_and_the_cells_of_its_row(tmp_path):
    pick = random.Random(1)
    odd = ["", ",", '"', '""', " ", "é", "\\1", "x,y", "'", "\x01"]
    cells = [["".join(pick.choices(odd, k=2)) for _ in NAMES] for _ in range(500)]
    rows = [*[["p", "", "q"]] * 1000, ["a,b", "c", ""], ["a", "b,c", ""], ["a", "b", "c"], *cells]
    lines = spell_lines([dict(zip(NAMES, row, strict=True)) for row in rows], ",") + b'"a","b",""\n'
    writer, shape = TableWriter(FolderBlobs(tmp_path)), Shape(columns=NAMES)
    writer.add(Lines(lines, NAMES, ","), shape)
    table = writer.finish(shape)
    scan = Scan(table, View("t", [table], {}, b""), DEFAULT_LIMITS)
    selected = f"{line_hash([scan.cell(name).text for name in NAMES])}, cell_0, cell_2"
    assert "cell_1" not in scan.query(selected)
    with scratch_database("t", DEFAULT_LIMITS) as database:
        by_line = list(database.rows(scan.query(selected)))
        assert by_line == list(database.rows(f"select {selected} from {scan.source()}"))
    assert len({digest for digest, _, _ in by_line}) == len({*map(tuple, rows), ("a", "b", "")})


@pytest.fixture
def copied(tmp_path):
    def save(name, rows, **style):
        with (tmp_path / name).open("w", newline="") as file:
            csv.writer(file, **style).writerows([NAMES, *rows])
        return tmp_path / name

    def copied(wanted, written, **style):
        contract = {
            "inputs": {"rows": save("rows.csv", wanted)},
            "sources": {"t": {"type": "table", "path": save("t.csv", [], **style), "key": "a"}},
            "require": {"done": {"create": "t", "each": "rows", "match": {"a": "{a}"}, "with": "row"}},
        }
        run = begin_large(contract, tmp_path, Limits(tidy_bytes=0, prefilter_records=0, prehashed_rows=0))
        save("t.csv", written, **style)
        return [finding["kind"] for finding in agreed(run)["findings"]], run.confirmed_by_prefilter()

    return copied


@pytest.mark.parametrize("style", [{}, {"quoting": csv.QUOTE_ALL}, {"delimiter": ";"}])
def test_a_copy_in_another_style_is_set_aside_and_a_comma_that_moved_is_not(copied, style):
    wanted = [*ROWS, ["L", "x,y", "z"], ["M", "x,y", "z"]]
    assert copied(wanted, [*wanted[:-1], ["M", "x", "y,z"]], **style) == (["wrong"], 101)


@pytest.mark.parametrize("wanted", [ROWS, [*ROWS, ROWS[7]], [*ROWS, ["K7", "name 7", "paid"]]])
def test_a_repeated_key_is_found_even_if_the_input_asks_for_it(copied, wanted):
    kinds, _ = copied(wanted, [*ROWS, wanted[-1]])
    assert "duplicate" in kinds


def test_an_effect_that_names_no_field_has_no_line_to_hash(tmp_path):
    (table := tmp_path / "t.csv").write_text("a,b\n1,x\n")
    contract = {
        "sources": {"t": {"type": "table", "path": table, "key": "a"}},
        "require": {"one": {"create": "t"}},
    }
    run = begin_large(contract, tmp_path, Limits(tidy_bytes=0, prefilter_records=0))
    table.write_text("a,b\n1,x\n2,y\n")
    assert agreed(run)["state"] == "complete"
