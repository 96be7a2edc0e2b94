"""SQL for one hash of several fields, of a record or of an item."""

from collections.abc import Callable
from typing import NamedTuple

from reread.judge.watched_table import WatchedTable
from reread.prefilter.cells import MARK, NULL, SEPARATOR, exact_hash
from reread.prefilter.equalities import Equality
from reread.prefilter.scan import Scan

_REF_LABEL = f"{MARK} || 'ref'"  # No value has this exact form.


class HashParts(NamedTuple):
    """A hash in two parts: of the values in an item's row, and of those that come from its refs."""

    from_row: str
    from_refs: str | None = None

    @property
    def combined(self) -> str:
        return f"xor({self.from_row}, {self.from_refs})" if self.from_refs else self.from_row


def in_order_of_fields(table: WatchedTable, equalities: list[Equality]) -> list[Equality]:
    """All the cells of a row in their own order are the quickest to hash."""
    places = {name: place for place, name in enumerate(table.view.fields)}
    return sorted(
        equalities, key=lambda equality: places.get(table.view.steps(equality.field)[0], len(places))
    )


def hash_parts(
    equalities: list[Equality], values: list[str], hash_of: Callable[[list[str]], str]
) -> HashParts:
    """Hash one value for each equality. The part from refs is labelled, so that xor cannot cancel the two."""
    from_row = [value for equality, value in zip(equalities, values, strict=True) if not equality.ref]
    from_refs = [value for equality, value in zip(equalities, values, strict=True) if equality.ref]
    return HashParts(hash_of(from_row), hash_of([_REF_LABEL, *from_refs]) if from_refs else None)


def exact_hash_of(scan: Scan, fields: list[str]) -> str:
    return exact_hash([scan.cell(name).exact_form() for name in fields])


def identity_hash_of(scan: Scan, fields: list[str], *, judge_rounds: bool) -> str:
    """A hash that differs only if one of the fields has changed. It is null where SQL cannot tell."""
    identities = []
    for cell in map(scan.cell, fields):
        # In a workbook, the judge overlooks a difference in the 15th digit.
        rounded = f"({scan.rounded} or length({cell.json}) > 15)" if judge_rounds else scan.rounded
        identities.append(cell.identity(rounded))
    joined = f" || {SEPARATOR} || ".join(identities or ["''"])
    return f"nullif(hash({joined}), hash({NULL}))"


def null_if(condition: str, value: str) -> str:
    return value if condition == "false" else f"case when not ({condition}) then {value} end"
