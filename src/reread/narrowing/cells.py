"""A field's value as SQL. Two forms matter, and each errs one way only.

A *form* is shared only by values that the judge finds equal. A *bucket* is shared by all that it might.
"""

import json
import sys
from dataclasses import dataclass
from enum import IntEnum
from functools import cache

from reread.scanning import literal
from reread.values.codec import TAG, encode
from reread.values.columns import LITERAL, Column
from reread.values.equality import BOOLEANS
from reread.values.types import Value

MARK = "chr(30)"  # starts the form of what is not text. Rows that hold it, or the separator, are odd
SEPARATOR = "chr(31)"
NOTHING = "null::varchar"
_NUMBER = r"'-?(0|[1-9][0-9]*)(\.[0-9]+)?'"
WHOLE = "0|-?[1-9][0-9]{0,17}"
_AMBIGUOUS = r"'-?[1-9][0-9]{0,2}\.[0-9]{3}'"
_DATE = "'[0-9]{4}-[0-9]{2}-[0-9]{2}'"


class Level(IntEnum):
    """How loosely the values of a field may be equal, which says how coarse its buckets must be."""

    TEXT = 0
    WHOLE = 1  # whatever has a digit is a plain integer
    NUMBER = 2  # or boolean
    ANY = 3


@dataclass(frozen=True)
class Cell:
    text: str = NOTHING  # SQL: the value if it is text
    raw: str = NOTHING  # SQL: its JSON if it is anything else but null
    column: Column = LITERAL
    sample: Value = None  # a typical value. It picks among forms that are all sound
    filled: bool = False  # its text is never empty

    def form(self, *, reads_as: str | None = None, text_counts: bool = True) -> str:
        """`reads_as` gives plainly spelled text the form of the number or date that it spells."""
        text = self._text_form() if text_counts else f"{MARK} || '!' || {self.text}"
        if reads_as == "number":
            plain = (
                f"regexp_full_match({self.text}, {_NUMBER}) and not regexp_full_match({self.text}, "
                f"{_AMBIGUOUS})"
            )
            text = f"case when {plain} then {MARK} || {_without_zeros(self.text)} else {text} end"
        elif reads_as == "date":
            start, end = literal(f'{{"{TAG}":["date","'), literal('"]}')
            text = (
                f"case when regexp_full_match({self.text}, {_DATE}) then {MARK} || {start} || {self.text} "
                f"|| {end} else {text} end"
            )
        return text if self.raw == NOTHING else f"coalesce({text}, {self._typed_form()})"

    def bucket(self, level: Level) -> str:
        if level is Level.ANY:
            return "''"
        text = trimmed(self.text)
        if level is Level.TEXT:
            return f"coalesce({composed(text)}, '')"
        spelled = f"coalesce({text}, {self.raw}, '')"
        if level is Level.WHOLE:
            return composed(spelled)
        digits = (
            f"trim(regexp_replace(regexp_replace({spelled}, '[eE][-+]?[0-9]+$', ''), '[^0-9]', '', 'g'), '0')"
        )
        words = " ".join(f"when '{word}' then '{meant}'" for word, meant in BOOLEANS.items())
        wordy = f"case lower({spelled}) {words} else {composed(spelled)} end"
        return f"case when regexp_matches({spelled}, '[0-9]') then {digits} else {wordy} end"

    def level(self, rounded: str, assumed: Level = Level.TEXT) -> str:
        """`rounded` is SQL that says whether the row has a number that DuckDB may have rounded."""
        text = "0"
        if assumed is Level.WHOLE and self.text != NOTHING:
            plain = f"regexp_full_match({self.text}, '{WHOLE}|[^0-9]*')"
            text = f"case when not {plain} then {Level.NUMBER} else 0 end"
        if self.raw == NOTHING:
            return text
        return f"""case when {self.raw} is null then {text}
            when regexp_full_match({self.raw}, '{WHOLE}') then {Level.WHOLE}
            when regexp_matches({self.raw}, '^-?[0-9]') and not {rounded} then {Level.NUMBER}
            when {self.raw} in ('true', 'false') then {Level.NUMBER}
            else {Level.ANY} end"""

    def _text_form(self) -> str:
        if self.filled or self.text == NOTHING:
            return self.text
        return f"case when {self.text} = '' then {MARK} else {self.text} end"

    def _typed_form(self) -> str:
        number = f"regexp_full_match({self.raw}, {_NUMBER})"
        return f"{MARK} || case when {number} then {_without_zeros(self.raw)} else {self.raw} end"


def constant(value: Value) -> Cell:
    if isinstance(value, str):
        return Cell(text=literal(value), sample=value)
    return Cell(raw=NOTHING if value is None else literal(encode(value).decode()), sample=value)


def digest(forms: list[str], salt: str = "", *, composing: bool = False) -> str:
    """Null's form is empty. With `composing`, texts that differ only in their normal form share a digest."""
    text = f"concat({f', {SEPARATOR}, '.join([literal(salt), *forms])})"
    return f"hash(md5_number({composed(text) if composing else text}))"


def bucket_hash(buckets: list[str]) -> str:
    """A collision only sends more rows to the judge."""
    return f"hash({', '.join(buckets or [literal('')])})"


def trimmed(text: str) -> str:
    """As Python strips it. Most text starts and ends in plain ASCII, which is quicker to tell."""
    if text == NOTHING:
        return text
    bare = f"ascii({text}) between 33 and 126 and ascii(right({text}, 1)) between 33 and 126"
    return f"case when {bare} then {text} else trim({text}, {_spaces()}) end"


def is_writable(value: Value) -> bool:
    """Whether a contract's value can stand in SQL as itself."""
    text = value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    return not any(each in "\0\x1e\x1f" or "\ud800" <= each <= "\udfff" for each in text)


def composed(text: str) -> str:
    return text if text == NOTHING else f"nfc_normalize({text})"


def _without_zeros(number: str) -> str:
    return f"case when contains({number}, '.') then rtrim(rtrim({number}, '0'), '.') else {number} end"


@cache
def _spaces() -> str:
    return literal("".join(filter(str.isspace, map(chr, range(min(0x3001, sys.maxunicode))))))
