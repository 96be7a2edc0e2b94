"""SQL for the value of one field, in three views. Each may err, but only towards the judge.

- An *exact form* is shared only by values that the judge finds equal. It decides what is set aside.
- A *bucket* is shared by all values that the judge might find equal. They go to the judge together.
- An *identity* is shared by all values that the judge might take for unchanged since the baseline.

The parameters and results of type `str` in this module are SQL expressions, unless they name a type.
"""

import datetime as dt
import json
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from decimal import Decimal
from enum import IntEnum
from functools import cache

from reread.model.limits import NUMBER_DIGITS
from reread.model.values.codec import TAG, encode
from reread.model.values.columns import LITERAL, Column
from reread.model.values.equality import BOOLEANS, DECLARED_BOOLEANS
from reread.model.values.stored_types import WHOLE_NUMBER
from reread.model.values.types import Formula, Value
from reread.query.table_scan import line_of, literal

# A row that holds either of these two characters is irregular, and is never set aside.
MARK = "chr(30)"  # It starts the form of a value that is not text.
SEPARATOR = "chr(31)"

NULL = "null::varchar"
NESTED = f"{MARK} || '{{'"  # It is the identity of every list, mapping, formula and secret.
INTEGER = WHOLE_NUMBER.pattern
# In a column of one of these types, the judge takes another spelling for no change.
RESPELLED_TYPES = ("number", "date", "boolean", "cell")

_NUMBER = r"-?(0|[1-9][0-9]*)(\.[0-9]+)?"
_AMBIGUOUS_NUMBER = r"-?[1-9][0-9]{0,2}\.[0-9]{3}"  # The dot may mark thousands.
_DAY = "[0-9]{3}-[0-9]{2}-[0-9]{2}"  # The first digit of the year goes before it.
_CLOCK = r"[T ]([01][0-9]|2[0-3]):[0-5][0-9]:[0-5][0-9](\.[0-9]{1,6})?"
_LAST_SPACE = 0x3000


class Looseness(IntEnum):
    """How loosely the values of a field may be equal, which says how coarse its buckets must be."""

    TEXT = 0  # All values are text.
    INTEGER = 1  # Some are numbers, and whatever has a digit is a plain integer.
    NUMBER = 2  # Some are other numbers, or booleans.
    ANY = 3  # SQL cannot tell them apart, so all share one bucket.


