"""An effect's `match` or `with`, made ready to be tried on very many records."""

from collections.abc import Mapping

from reread.contract.model import Conditions
from reread.judge.matching.bindings import Bindings, copied_column
from reread.judge.matching.conditions import meets
from reread.judge.matching.views import View
from reread.model.values.equality import equal_texts
from reread.model.values.truth import Truth
from reread.model.values.types import Record


class RowTest:
    """It answers as `meets` does. Most fields only copy a text of the item's row, and take a short way."""

    def __init__(
        self,
        conditions: Conditions,
        view: View,
        rows: View | None,
        values: Mapping[str, str],
        *,
        any_of: bool,
    ) -> None:
        self._conditions, self._view, self._any_of = conditions, view, any_of
        # The fields that must simply equal a column of the row, each with that column.
        self.copied = {
            name: column
            for name, condition in conditions.items()
            if view.is_plain(name) and (column := copied_column(condition, values, rows))
        }
        self._columns = [(name, self.copied.get(name)) for name in conditions]
        self._has_only_one_form = not (view.in_workbook or view.shape.alternatives)

    def answer(self, record: Record, bindings: Bindings) -> Truth:
        rest = {}
        for name in self._left_to_test(record, row := bindings.row or {}):
            if (agree := self._texts_agree(record, row, name)) is None:
                rest[name] = self._conditions[name]
            elif not agree:
                return False
        return not rest or meets(record, rest, self._view, bindings, any_of=self._any_of)

    def unmet_fields(self, record: Record, bindings: Bindings) -> list[str]:
        """The fields that certainly do not hold."""
        names = self._left_to_test(record, bindings.row or {})
        return [name for name in names if self.answer_for(name, record, bindings) is False]

    def _left_to_test(self, record: Record, row: Record) -> list[str]:
        """All the fields but those that hold the very text of the row, which in a wide row are most."""
        names = []
        for name, column in self._columns:
            if column is None or type(found := record.get(name)) is not str or found != row.get(column):
                names.append(name)
        return names

    def answer_for(self, name: str, record: Record, bindings: Bindings) -> Truth:
        """Whether one field holds."""
        if (agree := self._texts_agree(record, bindings.row or {}, name)) is not None:
            return agree
        return meets(record, {name: self._conditions[name]}, self._view, bindings, any_of=self._any_of)

    def _texts_agree(self, record: Record, row: Record, name: str) -> bool | None:
        """None unless the field and the row hold two texts, and nothing else has a say."""
        if name in self.copied and type(found := record.get(name)) is str:
            if found == (wanted := row.get(self.copied[name])):
                return True
            if type(wanted) is str and self._has_only_one_form:
                return equal_texts(found, wanted)
        return None
