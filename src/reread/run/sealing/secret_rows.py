"""The store has only hashes of an input's secrets. A repair takes them from the input's own file."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from reread.contract.model import InputName
from reread.errors import RefusedError
from reread.recovery.plan import Step
from reread.recovery.sending import holds_unknown
from reread.run.reading.reader import Reader
from reread.run.sealing.inputs import input_pieces
from reread.run.sealing.seals import is_as_sealed, tampered
from reread.store.events import Seal
from reread.tables import Batch
from reread.values.types import Record, Secret, Value, spell


@dataclass
class SecretRows:
    reader: Reader
    seal: Seal
    _rows: dict[str, list[Record]] = field(default_factory=dict)

    def payload(self, step: Step) -> tuple[Record, list[str]]:
        """What a repair is given, and the secrets in it, which nothing may store or show."""
        item, each = step.item, step.item.effect.each
        if (
            not isinstance(each, InputName)
            or self.reader.sealed.contract.inputs[each.name].sql
            or not holds_unknown(item.bindings.row)
        ):
            return step.payload(masked=False), []
        row = self._read(each.name)[item.number]
        whole = replace(step, item=replace(item, bindings=replace(item.bindings, row=row)))
        payload = whole.payload(masked=False) | {"dedup_key": step.dedup_key}
        return payload, list(_secrets(item.bindings.row, row))

    def _read(self, name: str) -> list[Record]:
        if name not in self._rows:
            contract = self.reader.sealed.contract
            self._require_sealed(contract.inputs[name].path)
            pieces = input_pieces(contract, contract.inputs[name], self.reader.request)
            rows = [row for piece in pieces if isinstance(piece, Batch) for row in piece.records]
            self._require_sealed(contract.inputs[name].path)
            self._rows[name] = rows
        return self._rows[name]

    def _require_sealed(self, written: str | None) -> None:
        if changed := tampered(self.reader, self.seal):
            raise RefusedError(f"{changed[0]} was changed during the repair, which has stopped.")
        if written and not is_as_sealed(self.reader, self.seal, self.reader.request.path(written)):
            raise RefusedError(
                f"the repair needs the secrets in {written}, and the sealed file is not at that path here. "
                "Repair where the run began."
            )


def _secrets(hidden: Value, plain: Value) -> Iterator[str]:
    if isinstance(hidden, Secret):
        yield spell(plain)
    elif isinstance(hidden, dict) and isinstance(plain, dict):
        for name, inner in hidden.items():
            yield from _secrets(inner, plain.get(name))
    elif isinstance(hidden, list) and isinstance(plain, list):
        for pair in zip(hidden, plain, strict=False):
            yield from _secrets(*pair)
