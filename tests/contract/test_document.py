import datetime as dt
import json
import os
import subprocess
import sys
from decimal import Decimal
from pathlib import PurePosixPath

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.contract.document import document_text, read_document
from reread.contract.parse import read_contract_text
from reread.model.errors import ContractError
from reread.model.limits import DEFAULT_LIMITS, NESTING, Limits


@pytest.fixture(params=["c", "python"])
def parser(request, monkeypatch):
    if request.param == "python":
        monkeypatch.delattr(yaml, "CBaseLoader", raising=False)


def value(text, limits=DEFAULT_LIMITS):
    return read_document(text, limits=limits).value


def error(text, file="c.yaml", limits=DEFAULT_LIMITS):
    with pytest.raises(ContractError) as caught:
        read_document(text, file, limits)
    return str(caught.value)


@pytest.mark.usefixtures("parser")
class TestYaml:
    def test_text_keeps_its_spelling(self):
        words = ["007", "NO", "12:30", "1e3", "2026-12-25", "1_000", "+34", ".5", "0x1F", "True", "NULL", "٣"]
        assert value("".join(f"- {word}\n" for word in words)) == words

    def test_what_is_not_text(self):
        found = value("- null\n- ~\n-\n- true\n- false\n- -12\n- 1234.50\n- -0\n- '1'\n- 'null'\n- ''")
        assert found == [None, None, None, True, False, -12, Decimal("1234.50"), 0, "1", "null", ""]
        assert [str(each) for each in found[6:8]] == ["1234.50", "-0"]

    def test_keys_are_text(self):
        assert list(value("1: a\ntrue: b\nnull: c\n1.50: d")) == ["1", "true", "null", "1.50"]

    def test_lines(self):
        lines = read_document("# note\r\na:\r\n  - x\r\n  - b: 1\r\n    c: 2\r\n").lines
        assert dict(lines) == {(): 2, ("a",): 2, ("a", 0): 3, ("a", 1): 4, ("a", 1, "b"): 4, ("a", 1, "c"): 5}

    def test_aliases_and_merges(self):
        document = read_document("a: &a {x: 1, y: 1}\nb: &b {y: 2, z: 2}\nc:\n  x: 3\n  <<: [*a, *b]\nd: *a")
        assert document.value["c"] == {"x": 3, "y": 1, "z": 2}
        assert document.value["d"] == {"x": 1, "y": 1}
        assert [document.lines["c", key] for key in "xyz"] == [4, 1, 2]

    def test_braces_and_quotes_that_are_fine(self):
        text = "a: {b: }\ntables: {December}\nurl: ${URL}/x\nc: x-{y}\nd:\n  e:\ntask: “Do it”"
        assert value(text) == {
            "a": {"b": None},
            "tables": {"December": None},
            "url": "${URL}/x",
            "c": "x-{y}",
            "d": {"e": None},
            "task": "“Do it”",
        }

    @pytest.mark.parametrize(
        ("text", "line", "says"),
        [
            ("a:\n  b: 1\n  b: 2", 3, "a.b: The key 'b' is repeated: it is on line 2"),
            ("1: a\n'1': b", 2, "repeated"),
            ("a: 1\nb: !!python/object:os.getcwd []", 2, "tags are not allowed"),
            ("a: 1\n---\nb: 1", 2, "one YAML document"),
            ("a: &x [*x]", 1, "alias of nothing"),
            ("a:\n  <<: 1", 2, "takes mappings"),
            ("? [a]\n: 1", 1, "A key must be text"),
            ("a:\n\tb: 1", 2, "not tabs"),
            ("a: 1\nb: {path: “{old}”}", 2, "straight quotes"),
            ("a: 1\npath: “old.pdf”", 2, "straight quotes"),
            ("a: 1\nmatch: {path: {old}}", 2, 'quotes: "{old}"'),
            ("a: 1\npath: { old }", 2, 'quotes: "{old}"'),
            ("a: 1\npath: {{old}}", 2, 'quotes: "{old}"'),
            ("a: 1\nrun: [x, {id}]", 2, 'quotes: "{id}"'),
            ("a: 1\npath: {year}/{name}\nb: 1", 2, 'quotes: "{year}"'),
            ("a: 1\nh: {Authorization: Bearer ${TOKEN}}", 2, 'quotes: "${TOKEN}"'),
            ("a: 1\nh: {x: 1,\n  url: ${URL}/a}", 3, 'quotes: "${URL}"'),
            ("a: 1\nglob: *.pdf", 2, "starts with `*`"),
            ('a: 1\npath: "C:\\data"', 2, "single quotes"),
            ('a: 1\npath: "C:\\Users"', 2, "single quotes"),
            ("a: 1\ntask: Note: do it", 2, "in quotes"),
            ('a: 1\nb: "open\nc: 1\nd: 2', 2, "Close the quote"),
            ("a: 1\nb: [x, y\nc: 1\nd: 2", 2, "Close the `[`"),
            ("a: 1\nb:2\nc: 1", 2, "space after the colon"),
            ("a:\n    b: 1\n  c: 2", 3, "indentation"),
            ("a: 1\nb: \x07", 2, "U+0007"),
            ("a: 1\nb: \ud800", 2, "half of a character"),
        ],
    )
    def test_errors_give_the_line_and_the_fix(self, text, line, says):
        message = error(text)
        assert message.startswith(f"c.yaml:{line}: ")
        assert says in message

    @pytest.mark.parametrize(
        ("text", "line", "says"),
        [
            ("\n```yaml\na: 1\n```\n", 2, "Markdown code fence"),
            ('// the job\n{\n  "a": 1\n}\n', 1, "Remove this comment"),
            ("a:\xa01\nb: 2\n", 1, "no-break space"),
            ("a: 1\nb:\xa02\nc: 3\n", 2, "no-break space"),
        ],
    )
    def test_what_was_pasted_in_is_named(self, text, line, says):
        self.test_errors_give_the_line_and_the_fix(text, line, says)

    def test_an_error_does_not_quote_the_line(self):
        assert "hunter2" not in error("h: {Authorization: Bearer hunter2 ${X}}")

    @pytest.mark.parametrize("text", ["[" * 200_000, "- " * 200_000, "{a: " * 200_000], ids=len)
    def test_endless_nesting(self, text):
        assert "nested more than" in error(text)

    def test_alias_bombs(self):
        levels = [f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]" for n in range(30)]
        assert "aliases are expanded" in error("\n".join(["a0: &a0 []", *levels]))
        assert "aliases are expanded" in error(f"a: &a {'x' * 20_000}\nb: [{'*a, ' * 1000}]")

    def test_aliases_count_towards_nesting(self):
        deep = nested(NESTING - 2)
        assert value(f"a: &a {deep}\nb: [*a]")["b"] == [json.loads(deep)]
        assert "nested" in error(f"a: &a {deep}\nb: [[*a]]")

    def test_a_long_chain_of_merges_counts_as_nesting(self):
        links = "".join(f"a{n + 1}: &a{n + 1} {{<<: *a{n}}}\n" for n in range(500))
        assert "nested" in error("a0: &a0 {x: 1}\n" + links)

    def test_an_anchor_may_be_given_again(self):
        assert value("a: &x 1\nb: *x\nc: &x 2\nd: *x") == {"a": 1, "b": 1, "c": 2, "d": 2}


