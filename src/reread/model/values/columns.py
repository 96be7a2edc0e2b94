"""How the text in one column is read as a number or a date.

`1.234` and `03/04/2026` each have two readings. A declared type settles which is meant, or else the column's
other values do. If nothing does, a comparison that depends on it is undecided.
"""

import datetime as dt
from collections.abc import Callable, Iterable, Mapping, Sequence
from decimal import Decimal
from functools import cached_property

from msgspec import Struct

from reread.model.phrases import say
from reread.model.values.dates import date_readings
from reread.model.values.numbers import number_readings
from reread.model.values.truth import Unsure
from reread.model.values.types import Value


class Column(Struct, frozen=True, kw_only=True, eq=False, dict=True):
    """A column's habits. The defaults are those of a value in the contract, which belongs to no column."""

    name: str = ""
    table: str = ""
    type: str | None = None
    any_order: bool = False  # Its lists are equal whatever the order of their elements.
    declared_decimal: str | None = None
    declared_order: str | None = None
    blank_is_null: bool = False
    local_numbers: bool = False
    in_workbook: bool = False  # Its values are cells, which have types of their own and may hold errors.
    salt: bytes = b""
    # These give its values at the baseline, and then now. The first that has anything to say decides.
    samples: Sequence[Callable[[], Iterable[Value]]] = ()

    @cached_property
    def decimal(self) -> str | None:
        """Its decimal mark, if that is declared or its values agree on one."""
        return self.declared_decimal or self._agreed_convention(number_readings)

    @cached_property
    def order(self) -> str | None:
        """Its order of day, month and year, if that is declared or its values agree on one."""
        return self.declared_order or self._agreed_convention(_usual_date_readings)

    def numbers(self, value: Value, *, zeros: bool = False) -> tuple[int | Decimal, ...]:
        """Return the number that a value is or spells: none, one, or two if it is ambiguous."""
        if not isinstance(value, str):
            return (value,) if isinstance(value, int | Decimal) and not isinstance(value, bool) else ()
        readings = number_readings(value.strip(), zeros=zeros)
        numbers = tuple(readings.values())
        if self.declared_decimal is None and (len(numbers) < 2 or numbers[0] == numbers[1]):
            return numbers[:1]
        mark = self.decimal
        if mark is None and "." in value and not self.local_numbers:
            mark = "."  # A program wrote it, and programs use the point.
        if mark is None:
            return numbers
        return (readings[mark],) if mark in readings else ()

    def dates(self, value: Value) -> tuple[dt.date, ...]:
        """Return the date that a value is or spells: none, one, or two if it is ambiguous."""
        if not isinstance(value, str):
            return (value,) if isinstance(value, dt.date) else ()
        if value.isdecimal():
            return ()
        readings = (date_readings if self.declared_order else _usual_date_readings)(value.strip())
        if self.declared_order is None and len(set(readings.values())) < 2:
            return tuple(readings.values())[:1]
        if self.order is None:
            return tuple(readings.values())
        return (readings[self.order],) if self.order in readings else ()

    def ambiguity(self, text: Value) -> Unsure:
        """Say why a text with two readings decides nothing, and name the option that settles it."""
        is_date = bool(date_readings(str(text).strip()))
        if not self.name:
            return Unsure(
                say(
                    "{text} in the contract can be read two ways: write it as in {example}",
                    text=text,
                    example="2026-04-03" if is_date else "1234.5",
                )
            )
        option, other = (
            ("date, order: dmy", "order: mdy") if is_date else ('number, decimal: "."', 'decimal: ","')
        )
        return Unsure(
            say(
                "{text} in column {column} of {table} can be read two ways: declare it, as in {option}, or "
                "with {other}",
                text=text,
                column=self.name,
                table=self.table,
                option=f"columns: {{{self.name}: {{type: {option}}}}}",
                other=other,
            )
        )

    def _agreed_convention(self, read: Callable[[str], Mapping[str, object]]) -> str | None:
        """Each value that fits only one convention votes for it. The vote must be unanimous."""
        for sample in self.samples:
            votes: set[str] = set()
            has_ambiguous = False
            for value in sample():
                readings = read(value.strip()) if isinstance(value, str) else {}
                if len(readings) == 1:
                    votes.update(readings)
                elif len(set(readings.values())) > 1:
                    has_ambiguous = True
            # An ambiguous baseline stays so, or the agent's own values would decide how it is read.
            if votes or has_ambiguous:
                return votes.pop() if len(votes) == 1 else None
        return None


# This stands for the column of a value that is written in the contract.
LITERAL = Column()


def _usual_date_readings(text: str) -> dict[str, dt.date]:
    """Nobody means 26/04/03 as a year first without saying so."""
    return {order: date for order, date in date_readings(text).items() if order != "ymd"}
