"""The ids of items. Stored runs and dedup keys hold them, so what goes into one must never change."""

import hashlib
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter

from reread.model.values.codec import encode_each
from reread.model.values.types import Record

_IDS_AT_ONCE = 1000


def item_id(effect: str, row: Record, record_key: Record | None = None, occurrence: int = 0) -> str:
    """`occurrence` says how many identical rows came before this one."""
    names = sorted(row)
    values = list(map(row.__getitem__, names))
    about = (effect, names, values, record_key, occurrence)
    return hashlib.sha256(encode_each([about], [*values, record_key])[0]).hexdigest()[:20]


def item_ids(effect: str, rows: Iterable[Record]) -> Iterator[str]:
    """The `item_id` of each of many different rows, in a third of the time."""
    for fields, alike in groupby(rows, tuple):
        names = sorted(fields)
        while batch := list(islice(alike, _IDS_AT_ONCE)):
            columns = [list(map(itemgetter(name), batch)) for name in names]
            values = zip(*columns, strict=True) if names else [()] * len(batch)
            abouts = [(effect, names, row, None, 0) for row in values]
            yield from [
                hashlib.sha256(about).hexdigest()[:20] for about in encode_each(abouts, chain(*columns))
            ]
