"""A stored table as something that DuckDB can scan. Nothing is sniffed, so no row is dropped."""

from itertools import islice

from reread import limits
from reread.judge.views import View
from reread.narrowing.cells import NOTHING, Cell, literal
from reread.tables import Table
from reread.values.globs import escape_glob
from reread.values.types import Value

_SAMPLED = 50
# A fraction or integer too long for DuckDB's JSON reader to keep exactly.
_ROUNDED = r"'[:,\[]-?([0-9]{19}|[0-9.]+[eE]|[0-9]{8,}[.][0-9]{2}|[0-9]+[.][0-9]{8}|[0-9]{15,}[.])'"
# DuckDB's `nfc_normalize` cuts text short at a null character.
_ODD = r"""'\\u00(00|1[ef])|"[$]reread":\["(unreadable|bytes|mapping)"'"""


class Scan:
    """Ask for its cells first, then for `source`."""

    def __init__(self, table: Table, view: View) -> None:
        assert table.file is not None or not table.count
        self.table, self.view = table, view
        self.asked: dict[str, int] = {}
        self._is_json = bool(table.count) and table.file is not None and table.file.delimiter is None
        self._sample = list(islice(table.scan(), _SAMPLED))
        self.rounded = "rounded" if self._is_json else "false"
        self.odd = "(rounded or marked)" if self._is_json else "false"  # its forms cannot be trusted

    def cell(self, name: str) -> Cell:
        field, column = self.view.steps(name)[0], self.view.column(name)
        sample: Value = next((r[field] for r in self._sample if r.get(field) is not None), None)
        if not self.table.count or field not in (*self.table.fields, *self.table.shape.key):
            return Cell(column=column)
        if not self._is_json:
            return Cell(f"c{self.table.fields.index(field)}", NOTHING, column, sample, filled=True)
        number = self.asked.setdefault(field, len(self.asked) + 1)
        return Cell(f"t{number}", f"r{number}", column, sample)

    def source(self) -> str:
        file = self.table.file
        if file is None or not self.table.count:
            return "(select 1 where false)"
        path = literal(escape_glob(str(file.path())))
        fixed = (
            "auto_detect = false, header = false, new_line = '\\n', max_line_size = "
            f"{limits.NARROWED_LINE_BYTES}"
        )
        if file.delimiter is not None:
            columns = ", ".join(f"c{n}: 'VARCHAR'" for n in range(len(self.table.fields)))
            dialect = f"delim = {literal(file.delimiter)}, quote = '\"', escape = '\"'"
            return f"read_csv({path}, {fixed}, {dialect}, columns = {{{columns}}})"
        lines = (
            f"read_csv({path}, {fixed}, delim = chr(1), quote = '', escape = '', columns = "
            f"{{line: 'VARCHAR'}})"
        )
        pointers = [literal("/" + name.replace("~", "~0").replace("/", "~1")) for name in self.asked or ["_"]]
        parts = [f"regexp_matches(line, {_ROUNDED}) as rounded", f"regexp_matches(line, {_ODD}) as marked"]
        cells = ["rounded", "marked"]
        for n in self.asked.values():
            is_text = f"starts_with(v[{n}], '\"')"
            unquoted = f"case when contains(v[{n}], '\\') then v[{n}]::json ->> '$' else v[{n}][2:-2] end"
            cells += [
                f"case when {is_text} then {unquoted} end as t{n}",
                f"case when not {is_text} and v[{n}] <> 'null' then v[{n}] end as r{n}",
            ]
        parts.append(f"json_extract(line, [{', '.join(pointers)}])::varchar[] as v")
        return f"(select {', '.join(cells)} from (select {', '.join(parts)} from {lines}))"
