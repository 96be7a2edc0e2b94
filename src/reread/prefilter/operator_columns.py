"""The columns by which SQL tells whether a record meets the operators in an effect's `with`.

A condition that is the same for every item is answered as the record is scanned. For any other, the record
and the item each keep their values until `joins` has paired them by their equalities.
"""

from collections.abc import Iterable
from typing import Any

from reread.prefilter.cells import NULL, Cell
from reread.prefilter.conditions import Answers, all_of, can_test, uses_row
from reread.prefilter.equalities import EffectPlan, expected_cell
from reread.prefilter.scan import Scan
from reread.prefilter.table_groups import CannotFilterError


class OperatorColumns:
    """Raises CannotFilterError if SQL can never answer one of the operators."""

    def __init__(self, plan: EffectPlan, old: Scan, new: Scan, *, at_begin: bool) -> None:
        self._plan, self._bindings = plan, plan.items.case.bindings
        self.needs_item = uses_row(plan.operators, self._bindings)
        # The columns to add to the hashes of the old records, of the new ones, and of the items.
        self.of_old: dict[str, str] = {}
        self.of_new: dict[str, str] = {}
        self.of_items: dict[str, str] = {}
        # These two are SQL over those columns. The second is null unless each field's answer is certain.
        self.holds = "true" if at_begin else all_of(self._answers(new, "new", self.of_new))
        self.held_before = "false"
        if plan.verb == "update":
            answers = self._answers(old, "old", self.of_old)
            self.held_before = f"({' * '.join(f'{answer}::int' for answer in answers)} = 1)"

    @property
    def record_columns(self) -> list[str]:
        return [*self.of_old, *self.of_new]

    def require_change(self, old_identity: str, new_identity: str) -> None:
        """The judge warns of an update that held already. It did not if an equality's field has changed."""
        old, new = (f"equalities_{side}_{self._plan.number}" for side in ("old", "new"))
        self.of_old[old], self.of_new[new] = old_identity, new_identity
        self.holds += f" and {self.held_before} is not null and (not {self.held_before} or {old} <> {new})"

    def _answers(self, scan: Scan, side: str, columns: dict[str, str]) -> Iterable[str]:
        answers = Answers(self._bindings, self._operand)
        for number, (field, condition) in enumerate(self._plan.operators.items()):
            if not can_test(scan.view, field):
                raise CannotFilterError
            name = f"tested_{side}_{self._plan.number}_{number}"
            if uses_row(condition, self._bindings):
                yield answers.meets(_kept(scan.cell(field), name, columns), condition)
            else:
                columns[name] = answers.meets(scan.cell(field), condition)
                yield name

    def _operand(self, operand: Any) -> Cell | None:
        rows = None if self._plan.items.matches_all else self._plan.rows
        cell = expected_cell(operand, rows, self._bindings.values)
        if cell is None or not uses_row(operand, self._bindings):
            return cell
        return _kept(cell, f"operand_{len(self.of_items)}", self.of_items)


def _kept(cell: Cell, name: str, columns: dict[str, str]) -> Cell:
    """The cell as it is read from columns of that name, which are added."""

    def keep(part: str, sql: str) -> str:
        if sql == NULL:
            return NULL
        columns[f"{name}_{part}"] = sql
        return f"{name}_{part}"

    return Cell(keep("text", cell.text), keep("json", cell.json), cell.column, cell.sample, cell.never_empty)