@dataclass(frozen=True)
class Cell:
    """One field of a record or an item. In a row that has both, `text` counts and `json` does not."""

    text: str = NULL  # The value, if it is text.
    json: str = NULL  # Its stored JSON, if it is neither text nor null.
    column: Column = LITERAL
    sample: Value = None  # A typical value. It only chooses among forms that are all sound.
    never_empty: bool = False  # Its text is null rather than empty, as in CSV.

    @property
    def is_only_text(self) -> bool:
        """Whether it can hold only text, which is unchanged only if it is the same text."""
        return self.json == NULL and self.column.type not in RESPELLED_TYPES

    @property
    def stored_type(self) -> str | None:
        """Whether it is usually stored as a `number`, a `date` or a `boolean`, and not as text."""
        if self.sample is None and self.json != NULL and self.column.type in ("number", "date"):
            return self.column.type
        return type_of(self.sample)

    def exact_form(self, *, stands_for: str | None = None, only_plain: str | None = None) -> str:
        """The value as text. It is null for null, and no text has the form of a number, date or boolean.

        With `stands_for`, text in the plain notation of that type takes the form of the typed value.
        With `only_plain`, text in any other notation than that type's takes a form that no record has.
        """
        form = self._text_form()
        if only_plain and self.text != NULL:
            is_plain = f"({_PLAIN[only_plain](self.text)}) is not null"
            form = f"case when {is_plain} then {form} else {MARK} || '!' || {self.text} end"
        if stands_for and self.text != NULL:
            form = f"coalesce({MARK} || {_PLAIN[stands_for](self.text)}, {form})"
        if self.json == NULL:
            return form
        typed = f"""case when {matches(self.json, _NUMBER)} then {_without_last_zeros(self.json)}
            else coalesce({_stored_moment(self.json)}, {self.json}) end"""
        return f"coalesce({form}, {MARK} || {typed})"

    def as_result(self) -> "Cell":
        """The cell as a condition sees it, if it is a formula that gives a number."""
        if self.json == NULL or not isinstance(self.sample, Formula):
            return self
        number = f"""nullif(regexp_extract({self.json}, '",(-?[0-9.]+)]]}}$', 1), '')"""
        is_formula = f"""starts_with({self.json}, '{{"{TAG}":["formula"')"""
        result = f"coalesce(case when {is_formula} then {number} end, {self.json})"
        return Cell(self.text, result, self.column, self.sample.result, self.never_empty)

    def as_text(self, *typed_values: str) -> "Cell":
        """The cell for a column that compares spellings, in which only text can be matched exactly.

        The `typed_values`, whose spelling is certain, count as text too. Any other matches nothing.
        """
        if self.json == NULL:
            return self
        text = self.text
        if typed_values:
            spellings = " ".join(f"when {literal(value)} then {literal(value)}" for value in typed_values)
            text = f"coalesce({text}, case {self.json} {spellings} end)"
        return Cell(text, f"case when {text} is null then '{{!' || {self.json} end")

    def identity(self, rounded: str) -> str:
        """It is null where SQL cannot tell. `rounded` says whether a fraction in the row may be inexact."""
        declared, stored = self.column.type, self.json
        if declared in ("boolean", "cell"):
            value = f"coalesce({self.text}, {stored})"
            known = f"{MARK} || {_boolean_in(value, DECLARED_BOOLEANS)}" if declared == "boolean" else NULL
            return f"case when {value} is null then '' else {known} end"
        if declared in ("number", "date"):
            text = f"{MARK} || {_PLAIN[declared](self.text)}"
        else:
            text = composed(self._text_form())
            if self.column.in_workbook:  # There a key that is typed as text still names its record.
                text = f"case when {matches(self.text, INTEGER)} then {MARK} || {self.text} else {text} end"
        if self.is_only_text:
            return f"coalesce({text}, '')"
        is_exact = f"not {rounded} or {matches(stored, INTEGER)}"
        known = f"""case when {self.text} is not null then {text}
            when {stored} is null then ''
            when {matches(stored, _NUMBER)}
                then case when {is_exact} then {MARK} || {_without_last_zeros(stored)} end
            when {stored} in ('true', 'false') then {MARK} || {stored}
            when {_is_stored_moment(stored)} then {MARK} || {_stored_moment(stored)}
            when ascii({stored}) in ({ord("[")}, {ord("{")}) then {NESTED} end"""
        return f"nullif({known}, {MARK} || '-0')"

    def may_spell_figure(self) -> str:
        """Whether it is text, or a formula that gives text, which may spell a number or a date."""
        gives_text = f"""ends_with({self.json}, '"]]}}')"""
        return f"coalesce(regexp_matches({self.text}, '\\p{{Nd}}'), {gives_text}, false)"

    def among_dates(self) -> "Cell":
        """The cell to take a bucket from, in a field of dates. What is not a plain date may equal any."""
        moment = f"coalesce({_plain_moment(self.text)}, {_stored_moment(self.json)})"
        is_other = f"coalesce({self.text}, {self.json}) is not null and {moment} is null"
        return Cell(moment, f"case when {is_other} then '{{' end")

    def among_ids(self, id_type: str) -> "Cell":
        """The cell to take a bucket from, in a field of ids. It keeps what all spellings of an id share."""
        if id_type == "uuid":
            digits = f"regexp_replace(lower({composed(self.text)}), '[^0-9a-f]', '', 'g')"
            is_usual = matches(self.text, "[-0-9a-f]*")
            text = f"case when {is_usual} then replace({self.text}, '-', '') else {digits} end"
        else:
            text = f"lower(left(regexp_replace({composed(self.text)}, '[^0-9A-Za-z]', '', 'g'), 15))"
        return Cell(text, NULL if self.json == NULL else f"case when {self.json} is not null then '{{' end")

    def bucket(self, looseness: Looseness) -> str:
        if looseness is Looseness.ANY:
            return "''"
        text = trimmed(self.text)
        if looseness is Looseness.TEXT:
            return f"coalesce({composed(text)}, '')"
        spelled = f"coalesce({text}, {self.json}, '')"
        if looseness is Looseness.INTEGER:
            return composed(spelled)
        without_exponent = f"regexp_replace({spelled}, '[eE][-+]?[0-9]+$', '')"
        significant_digits = f"trim(regexp_replace({without_exponent}, '[^0-9]', '', 'g'), '0')"
        booleans = " ".join(f"when '{word}' then '{truth}'" for word, truth in BOOLEANS.items())
        word = f"case lower({spelled}) {booleans} else {composed(spelled)} end"
        return f"case when regexp_matches({spelled}, '[0-9]') then {significant_digits} else {word} end"

    def needed_looseness(self, rounded: str, assumed: Looseness) -> str:
        """The looseness that this row needs, if it is more than is `assumed`. Otherwise it may be less."""
        for_text = "0"
        if assumed is Looseness.INTEGER and self.text != NULL:
            for_text = (
                f"case when not {matches(self.text, f'{INTEGER}|[^0-9]*')} then {Looseness.NUMBER} else 0 end"
            )
        if self.json == NULL:
            return for_text
        return f"""case when {self.json} is null then {for_text}
            when {matches(self.json, INTEGER)} then {Looseness.INTEGER}
            when regexp_matches({self.json}, '^-?[0-9]') and not {rounded} then {Looseness.NUMBER}
            when {self.json} in ('true', 'false') then {Looseness.NUMBER}
            else {Looseness.ANY} end"""

    def _text_form(self) -> str:
        """Empty text gets a form of its own, because a hash skips null and would not tell the two apart."""
        if self.never_empty or self.text == NULL:
            return self.text
        return f"case when {self.text} = '' then {MARK} else {self.text} end"


