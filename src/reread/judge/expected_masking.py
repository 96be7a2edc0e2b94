"""Hides the values that a contract expects of a table, wherever the table's own would be hidden."""

from collections.abc import Iterable
from dataclasses import replace

from reread.judge.matching.views import View
from reread.model.secrets.hashes import FieldHider, mask_texts
from reread.model.secrets.labels import labelled_fields
from reread.model.secrets.patterns import find_secrets
from reread.model.values.types import Record


class ExpectedMasking:
    def __init__(self, hider: FieldHider, view: View, secret_fields: Iterable[str]) -> None:
        self._hider, self._view = hider, view
        self._declared = set(map(view.steps, secret_fields))
        self._are_harmless: dict[tuple[str, ...], bool] = {}  # By the names of some fields.

    def masked(self, values: Record) -> Record:
        if self._holds_no_secret(values):
            return values
        declared = [(name,) for name in values if self._view.steps(name) in self._declared]
        hider = replace(self._hider, declared=declared) if declared else self._hider
        return mask_texts(hider.record(values), hider.salt)

    def _holds_no_secret(self, values: Record) -> bool:
        """A quick test for the commonest case: plain texts, under names that say nothing of secrets."""
        for value in values.values():
            if type(value) is not str or find_secrets(value):
                return False
        if (names := tuple(values)) not in self._are_harmless:
            may_hide = self._declared or any(self._hider.rule(name, name) for name in names)
            self._are_harmless[names] = not (may_hide or labelled_fields(names))
        return self._are_harmless[names]
