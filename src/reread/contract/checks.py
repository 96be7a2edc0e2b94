"""The entries of `check`, `allow` and `forbid`."""

from dataclasses import dataclass, replace
from decimal import Decimal
from typing import Any, cast

from msgspec import UNSET

from reread.contract.conditions import ConditionReader
from reread.contract.convert import convert
from reread.contract.effects import read_count
from reread.contract.language import (
    CHECK_KINDS,
    CheckEntry,
    OtherSum,
    OtherValues,
    RuleEntry,
    given,
    keys_given,
)
from reread.contract.mistake import Mistake, exactly_one
from reread.contract.model import Check, Operand, Place, Rule, Selection, Template
from reread.contract.names import Directory
from reread.contract.syntax.common import PLAIN_DECIMAL, number
from reread.contract.texts import check_sql
from reread.sources.options import names

_COMPARED = {"sum": ("equals",), "values": ("equals", "within")}


@dataclass(frozen=True)
class CheckReader:
    directory: Directory
    reader: ConditionReader

    def rule(self, entry: RuleEntry, place: Place) -> Rule:
        change = given(entry.change) or []
        return Rule(
            table=self.directory.changed(entry.in_, (*place, "in"), or_all=True),
            where=self.reader.conditions(entry.where, (*place, "where")),
            change=(change,) if isinstance(change, str) else tuple(dict.fromkeys(change)),
            fields=names(given(entry.fields)),
            why=given(entry.why),
        )

    def check(self, name: str, entry: CheckEntry) -> Check:
        place = ("check", name)
        kind = exactly_one(keys_given(entry, CHECK_KINDS), CHECK_KINDS, place, "A check")
        compared = keys_given(entry, ("equals", "within"))
        for key in compared:
            if key not in _COMPARED.get(kind, ()):
                owners = "`sum` or `values`" if key == "equals" else "`values`"
                raise Mistake((*place, key), f"`{key}` goes with {owners}, not with `{kind}`. Remove it.")
        check = Check(
            name=name,
            kind=cast(Any, kind),
            subject=self._subject(entry, place),
            count=None if entry.count is UNSET else read_count(entry.count, (*place, "count")),
            unique=names(given(entry.unique)),
            every=self.reader.conditions(given(entry.every) or {}, (*place, "every")),
            sql=None
            if entry.sql is UNSET
            else check_sql(entry.sql, (*place, "sql"), self.reader.placeholders),
            why=given(entry.why),
        )
        if kind == "sum":
            return replace(check, other=self._total(entry.equals, (*place, "equals")))
        if kind == "values":
            key = exactly_one(compared, _COMPARED[kind], place, "`values`")
            return replace(
                check, other=self._values(getattr(entry, key), (*place, key)), subset=key == "within"
            )
        return check

    def _subject(self, entry: CheckEntry, place: Place) -> Selection | None:
        if entry.in_ is not UNSET:
            return self._selection(entry.in_, entry.where, given(entry.sum) or given(entry.values), place)
        if entry.sql is UNSET:
            raise Mistake(place, "`in` is missing. Name the table, input or effect to look in.")
        if entry.where:
            raise Mistake((*place, "where"), "`where` needs `in`. Put the condition in the query instead.")
        return None

    def _selection(self, within: str, where: dict[str, Any], field: str | None, place: Place) -> Selection:
        return Selection(
            within=self.directory.within(within, (*place, "in")),
            where=self.reader.conditions(where, (*place, "where")),
            field=field,
        )

    def _total(self, written: Any, place: Place) -> "Operand | Selection":
        if isinstance(written, dict):
            other = convert(written, OtherSum, place)
            return self._selection(other.in_, other.where, other.sum, place)
        if isinstance(written, str):
            plain = PLAIN_DECIMAL.fullmatch(written)
            written = number(written) if plain else self.reader.placeholders.template(written, place)
        if isinstance(written, int | Decimal | Template) and not isinstance(written, bool):
            return written
        choices = "a plain number such as 1234.50, a placeholder, or {in: TABLE, sum: FIELD}"
        raise Mistake(place, f"`sum` needs `equals`: {choices}.")

    def _values(self, written: Any, place: Place) -> "Operand | Selection":
        if isinstance(written, list):
            return self.reader.operand(written, place)
        if not isinstance(written, dict | OtherValues):
            raise Mistake(place, "Give a list of values, or {in: TABLE, values: FIELD}.")
        other = written if isinstance(written, OtherValues) else convert(written, OtherValues, place)
        return self._selection(other.in_, other.where, other.values, place)