def constant(value: Value) -> Cell:
    """The cell of a value that is written in the contract."""
    if isinstance(value, str):
        return Cell(text=literal(value), sample=value)
    return Cell(json=NULL if value is None else literal(encode(value).decode()), sample=value)


def fits_in_sql(value: Value) -> bool:
    """Whether a value of the contract can stand in SQL as itself."""
    text = value if isinstance(value, str) else json.dumps(value, default=str, ensure_ascii=False)
    return not any(character in "\0\x1e\x1f" or "\ud800" <= character <= "\udfff" for character in text)


def type_of(value: Value) -> str | None:
    """The name of the value's type, if it is a number, a date or a boolean."""
    if isinstance(value, bool):
        return "boolean"
    if isinstance(value, int | Decimal):
        return "number"
    return "date" if isinstance(value, dt.date) else None


def exact_hash(forms: list[str], salt: str = "") -> str:
    """A 64-bit hash of exact forms. It starts from MD5, because a collision would hide a fault."""
    return f"hash(md5_number({concatenated(forms, salt)}))"


def line_hash(forms: list[str]) -> str:
    """Another `exact_hash`. Where the forms are a CSV file's cells, `Scan` takes the line as it stands."""
    return f"hash(md5_number({line_of(forms)}))"


def bucket_hash(buckets: list[str]) -> str:
    """DuckDB's quick hash will do here, because a collision only sends more rows to the judge."""
    return f"hash({', '.join(buckets or [literal('')])})"


def concatenated(forms: list[str], salt: str = "") -> str:
    return f"concat({f', {SEPARATOR}, '.join([literal(salt), *forms])})"


