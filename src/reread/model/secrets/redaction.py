"""Keeping the values of credentials out of everything that is stored or shown."""

import base64
import datetime as dt
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from copy import copy
from decimal import Decimal
from typing import Any
from urllib.parse import quote, unquote

import msgspec
from msgspec.structs import astuple

from reread.model.lazy_regex import lazy_regex
from reread.model.phrases import Message, Phrase, facts_of, with_data_changed
from reread.model.secrets.labels import fields_labelled_secret, labelled_fields
from reread.model.secrets.markers import spans_outside_markers
from reread.model.secrets.masking import Masker
from reread.model.secrets.names import is_secret_name, looks_random, names_a_secret
from reread.model.secrets.patterns import find_secrets
from reread.model.values.codec import decode_records, encode, encode_records
from reread.model.values.csv_lines import Lines, parse_lines, spell_lines
from reread.model.values.placeholders import Variable, split
from reread.model.values.records_by_column import RecordsByColumn
from reread.model.values.types import Formula, Record, Unreadable

MASK = "[redacted]"
_SCALARS = frozenset((str, int, bool, Decimal, dt.date, dt.datetime, dt.time, type(None)))
_PUBLIC_IN_OAUTH = ("token_url", "client_id", "scope", "audience", "resource")
_IN_URL = lazy_regex(r"://[^/@\s:]*:([^/\s]+)@|://([^/@\s:]{16,})@|[?&]([^=&#\s]+)=([^&#\s]+)")


class Redactor:
    """Takes `secrets` out of records and messages, and `others` out of messages only.

    With a `masker`, records get its markers instead, which tell one secret from another.
    """

    def __init__(
        self, secrets: Iterable[str], others: Iterable[str] = (), masker: Masker | None = None
    ) -> None:
        secrets = list(secrets)
        self.masker, self._raw = masker, False
        self._in_messages = sorted(_all_forms([*secrets, *others]), key=len, reverse=True)
        self._in_records = distinctive_forms(secrets)
        self._in_json = [encode(form)[1:-1] for form in self._in_records]

    def for_raw(self, raw: bool = True) -> "Redactor":
        """Return a redactor for records from a system or a file, which this run cannot have masked yet."""
        redactor = copy(self)
        redactor._raw = raw
        return redactor

    def text(self, text: str) -> str:
        """Take the known credentials, and whatever is shaped like one, out of a message's text."""
        return without_secrets(self.without_known(text))

    def message(self, message: Message) -> Message:
        """Redact each value of a phrase by itself, so that the phrase can still be translated."""
        return with_data_changed(message, self.text)

    def without_known(self, text: str) -> str:
        return _with_forms_masked(text, self._in_messages)

    def json(self, lines: bytes) -> bytes:
        """Redact encoded records. They are decoded only if they may hold a secret."""

        def rewrite(chosen: list[bytes]) -> bytes:
            return self._encode_redacted(decode_records(b"\n".join(chosen)))

        if self.masker:
            suspects = self.masker.suspect_lines(lines)
            return _with_lines_rewritten(lines, suspects, rewrite)
        if not any(form in lines for form in self._in_json):
            return lines
        return self._encode_redacted(decode_records(lines))

    def records(self, records: Sequence[Record], lines: bytes) -> bytes:
        """`json` for records that are at hand. In columns, their texts alone are far less to search."""
        if self.masker and isinstance(records, RecordsByColumn) and _holds_no_secret(records, self.masker):
            return lines
        return self.json(lines)

    def lines(self, lines: Lines) -> bytes:
        """Redact the lines of a tidy file. They are parsed only if they may hold a secret."""

        def rewrite(chosen: list[bytes]) -> bytes:
            records = parse_lines(chosen, lines.columns, lines.delimiter)
            return spell_lines(map(self.value, records), lines.delimiter)

        if self.masker:
            return _with_lines_rewritten(
                lines.data, self.masker.suspect_lines(lines.data, lines.columns), rewrite
            )
        forms = (form.replace('"', '""').encode("utf-8", "replace") for form in self._in_records)
        if not any(form in lines.data for form in forms):
            return lines.data
        return rewrite(lines.data.split(b"\n")[:-1])

    def value(self, value: Any) -> Any:
        """Redact every text in a value, at any depth and in the keys of mappings too."""
        if isinstance(value, str):
            return (
                self.masker.text(value, raw=self._raw)
                if self.masker
                else _with_forms_masked(value, self._in_records)
            )
        if isinstance(value, dict):
            masked = {self.value(name): self.value(inner) for name, inner in value.items()}
            if self.masker:
                for name in fields_labelled_secret(value):
                    masked[name] = self.masker.text(value[name], raw=self._raw, labelled=True)
            return masked
        if isinstance(value, list | tuple):
            return type(value)(map(self.value, value))
        if isinstance(value, Formula | Unreadable):
            return type(value)(*self.value(astuple(value)))
        if isinstance(value, Phrase):  # A secret may span its parts, so then only the masked English is kept.
            english = self.value(facts_of(value))
            is_clean = english == facts_of(value) and with_data_changed(value, self.value) == value
            return value if is_clean else english
        return value

    def _encode_redacted(self, records: list[Record]) -> bytes:
        return encode_records(map(self.value, records))


