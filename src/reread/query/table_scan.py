"""SQL by which DuckDB reads a stored table. Nothing is sniffed, so no row is dropped."""

import json
from collections.abc import Iterable, Sequence
from typing import Any

from reread.model.limits import MIB, Limits
from reread.model.tables import TableFile
from reread.model.values.codec import encode
from reread.model.values.globs import escape_glob


def literal(text: str) -> str:
    """The text as an SQL string."""
    return "'" + text.replace("'", "''") + "'"


def csv_cells(file: TableFile, width: int, limits: Limits) -> str:
    """A scan of tidy CSV, with the text columns `cell_0`, `cell_1` and so on."""
    columns = ", ".join(f"cell_{position}: 'VARCHAR'" for position in range(width))
    delimiter = literal(file.delimiter or "")
    return _read_csv(
        file, f"""delim = {delimiter}, quote = '"', escape = '"', columns = {{{columns}}}""", limits
    )


def csv_lines(file: TableFile, positions: Iterable[int], limits: Limits) -> str:
    """A scan of tidy CSV with commas, which gives `line_of` each row's cells as `line`, and a few of them.

    A line without quotes is that already, so this takes half as long as putting the cells together again.
    """
    pattern = literal('(?:"((?:[^"]|"")*)"|([^",]*)),')
    unquoted = f"""replace(regexp_replace(raw || ',', {pattern}, '\\1\\2' || chr(31), 'g'), '""', '"')[:-2]"""
    raw = _read_csv(file, "delim = chr(31), quote = '', escape = '', columns = {raw: 'VARCHAR'}", limits)
    columns = ["coalesce(translate(unquoted, ',' || chr(31), chr(31) || ','), raw) as line"]
    for position in positions:
        # Keys mostly come first, and there `substring` takes a third of the time.
        plain = (
            f"split_part(raw, ',', {position + 1})" if position else "substring(raw, 1, instr(raw, ',') - 1)"
        )
        cell = (
            f"case when unquoted is null then {plain} else split_part(unquoted, chr(31), {position + 1}) end"
        )
        columns.append(f"nullif({cell}, '') as cell_{position}")
    rows = f"""select raw, case when contains(raw, '"') then {unquoted} end as unquoted from {raw}"""
    return f"(select {', '.join(columns)} from ({rows}))"


def line_of(texts: Sequence[str]) -> str:
    """SQL for some texts as one, with commas between them. A comma within one becomes chr(31)."""
    return "concat(" + ", ',', ".join(f"replace({text}, ',', chr(31))" for text in texts) + ")"


def json_fields(file: TableFile, names: Iterable[str], limits: Limits) -> str:
    """A scan of JSON Lines. It gives each `line`, and in the list `fields` the JSON of the named fields."""
    lines = _read_csv(file, "delim = chr(1), quote = '', escape = '', columns = {line: 'VARCHAR'}", limits)
    pointers = ", ".join(literal("/" + name.replace("~", "~0").replace("/", "~1")) for name in names)
    return f"(select line, json_extract(line, [{pointers}])::varchar[] as fields from {lines})"


def text_of_json(value: str) -> str:
    """SQL for the text that a JSON string holds. It is null for any other JSON."""
    unquoted = f"case when contains({value}, '\\') then {value}::json ->> '$' else {value}[2:-2] end"
    return f"case when starts_with({value}, '\"') then {unquoted} end"


def is_json_number(value: str) -> str:
    """SQL that is true if some JSON starts with a digit or a minus sign."""
    return f"ascii({value}) between 45 and 57"


def number_as_stored(name: str) -> str:
    """SQL for a field's number as it stands in the `line`.

    DuckDB's JSON reader would round it and drop its last zeros. The result is null unless the field's name
    is in the line only once, so that it cannot be taken from a nested field.
    """
    label = literal(f"{encode(name).decode()}:")
    after_start = f"substr(line, instr(line, {label}) + 1)"  # A second label may overlap the first.
    after_label = f"substr(line, instr(line, {label}) + length({label}))"
    number = f"rtrim(split_part({after_label}, ',', 1), '}}')"
    return f"case when not contains({after_start}, {label}) then {number} end"


def keeps_order(connection: Any, query: str) -> bool:
    """Whether a query gives its rows in the order of the file.

    A row is known by its place in the result. A join keeps no order, and DuckDB may add one by itself.
    """
    steps = json.loads(connection.execute(f"explain (format json) {query}").fetchone()[1])
    while len(steps) == 1:
        steps = steps[0]["children"]
    return not steps


def _read_csv(file: TableFile, options: str, limits: Limits) -> str:
    # Each thread takes a buffer at a time, so small buffers spread the work.
    buffer_bytes = max(2 * limits.prefilter_line_bytes, MIB)
    return (
        f"read_csv({literal(escape_glob(file.path()))}, auto_detect = false, header = false, "
        f"new_line = '\\n', max_line_size = {limits.prefilter_line_bytes}, "
        f"buffer_size = {buffer_bytes}, {options})"
    )