def composed(text: str) -> str:
    """The text in Unicode's composed normal form, which is how the judge compares it."""
    return text if text == NULL else f"nfc_normalize({text})"


def trimmed(text: str) -> str:
    """The text as Python strips it. Most text starts and ends in visible ASCII, which is quicker to tell."""
    if text == NULL:
        return text
    is_bare = f"ascii({text}) between 33 and 126 and ascii({text}[-1]) between 33 and 126"
    return f"case when {is_bare} then {text} else trim({text}, {_spaces()}) end"


def matches(text: str, pattern: str) -> str:
    return f"regexp_full_match({text}, {literal(pattern)})"


@cache
def _spaces() -> str:
    return literal("".join(filter(str.isspace, map(chr, range(_LAST_SPACE + 1)))))


def _plain_number(text: str) -> str:
    is_plain = f"{matches(text, _NUMBER)} and not {matches(text, _AMBIGUOUS_NUMBER)}"
    return f"case when strlen({text}) <= {NUMBER_DIGITS} and {is_plain} then {_without_last_zeros(text)} end"


def _without_last_zeros(number: str) -> str:
    return f"case when contains({number}, '.') then rtrim(rtrim({number}, '0'), '.') else {number} end"


def _plain_moment(text: str) -> str:
    """An ISO date or time in microseconds, as `values.dates.instant` places it. DuckDB is given no zone."""
    local = f"epoch_us(try_cast(regexp_extract({text}, '^.{{10}}(.[0-9:.]+)?') as timestamp))"
    in_utc = f"epoch_us(try_cast(split_part(rtrim({text}, 'Z'), '+', 1) as timestamp))"  # This is quicker.
    zone = f"regexp_extract({text}, '[-+]..(:..)?$')"
    offset = f"try_cast(rpad(replace({zone}, ':', ''), 5, '0') as bigint)"  # +05:30 gives 530.
    return f"""'@' || case
        when {matches(text, f"[1-9]{_DAY}({_CLOCK}(Z|[+]00(:00)?)?)?")} then {in_utc}
        when {matches(text, f"[12]{_DAY}{_CLOCK}[-+][01][0-9](:[0-5][0-9])?")}
            then {local} - ({offset} // 100 * 60 + {offset} % 100) * 60000000 end"""


def _plain_boolean(text: str) -> str:
    return f"case {text} when 'true' then 'true' when 'false' then 'false' end"


def _is_stored_moment(stored: str) -> str:
    return f"""starts_with({stored}, '{{"{TAG}":["date')"""


def _stored_moment(stored: str) -> str:
    """Most are days from the year 1000 on, which need none of the patterns."""
    iso_text, start = f"""split_part({stored}, '"', 6)""", f'{{"{TAG}":["date","'
    is_day = f"starts_with({stored}, '{start}') and not starts_with({stored}, '{start}0')"
    day = f"try_cast(substring({stored}, {len(start) + 1}, 10) as timestamp)"
    return f"""case when {is_day} then '@' || epoch_us({day})
        when {_is_stored_moment(stored)} then {_plain_moment(iso_text)} end"""


def _boolean_in(text: str, words: Mapping[str, bool]) -> str:
    """Each case of a word is listed, because DuckDB lowers some letters otherwise than Python."""
    spellings = {
        cased: truth for word, truth in words.items() for cased in (word, word.upper(), word.title())
    }
    # DuckDB would run a long `in` as a join, which keeps no order of rows.
    branches = (f"when {literal(word)} then '{str(truth).lower()}'" for word, truth in spellings.items())
    return f"case {text} {' '.join(branches)} end"


# Each reads text in the one plain notation of its type, and gives null for any other.
_PLAIN: dict[str, Callable[[str], str]] = {
    "number": _plain_number,
    "date": _plain_moment,
    "boolean": _plain_boolean,
}