def without_secrets(text: str) -> str:
    """Take the secrets that their shapes give away out of a message's text."""
    parts, at = [], 0
    for start, end in spans_outside_markers(text, find_secrets(text)):
        if not text.startswith(MASK[:-1], start):
            parts += [text[at:start], MASK]
            at = end
    return "".join([*parts, text[at:]])


def _holds_no_secret(records: RecordsByColumn, masker: Masker) -> bool:
    names = tuple(records.columns)
    if not records.types <= _SCALARS or labelled_fields(names):
        return False
    texts = [names, *(column.values for column in records.columns.values() if str in column.types)]
    try:
        return not any(masker.suspect_lines(msgspec.json.Encoder().encode_lines(each)) for each in texts)
    except UnicodeEncodeError:
        return False


def _with_lines_rewritten(
    data: bytes, starts: Collection[int], rewrite: Callable[[list[bytes]], bytes]
) -> bytes:
    """Rewrite the lines that start at these offsets, all in one call."""
    if not starts:
        return data
    ends = [data.index(b"\n", start) for start in starts]
    lines = rewrite([data[start:end] for start, end in zip(starts, ends, strict=True)]).split(b"\n")[:-1]
    parts, at = [], 0
    for start, end, line in zip(starts, ends, lines, strict=True):
        parts += [data[at:start], line]
        at = end
    return b"".join([*parts, data[at:]])


def distinctive_forms(secrets: Iterable[str]) -> list[str]:
    """Return the spellings of the secrets that are safe to look for in records, the longest first.

    A password such as `postgres` is also an ordinary word, which records must keep.
    """
    forms = (
        form for form in _all_forms(secrets) if len(form) >= (16 if form.isalpha() or form.isdigit() else 8)
    )
    return sorted(forms, key=lambda form: (-len(form), form))


def secrets_of_variables(environ: Mapping[str, str]) -> Iterator[str]:
    """Yield the values in an environment that are surely credentials. `SORT_KEY=customer_id` holds none."""
    for name, value in environ.items():
        if not is_secret_variable(name) and not names_a_secret(name):
            yield from (value[start:end] for start, end in find_secrets(value) if "://" in value)
        elif not re.match(r"[/~]|\.\.?/|[A-Z]:\\", value) and (names_a_secret(name) or looks_random(value)):
            yield value


def is_secret_variable(name: str) -> bool:
    if name in ("PWD", "OLDPWD"):
        return False
    return is_secret_name(name) or name.upper().rpartition("_")[2] in ("KEY", "PASS", "PAT", "AUTH")


def secrets_in(environ: Mapping[str, str]) -> Iterator[str]:
    """Yield what an environment holds that may be a credential, by its name or by its place in a URL."""
    for name, value in environ.items():
        if is_secret_variable(name) and len(value) >= 8:
            yield value
        yield from _credentials_in_url(value)


def secrets_used(
    written: object, environ: Mapping[str, str], under_secret_name: bool = False
) -> Iterator[str]:
    """Yield the credentials that a part of a contract takes from the environment."""
    if isinstance(written, Mapping):
        for name, inner in written.items():
            is_secret = under_secret_name or is_secret_variable(str(name).replace("-", "_"))
            yield from secrets_used(inner, environ, is_secret and name not in _PUBLIC_IN_OAUTH)
    elif isinstance(written, list | tuple):
        for inner in written:
            yield from secrets_used(inner, environ, under_secret_name)
    elif isinstance(written, str):
        names = [part.name for part in split(written) if isinstance(part, Variable)]
        for name in names:
            if name in environ and (under_secret_name or is_secret_variable(name)):
                yield environ[name]
        if names:
            yield from _credentials_in_url(
                re.sub(r"\$\{(\w+)\}", lambda found: environ.get(found[1], ""), written)
            )


def _credentials_in_url(text: str) -> Iterator[str]:
    if "://" not in text:
        return
    for password, token, name, value in _IN_URL.findall(text):
        parameter = value if is_secret_variable(name) or name == "sig" else ""
        if secret := password or token or parameter:
            yield from (secret, unquote(secret))


def _with_forms_masked(text: str, forms: list[str]) -> str:
    for form in forms:
        text = text.replace(form, MASK)
    return text


def _all_forms(secrets: Iterable[str]) -> set[str]:
    return {form for secret in secrets if len(secret.strip()) >= 4 for form in _forms_of(secret)}


def _forms_of(secret: str) -> set[str]:
    """Return the spellings in which a secret may show: as it is, in a URL, in Python's quotes, in base64."""
    raw = secret.encode("utf-8", "replace")
    forms = {secret, secret.strip(), quote(raw, safe=""), repr(secret)[1:-1]}
    return forms | {base64.b64encode(raw).decode()} if len(secret) >= 8 else forms
