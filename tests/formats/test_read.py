import gzip
import io
import os

import openpyxl
import pytest
from support.table_files import gather, read_saved

from reread.formats.options import InputOptions
from reread.formats.read import read_file
from reread.model.errors import ReadError
from reread.model.limits import Limits

CONTENTS = [
    "id,n\na,b\n",
    "id\tn\na\tb\n",
    '[{"id": "a", "n": "b"}]',
    '[\n  {"id": "a", "n": "b"}\n]\n',
    '[{"id": "a",\n  "n": "b"}]\n',
]


@pytest.mark.parametrize("name", ["t.csv", "t.TSV", "t.json", "t.jsonl", "t.xls", "t.parquet", "t"])
def test_content_outranks_the_name(tmp_path, name):
    for content in CONTENTS:
        assert read_saved(tmp_path / name, content).records == [{"id": "a", "n": "b"}]
    assert read_saved(tmp_path / name, '{"id": 1}\n{"id": 2}\n').rows == [[1], [2]]


def test_a_workbook_is_read_as_an_input(tmp_path):
    book, saved = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["id"])
    book.active.append(["a"])
    book.save(saved)
    assert read_saved(tmp_path / "t.xlsx", saved.getvalue()).records == [{"id": "a"}]


@pytest.mark.parametrize("header", ["[id],[n]", "{id},{n}", "PAR1,PAR2"])
def test_a_header_that_only_looks_like_another_format(tmp_path, header):
    assert read_saved(tmp_path / "t.csv", f"{header}\n1,2\n").rows == [["1", "2"]]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("t.csv", b"<!DOCTYPE html><p>Sign in", "HTML"),
        ("t.csv", gzip.compress(b"a,b\n"), "gzip"),
        ("t.csv", b"a,b\n1,2\n" + b"\0" * 64, "zero bytes"),
        ("t.json", b"", "empty"),
        ("t.json", b"Error: denied, try again", "not JSON"),
        ("t.json", b"// exported\n[]", "comment"),
        ("t.jsonl", b"oops\n", "not JSON"),
        ("t.json", b'{"error": "denied"}', "records"),
        ("t.parquet", b"", "cut short"),
    ],
)
def test_what_is_no_table_is_refused_by_name(tmp_path, name, content, cause):
    with pytest.raises(ReadError, match=cause) as caught:
        read_saved(tmp_path / name, content)
    assert name in str(caught.value)


def test_a_missing_file_and_a_folder(tmp_path):
    for path, cause in ((tmp_path / "no.csv", "does not exist"), (tmp_path, "folder")):
        with pytest.raises(ReadError, match=cause):
            list(read_file(path, InputOptions()))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused(tmp_path):
    os.mkfifo(tmp_path / "t.csv")
    with pytest.raises(ReadError, match="pipe"):
        list(read_file(tmp_path / "t.csv", InputOptions()))


@pytest.mark.parametrize("pieces_read", [1, 2, 3])
def test_a_file_that_changes_while_it_is_read(tmp_path, pieces_read):
    path = tmp_path / "t.csv"
    path.write_text("a,b\n1,2\n3,4\n")
    pieces = read_file(path, InputOptions(), limits=Limits(batch_records=1))
    first = [next(pieces) for _ in range(pieces_read)]
    with path.open("a") as file:
        file.write("5,")
    table = gather([*first, *pieces])
    assert len(table.records) == pieces_read - 1
    assert [(str(gap.reason), gap.transient) for gap in table.gaps] == [
        ("t.csv: it changed while it was read", True)
    ]


@pytest.mark.parametrize("units", [",$,-", ",(EUR),", ",,kg"])
def test_an_input_with_a_row_of_units_is_refused_until_the_header_is_given(tmp_path, units):
    content = f"id,amount,weight\n{units}\nA-1,12.50,3\n"
    with pytest.raises(ReadError, match="looks like units"):
        read_saved(tmp_path / "t.csv", content)
    assert len(read_saved(tmp_path / "t.csv", content, header_row=1).rows) == 2


@pytest.mark.parametrize("first", ["Bo,n/a,", ",12,", "Bo,,", ",about 5,"])
def test_a_first_record_with_gaps_is_no_row_of_units(tmp_path, first):
    rows = read_saved(tmp_path / "t.csv", f"id,amount,weight\n{first}\nAl,12.50,3\n").rows
    assert rows == [[cell or None for cell in first.split(",")], ["Al", "12.50", "3"]]


@pytest.mark.parametrize("content", ['[{"id": 1},\n]', '[{"id": 1,}]'])
def test_a_last_comma_in_json_is_named(tmp_path, content):
    with pytest.raises(ReadError, match="a comma stands before the closing bracket"):
        read_saved(tmp_path / "t.json", content)
