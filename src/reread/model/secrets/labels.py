"""Values that the label beside them gives away, as in a table of settings."""

import re
from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from itertools import pairwise

from reread.model.secrets.names import looks_like_password, names_a_secret, words_in

_LABEL = r"setting|option|config|meta|param|parameter|property|variable|var|env|attribute|field|label"
_LABEL_FIELD = rf"(?:(?:{_LABEL})_?)?(?:key|name)|{_LABEL}"
_VALUE_FIELD = rf"(?:(?:{_LABEL}|new|old|default|current|string|text)_?)?(?:value|val)"
_PASSWORD = r"(?i)pass(?:word|wd|phrase|code)|contrase|(?:^|_)(?:pass|pwd?)$"
_LONGEST_LABEL = 80
# Every label that names a secret holds one of these, in lower case.
_WORDS_IN_LABELS = (
    *(b"pass", b"pw", b"secret", b"token", b"credential", b"contrase", b"jwt", b"bearer", b"cookie"),
    *(b"cv[vc]", b"authorization", b'key(?!":)'),
)


@lru_cache(maxsize=1024)
def labelled_fields(names: tuple[str, ...]) -> tuple[tuple[str, str], ...]:
    """Pair each field that may hold a label with each that may hold the value which it is for."""
    values = [name for name in names if re.fullmatch(_VALUE_FIELD, words_in(name))]
    labels = [name for name in names if values and re.fullmatch(_LABEL_FIELD, words_in(name))]
    return tuple((label, value) for label in labels for value in values)


def fields_labelled_secret(record: Mapping[str, object]) -> set[str]:
    """Return the fields of a record that hold a text which another field calls a secret."""
    pairs = labelled_fields(tuple(record))
    return {value for label, value in pairs if is_labelled_secret(record[label], record[value])}


def is_labelled_secret(label: object, value: object) -> bool:
    """Whether the label names a secret and the value may be one.

    Both count: a product called `Bus token` has a price, and the message `forgot_password` has a sentence.
    """
    if not (isinstance(label, str) and isinstance(value, str)) or len(label) > _LONGEST_LABEL:
        return False
    if not names_a_secret(label) or len(value := value.strip()) < 4:
        return False
    if re.fullmatch(r"(?i:true|false|null|none|(?:en|dis)abled|required|optional)|[*•]+|\$\{.*", value):
        return False
    if re.search(_PASSWORD, words_in(label)):
        is_wording = " " in value and re.search(_PASSWORD, value)
        return not is_wording and not re.fullmatch(r"\d+(?:[.,:/-]\d+)+", value)
    if re.search(r"^[\w.-]+$", label.strip()) and "_" in words_in(label) and value.isalpha():
        return len(value) >= 8
    return looks_like_password(value) and not re.fullmatch(r"[-+$€£]?[\d.,]{1,15}", value)


def follows_its_label(label: object, value: object) -> bool:
    """Whether a cell is a secret by the cell to its left. Without a colon, both may be headings."""
    if not (isinstance(label, str) and isinstance(value, str) and is_labelled_secret(label, value)):
        return False
    return label.rstrip().endswith((":", "=")) or looks_like_password(value.strip())


def holds_labelled_secret(line: str) -> bool:
    """Whether a line above a header, with commas between its cells, has such a pair of cells."""
    return any(follows_its_label(*cells) for cells in pairwise(filter(str.strip, line.split(","))))


def places_of_labels(data: bytes, columns: Iterable[str] | None) -> Iterator[int]:
    """Yield an offset in each line that may hold such a label. `columns` is None for JSON Lines."""
    if columns is not None and not labelled_fields(tuple(columns)):
        return
    if columns is None and b":" not in data:
        return
    data = data.lower()
    if columns is None and b'value":' not in data and b'val":' not in data:
        return
    for word in _WORDS_IN_LABELS:
        yield from (found.start() for found in re.finditer(word, data))