def nested(levels):
    return "[" * levels + "1" + "]" * levels


@pytest.mark.parametrize("text", ['{"a": [[1]]}', "a: [[1]]"])
@pytest.mark.parametrize(("limit", "says"), [("contract_nodes", "keys and"), ("contract_bytes", "larger")])
def test_each_side_of_a_limit(text, limit, says):
    needed = {"contract_nodes": 5, "contract_bytes": len(text)}[limit]
    assert value(text, Limits(**{limit: needed})) == {"a": [[1]]}
    assert says in error(text, limits=Limits(**{limit: needed - 1}))


@pytest.mark.parametrize("form", ['{"a": VALUE}', "a: VALUE"])
def test_each_side_of_the_limit_on_nesting(form):
    assert value(form.replace("VALUE", nested(NESTING - 1))) == {"a": json.loads(nested(NESTING - 1))}
    assert "c.yaml:1: The contract is nested" in error(form.replace("VALUE", nested(NESTING)))


def test_lines_are_found_in_json_that_yaml_would_refuse():
    document = read_document('{"\\ud83d\\ude00":"\x7f\u2028\\/",\n\t"b":1}')
    assert [document.lines[place] for place in [("😀",), ("b",)]] == [1, 2]


def test_json():
    document = read_document('\ufeff{\n\t"a": "\\ud83d\\ude00",\n\t"b": [1.10,\n1e3, {"c": NaN}]\n}')
    assert document.value == {"a": "😀", "b": [Decimal("1.10"), 1000, {"c": "NaN"}]}
    assert [document.lines[place] for place in [("a",), ("b", 0), ("b", 2, "c")]] == [2, 3, 4]


