"""Verdicts and sightings as blobs. What was decided is kept as it was, whatever a later judge would say."""

from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain, compress, islice
from typing import Any

import msgspec
from msgspec.structs import asdict, astuple

from reread.model.findings import CheckResult, Difference, EffectResult, Finding, TableResult, Verdict
from reread.model.history import Sightings
from reread.model.phrases import Phrase
from reread.model.values.codec import TAG, decode, encode, encode_each
from reread.model.values.json_output import array_pieces
from reread.model.values.large_collections import collect_compactly
from reread.model.values.types import Value
from reread.store.blobs import Blobs, get, put

_FINDINGS = b',"findings":['
_BETWEEN_FINDINGS = b'},{"kind":"'


def save_verdict(blobs: Blobs, verdict: Verdict) -> str:
    packed = asdict(verdict)
    packed["waived"] = [_pack(finding) for finding in verdict.waived]
    findings = array_pieces(packed.pop("findings"), _encode_findings)
    for name in ("effects", "checks", "tables", "warnings"):
        packed[name] = msgspec.to_builtins(packed[name])
    return put(blobs, chain([encode(packed)[:-1], b',"findings":'], findings, [b"}"]))


def load_verdict(blobs: Blobs, digest: str) -> Verdict:
    blocks = blobs.blocks(digest)
    if len(first := list(islice(blocks, 2))) < 2:
        packed = decode(b"".join(first))
    else:
        deque(blocks, maxlen=0)  # Only its end shows whether it is damaged.
        packed = _decoded_gradually(blobs.blocks(digest))
    packed["findings"] = collect_compactly(map(_unpack, packed["findings"]))
    packed["waived"] = [_unpack(finding) for finding in packed["waived"]]
    for name, kind in (("effects", EffectResult), ("checks", CheckResult), ("tables", TableResult)):
        packed[name] = {each: msgspec.convert(result, kind) for each, result in packed[name].items()}
    packed["warnings"] = [_phrase(warning) for warning in packed["warnings"]]
    return Verdict(**packed)


def save_sightings(blobs: Blobs, sightings: Sightings) -> str:
    # The items may be very many, and are only ids and digests, which need no packing.
    rest = encode({name: value for name, value in asdict(sightings).items() if name != "items"})
    return put(blobs, [b'{"items":', msgspec.json.encode(sightings.items), b",", rest[1:]])


def load_sightings(blobs: Blobs, digest: str) -> Sightings:
    packed = decode(get(blobs, digest))
    early = [(one, other) for one, other in packed["early"]]
    return Sightings(packed["items"], packed["strays"], early, packed.get("unexcused", []))


def _decoded_gradually(blocks: Iterator[bytes]) -> Any:
    """A verdict whose findings, which come last, are decoded only as they are taken.

    A record may have a field of any name. So a mark counts only if the JSON before it is whole.
    """
    text, place = b"", 0
    for block in blocks:
        text += block
        while (found := text.find(_FINDINGS, place)) >= 0:
            with suppress(msgspec.DecodeError):
                return decode(text[:found] + b"}") | {
                    "findings": _findings(text[found + len(_FINDINGS) :], blocks)
                }
            place = found + 1
    return decode(text)


def _findings(text: bytes, blocks: Iterator[bytes]) -> Iterator[Any]:
    for block in blocks:
        text += block
        if (end := text.rfind(_BETWEEN_FINDINGS) + 1) > 0:
            with suppress(msgspec.DecodeError):
                whole, text = decode(b"[" + text[:end] + b"]"), text[end + 1 :]
                yield from whole
    yield from decode(b"[" + text[:-1])


def _encode_findings(findings: list[Finding]) -> bytes:
    """Only keys and differences hold values, so the rest need not be searched for any that JSON lacks."""
    values: list[Value] = []
    for finding in findings:
        for key in (finding.key, *finding.records):
            values += key.values() if TAG not in key else [key]
        for difference in finding.differences:
            values += difference.found, difference.before, difference.expected
    return encode_each([list(map(_pack, findings))], values)[0]


def _pack(finding: Finding) -> dict[str, Any]:
    packed = asdict(finding)
    packed["parts"] = None
    packed = dict(compress(packed.items(), packed.values()))
    packed["message"] = msgspec.to_builtins(finding.message)
    if finding.differences:
        packed["differences"] = [astuple(each) for each in finding.differences]
    return packed


def _unpack(packed: dict[str, Any]) -> Finding:
    packed["message"] = _phrase(packed["message"])
    packed["differences"] = [Difference(*each) for each in packed.get("differences", ())]
    return Finding(**packed)


def _phrase(packed: Any) -> Phrase:
    template, values = packed
    return Phrase(template, {name: v if isinstance(v, str) else _phrase(v) for name, v in values.items()})
