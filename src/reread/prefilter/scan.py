"""The SQL by which DuckDB takes the cells out of a stored table."""

import re
from dataclasses import replace
from functools import cached_property
from itertools import islice

from reread.judge.matching.views import View
from reread.model.limits import Limits
from reread.model.tables import Table, TableFile
from reread.prefilter.cells import NULL, Cell, matches
from reread.query.table_scan import (
    csv_cells,
    csv_lines,
    is_json_number,
    json_fields,
    line_of,
    literal,
    number_as_stored,
    text_of_json,
)

_SAMPLED_RECORDS = 50
_SAMPLED_LINES = 1_000
_MOST_CELLS_BESIDE_LINE = 2

# In a line: a number that is too long for DuckDB's JSON reader to keep exactly, or a negative zero.
_LONG_NUMBER = (
    r"[:,\[](-?([0-9]{19}|[0-9.]+[eE]|[0-9]{8,}[.][0-9]{2}|[0-9]+[.][0-9]{8}|[0-9]{15,}[.])"
    r"|-0([.]0+)?[,}\]])"
)
# In a line: a character that exact forms use as a mark, a null character, at which DuckDB's
# `nfc_normalize` cuts text short, or a value that only the judge can compare.
_IRREGULAR_VALUE = r'\\u00(00|1[ef])|"[$]reread":\["(unreadable|bytes|mapping)"'
_SIGNS_OF_IRREGULAR_VALUE = (
    "\\",
    *(f'$reread":["{initial}' for initial in "ubm"),
)  # Far quicker to look for.
# As the JSON of a value: one that certainly holds no number.
_WITHOUT_NUMBERS = r'^([tf]|[{]"[$]reread":\["(date|datetime|time|secret)")'
_OTHER_ZERO = "-0|-?0([.]0+|[eE].*)"


class Scan:
    """A stored table as DuckDB reads it. Ask for its cells first, because `source` extracts only those."""

    def __init__(self, table: Table, view: View, limits: Limits) -> None:
        assert table.file is not None or not table.count
        self.table, self.view, self._limits = table, view, limits
        self._json_positions: dict[str, int] = {}
        self._spelled: set[str] = set()
        self.is_json = bool(table.count) and table.file is not None and table.file.delimiter is None
        self._samples = list(islice(table.scan(), _SAMPLED_RECORDS))
        # These two are SQL. The first says that DuckDB may have rounded a number in the row, and the second
        # that the row's exact forms cannot be trusted, for that or another reason.
        self.rounded = "rounded" if self.is_json else "false"
        self.irregular = "(rounded or has_irregular_value)" if self.is_json else "false"

    def cell(self, name: str) -> Cell:
        field, column = self.view.steps(name)[0], self.view.column(name)
        if not self.table.count or field not in (*self.table.fields, *self.table.shape.key):
            return Cell(column=column)
        sample = next((record[field] for record in self._samples if record.get(field) is not None), None)
        if not self.is_json:
            return Cell(f"cell_{self.table.fields.index(field)}", NULL, column, sample, never_empty=True)
        position = self._json_positions.setdefault(field, len(self._json_positions) + 1)
        return Cell(f"text_{position}", f"json_{position}", column, sample)

    def with_last_zeros(self, name: str) -> Cell:
        """The cell, in which a number keeps the last zeros that DuckDB drops. Other JSON is unknown."""
        cell = self.cell(name)
        if cell.json == NULL:
            return cell
        self._spelled.add(field := self.view.steps(name)[0])
        spelling = f"spelling_{self._json_positions[field]}"
        return replace(cell, json=f"case when {cell.json} is not null then coalesce({spelling}, '{{') end")

    def is_whole_line(self, forms: list[str]) -> bool:
        """Whether these are just all the cells of a CSV file, in their order."""
        return bool(forms) and forms == self._all_cells

    @property
    def _all_cells(self) -> list[str]:
        return [f"cell_{position}" for position in range(len(self.table.fields))]

    def source(self) -> str:
        """What to select the cells from."""
        return self._source(self.table.file)

    def query(self, selected: str, *, with_path: bool = True) -> str:
        """A query for some expressions. The file's path, which differs between machines, can be left out."""
        file = self.table.file
        if file is not None and not with_path:
            file = replace(file, path=lambda: "")
        if file is not None and file.delimiter == "," and self.table.count:
            from_lines = selected.replace(line_of(self._all_cells), "line")
            used = sorted(set(map(int, re.findall(r"\bcell_(\d+)", from_lines))))
            is_quicker = from_lines != selected and len(used) <= _MOST_CELLS_BESIDE_LINE
            if is_quicker and self._has_few_quotes:
                return f"select {from_lines} from {csv_lines(file, used, self._limits)}"
        return f"select {selected} from {self._source(file)}"

    @cached_property
    def _has_few_quotes(self) -> bool:
        assert self.table.file is not None
        return (
            sum(b'"' in line for line in islice(self.table.file.lines(), _SAMPLED_LINES)) * 20
            <= _SAMPLED_LINES
        )

    def _source(self, file: TableFile | None) -> str:
        if file is None or not self.table.count:
            return "(select 1 where false)"
        if file.delimiter is None:
            return self._json_source(file)
        return csv_cells(file, len(self.table.fields), self._limits)

    def _json_source(self, file: TableFile) -> str:
        extracted = ["line", "has_long_number", "has_irregular_value"]
        cells, inexact = ["line", "has_irregular_value"], ["false"]
        for name, position in self._json_positions.items():
            value, parsed, stored = f"fields[{position}]", f"parsed_{position}", f"stored_{position}"
            is_typed = f"""not starts_with({value}, '"') and {value} <> 'null'"""
            may_be_long = f"has_long_number and {is_json_number(value)}"
            extracted += [
                f"{text_of_json(value)} as text_{position}",
                f"case when {is_typed} then {value} end as {parsed}",
                f"case when {may_be_long} then {number_as_stored(name)} end as {stored}",
            ]
            if name in self._spelled:
                extracted.append(f"{number_as_stored(name)} as spelling_{position}")
                cells.append(f"spelling_{position}")
            exact = _comparable_number(stored)
            cells += [f"text_{position}", f"coalesce({exact}, {parsed}) as json_{position}"]
            may_hold_number = f"coalesce(not regexp_matches({parsed}, {literal(_WITHOUT_NUMBERS)}), false)"
            inexact.append(f"{exact} is null and {may_hold_number}")
        cells.append(f"case when has_long_number then {' or '.join(inexact)} else false end as rounded")
        has_sign = " or ".join(f"contains(line, {literal(sign)})" for sign in _SIGNS_OF_IRREGULAR_VALUE)
        lines = f"""select *,
            regexp_matches(line, {literal(_LONG_NUMBER)}) as has_long_number,
            case when {has_sign}
                then regexp_matches(line, {literal(_IRREGULAR_VALUE)}) else false end as has_irregular_value
            from {json_fields(file, self._json_positions or ["_"], self._limits)}"""
        return f"(select {', '.join(cells)} from (select {', '.join(extracted)} from ({lines})))"


def _comparable_number(number: str) -> str:
    """The stored number if every equal number shares its form, or else null: `1E+3` is the key 1000."""
    return f"""(case when {number} is null then null
        when {matches(number, _OTHER_ZERO)} then '0.0'
        when not (contains({number}, 'E') or contains({number}, 'e')) then {number} end)"""