def test_a_number_too_long_stays_text():
    assert value(f'{{"a": {"9" * 5000}}}') == value(f"a: {'9' * 5000}") == {"a": "9" * 5000}


@pytest.mark.parametrize(
    ("text", "says"),
    [
        ('{"a": {"b": 1,\n"b": 2}}', "c.json:2: a.b: The key 'b' is repeated"),
        ('{"a": 1,}', "Remove the comma"),
        ('{"a": 1\n"b": 2}', "c.json:2: This is not valid JSON"),
        ('{"a":\n"\\ud800"}', "c.json:2: This text holds half"),
        ('{"a":' * 100_000, "nested more than"),
    ],
    ids=range(5),
)
def test_json_errors(text, says):
    assert says in error(text, "c.json")


def test_json_does_not_import_yaml():
    code = "import sys, reread.contract.parse as p; p.read_document('{}'); print('yaml' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_encodings(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("a: Año €\r\nb: |\r\n  x\r\n  y\r\n".encode(encoding))
    assert value(read_contract_text(tmp_path / "c.yaml")) == {"a": "Año €", "b": "x\ny\n"}


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le"])
def test_an_encoding_is_not_guessed(tmp_path, encoding):
    (tmp_path / "c.yaml").write_bytes("a: 1\nb: Dvořák\n".encode(encoding))
    with pytest.raises(ContractError, match=r"c\.yaml:2: .*Save the file as UTF-8"):
        read_contract_text(tmp_path / "c.yaml")


def test_files_that_cannot_be_read(tmp_path):
    limits = Limits(contract_bytes=4)
    for name, data in {"fits.yaml": b"a: 1", "big.yaml": b"a: 12", "odd.yaml": b"\x81\x8d"}.items():
        (tmp_path / name).write_bytes(data)
    assert read_contract_text(tmp_path / "fits.yaml", limits) == "a: 1"
    for name, says in {"big.yaml": "larger", "odd.yaml": "UTF-8", "fits.yml": "'fits.yaml'", "": "."}.items():
        with pytest.raises(ContractError, match=says):
            read_contract_text(tmp_path / name, limits)


def test_python_values():
    things = (
        0.1,
        1e-7,
        Decimal("1.50"),
        PurePosixPath("a/b"),
        dt.date(2026, 12, 25),
        dt.timedelta(minutes=1),
    )
    assert value(document_text({2026: things, "big": 10**30, "nan": float("nan")})) == {
        "2026": [Decimal("0.1"), Decimal("1e-7"), Decimal("1.50"), "a/b", "2026-12-25", "60.0s"],
        "big": 10**30,
        "nan": "nan",
    }


def test_python_values_that_are_refused():
    loop = {}
    loop["a"] = loop
    cases = [(loop, "nested"), ({"a": [{1}]}, r"a\[0\]: .* set"), ({1: 0, "1": 0}, "repeated")]
    for mapping, says in [*cases, ({"a": "\udc80"}, "half")]:
        with pytest.raises(ContractError, match=says):
            document_text(mapping)


VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(max_size=8),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)


@settings(derandomize=True, max_examples=100, deadline=None, database=None)
@given(VALUES)
def test_json_and_yaml_agree(thing):
    as_json = read_document(document_text({"a": thing}))
    as_yaml = read_document(yaml.safe_dump({"a": thing}))
    assert as_json.value == as_yaml.value == value(json.dumps({"a": thing})) == {"a": thing}
    assert set(as_json.lines) == set(as_yaml.lines)


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="no named pipes here")
def test_a_pipe_is_refused_without_waiting(tmp_path):
    os.mkfifo(tmp_path / "c.yaml")
    with pytest.raises(ContractError, match="a pipe or a device"):
        read_contract_text(tmp_path / "c.yaml")
