"""The headers and MIME parts of a message, parsed by the standard `email` package.

The package is told to leave bytes as they are. What is done here besides is only where it would lose
something without a word, and each place says what.
"""

import binascii
import codecs
import re
from collections.abc import Iterator
from email.errors import (
    CloseBoundaryNotFoundDefect,
    MissingHeaderBodySeparatorDefect,
    StartBoundaryNotFoundDefect,
)
from email.message import Message
from email.parser import BytesParser
from email.policy import Compat32
from typing import Any

from msgspec import Struct

from reread.formats.message.charsets import Decoder, decode_words, raw_bytes
from reread.model.errors import ReadError
from reread.model.limits import NESTING
from reread.model.phrases import say

_BLANK_LINE = re.compile(rb"\A\r?\n|\n\r?\n")
_HEADER_NAME = re.compile(rb"([!-9;-~]+)[ \t]*:")
# A quoted string, which is to be left alone, or a space where a semicolon was left out.
_MISSING_SEMICOLON = re.compile(r'("(?:[^"\\]|\\.)*+")|(?<![;\s])\s++(?=[\w*-]++=")')
_LONGEST_PARAMETERS = 16_384  # The package takes quadratic time over them.
_URL_SAFE_TO_STANDARD = bytes.maketrans(b"-_", b"+/")
_NOT_BASE64 = bytes(byte for byte in range(256) if not (bytes([byte]).isalnum() or byte in b"+/-_"))


class Part(Struct, frozen=True, kw_only=True):
    """A message, or one part of it. None of its text is decoded yet."""

    type: str
    headers: list[tuple[str, str]]  # Names in lower case, and unfolded values. See `raw_bytes`.
    data: bytes  # Out of its transfer encoding. Empty if it has children.
    children: list["Part"] = []
    parameters: dict[str, tuple[bytes, str | None]] = {}  # Those of its type, each with its own charset.
    file_name: tuple[bytes, str | None] | None = None  # With its charset.
    is_attached: bool = False  # It is marked as an attachment.
    is_unclosed: bool = False  # The boundary that ends its parts is missing.
    is_damaged: bool = False  # Its parts cannot be made out at all.

    def walk(self) -> Iterator["Part"]:
        yield self
        for child in self.children:
            yield from child.walk()

    def parameter(self, name: str) -> str:
        """A parameter of its type that is a plain word, in lower case."""
        return self.parameters.get(name, (b"", None))[0].decode("ascii", "replace").lower()

    def name(self, decode: Decoder) -> str | None:
        if self.file_name is None:
            return None
        # Encoded words are not allowed in a file's name, but many programs put them there.
        return decode_words(decode(*self.file_name), decode).strip() or None


def parse_message(data: bytes) -> Part:
    """Raises ReadError if its parts are nested too deeply."""
    try:
        parsed = _parse(data)
        *_, last = parsed.walk()
        if _has_defect(parsed, CloseBoundaryNotFoundDefect) and last.get_content_maintype() != "multipart":
            # The package drops the last line end, as if it led to the boundary that never came.
            parsed = _parse(data + b"\n")
        return _to_part(parsed, depth=0)
    except RecursionError:
        raise _too_deep() from None
    except (TypeError, ValueError):  # So the package answers some parameters that break RFC 2231.
        parsed = _parse(data, headers_only=True)
        return Part(
            type=parsed.declared_type, headers=parsed.headers, data=parsed.raw_payload, is_damaged=True
        )


def split_headers(data: bytes) -> tuple[bytes, bytes]:
    """The header lines, and the body.

    The package ends the headers at the first line that is none, and would miss a `Bcc` below it.
    Here such a line goes to the body.
    """
    if b"\n" not in data:  # Old Macs end a line with CR alone.
        data = data.replace(b"\r", b"\n")
    blank = _BLANK_LINE.search(data)
    block, body = (data[: blank.start()], data[blank.end() :]) if blank else (data, b"")
    header_lines: list[bytes] = []
    other_lines = []
    for index, line in enumerate(block.removeprefix(codecs.BOM_UTF8).splitlines()):
        if header_lines and line[:1] in b" \t":
            header_lines.append(line)
        elif name := _HEADER_NAME.match(line):
            header_lines.append(name[1] + b":" + line[name.end() :])
        elif index > 0 or not line.startswith(b"From "):  # An mbox starts a message with that.
            other_lines.append(line)
    if other_lines:
        body = b"\n".join([*other_lines, b"", body] if blank else other_lines)
    return b"".join(line + b"\n" for line in header_lines if line), body


class _RawHeaders(Compat32):
    """The package's newer policy would replace what it cannot decode, and drop addresses."""

    def header_fetch_parse(self, name: str, value: str) -> str:
        return value.replace("\r", "").replace("\n", "").strip()


class _RawMessage(Message):
    """What the parser builds."""

    _payload: Any

    @property
    def declared_type(self) -> str:
        declared = re.split(r"[;\s(]", self.get("content-type", ""), maxsplit=1)[0].lower()
        return raw_bytes(declared).decode("ascii", "replace") if "/" in declared else self.get_default_type()

    @property
    def headers(self) -> list[tuple[str, str]]:
        return [(name.lower(), value) for name, value in self.items()]

    @property
    def raw_payload(self) -> bytes:
        """`get_payload` would decode it, with replacement characters."""
        return raw_bytes(self._payload or "")

    def get_content_type(self) -> str:
        """An attached message is not parsed, since it could not be written back to the same hash."""
        return "application/octet-stream" if self.declared_type.startswith("message/") else self.declared_type

    def get_boundary(self, failobj: Any = None) -> Any:
        boundary = self.parameters_of("content-type").get("boundary", (b"", None))[0].rstrip()
        return boundary.decode("ascii", "surrogateescape") or failobj

    def parameters_of(self, header: str) -> dict[str, tuple[bytes, str | None]]:
        """Each one's bytes and charset. The form of RFC 2231 outranks the plain one, which may be cut."""
        written = self.get(header, "")
        if len(written) > _LONGEST_PARAMETERS:
            raise ValueError("too long")
        # Where a quote or a semicolon is left out, the package takes what follows for a part of the value.
        if re.sub(r"\\.", "", written).count('"') % 2 and '="' in written:
            written += '"'
        written = _MISSING_SEMICOLON.sub(lambda found: found[1] or "; ", written)
        mended = Message(_POLICY)
        mended[header] = re.sub(r"^([^;\s(]*)(?=[\s(])", r"\1;", written)
        parameters: dict[str, tuple[bytes, str | None]] = {}
        pairs: list[tuple[str, Any]] = mended.get_params([], header)
        for name, value in pairs[1:]:
            if isinstance(value, tuple):
                charset, _language, text = value
                parameters[name.lower()] = text.encode("latin-1", "surrogateescape"), charset or None
            else:
                parameters.setdefault(name.lower(), (raw_bytes(value), None))
        return parameters


_POLICY = _RawHeaders()


def _parse(data: bytes, *, headers_only: bool = False) -> _RawMessage:
    headers, body = split_headers(data)
    parsed = BytesParser(_RawMessage, policy=_POLICY).parsebytes(headers + b"\n" + body, headers_only)
    assert isinstance(parsed, _RawMessage)
    if _has_defect(parsed, StartBoundaryNotFoundDefect):  # The package drops all from a closing boundary on.
        parsed.set_payload(body)
    return parsed


def _to_part(parsed: _RawMessage, depth: int) -> Part:
    if depth > NESTING:
        raise _too_deep()
    if not parsed.is_multipart() and _has_defect(parsed, MissingHeaderBodySeparatorDefect):
        # A line that is no header has hidden the headers below it, perhaps the transfer encoding.
        headers = "".join(f"{name}: {value}\n" for name, value in parsed.items())
        mended = _parse(raw_bytes(headers) + parsed.raw_payload)
        parsed = mended if mended.keys() else parsed
    content_type = parsed.declared_type
    children: list[Any] = parsed.get_payload() if parsed.is_multipart() else []  # type: ignore[assignment]
    if children:
        data = b""
    elif content_type.startswith("multipart/"):  # No part was found, so a reader is shown it as it stands.
        content_type, data = "text/plain", parsed.raw_payload
    else:
        data = _undo_transfer_encoding(parsed.raw_payload, parsed.get("content-transfer-encoding", ""))
    parameters = parsed.parameters_of("content-type")
    names = (parsed.parameters_of("content-disposition").get("filename"), parameters.get("name"))
    return Part(
        type=content_type,
        headers=parsed.headers,
        parameters=parameters,
        file_name=next((name for name in names if name and name[0].strip()), None),
        is_attached=bool(re.match(r"(?i)attachment(?![^;\s(])", parsed.get("content-disposition", ""))),
        is_unclosed=_has_defect(parsed, StartBoundaryNotFoundDefect, CloseBoundaryNotFoundDefect),
        data=data,
        children=[_to_part(child, depth + 1) for child in children],
    )


def _undo_transfer_encoding(payload: bytes, encoding: str) -> bytes:
    """The package stops at padding in the middle of base64, and keeps a soft line end that has a space."""
    if "base64" in encoding.lower():
        pieces = (piece.translate(_URL_SAFE_TO_STANDARD, _NOT_BASE64) for piece in payload.split(b"="))
        # One character alone holds less than a byte.
        whole_pieces = (piece[:-1] if len(piece) % 4 == 1 else piece for piece in pieces if piece)
        return b"".join(binascii.a2b_base64(piece + b"==") for piece in whole_pieces)
    if "quoted-printable" in encoding.lower():
        return binascii.a2b_qp(re.sub(rb"=[ \t]++(?=\r?\n)", b"=", payload))
    return payload


def _has_defect(parsed: _RawMessage, *kinds: type[Exception]) -> bool:
    return any(isinstance(defect, kinds) for defect in parsed.defects)


def _too_deep() -> ReadError:
    return ReadError(say("its parts are nested more than {count} levels deep", count=NESTING))
