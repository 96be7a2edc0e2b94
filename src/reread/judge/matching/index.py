"""Finding the records that may meet some conditions, so that no item is compared with every record.

An index may offer too many records, but never too few: one that it leaves out would be reported as absent.
"""

import unicodedata
from array import array
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from decimal import Decimal
from functools import cached_property
from itertools import accumulate, pairwise, product, repeat
from typing import Generic, NamedTuple, TypeVar

from reread.judge.matching.masked import masked_forms
from reread.judge.matching.ranges import Bound, Ranges
from reread.judge.matching.views import View
from reread.model.lazy_regex import lazy_regex
from reread.model.secrets.hashes import hide
from reread.model.secrets.markers import has_marker, has_note, marker_for, mask
from reread.model.values.equality import join_key, join_keys
from reread.model.values.likeness import loosened
from reread.model.values.types import Record, Secret, Unreadable, Value, result_of, spell

T = TypeVar("T")
# It is quicker to test this many entries than to narrow them down further.
_FEW_ENTRIES = 3
# It is about this much quicker to see whether an entry is in a list than to test it.
_LISTINGS_PER_TEST = 100
# To list the pieces of a field's texts takes about as long as this many searches through them.
_SEARCHES_WITHOUT_PIECES = 500
_PIECE_LENGTH = 4
_DIGIT_SEPARATORS = lazy_regex(r"[.,'’\s]")
# This is the key of a value that cannot be read, and so may be any value.
_UNREADABLE_KEY = object()


class Clues(NamedTuple):
    """What a record must hold, as far as an index can look for it. Each entry starts with a field's name."""

    equal: Mapping[str, list[Value]]  # The field equals one of these values.
    parts: Sequence[tuple[str, Value]] = ()  # The field contains this text or amount.
    bounds: Sequence[tuple[str, Sequence[Bound]]] = ()  # The field lies within these bounds.
    alike: Sequence[tuple[str, list[Value]]] = ()  # The field is like one of these values.


class Hits(NamedTuple, Generic[T]):
    """The entries that a search did not rule out."""

    seen: Sequence[T]  # These seem to hold what was looked for.
    # These have a value that cannot be read. Many searches share each group, so groups are not copied.
    blind: Sequence[Sequence[T]] = ()

    def all(self) -> Sequence[T]:
        return _union([self.seen, *self.blind])


class Index(Generic[T]):
    """Finds the entries that may hold some values. The caller still has to test each.

    Each way to look up a field is built when it is first used.
    """

    def __init__(self, entries: Sequence[T], record: Callable[[T], Record], view: View) -> None:
        self._entries, self._record, self._view = entries, record, view
        self._buckets: dict[tuple[str, ...], dict[tuple[Hashable, ...], list[T]]] = {}
        self._texts: dict[str, _FieldTexts[T]] = {}
        self._by_likeness: dict[str, dict[str, list[T]]] = {}
        self._ranges: dict[str, Ranges] = {}
        # Building buckets notes the fields that hold such values, since a lookup must then try more keys.
        self._with_hashes: set[str] = set()
        self._with_unreadable: set[str] = set()
        self._with_markers: set[str] = set()

    def __len__(self) -> int:
        return len(self._entries)

    def find(self, equal: Mapping[str, list[Value]]) -> Sequence[T]:
        """Return the entries whose fields may each equal one of the values given for it."""
        return self._equal(equal).all()

    def sharing(self, equal: Mapping[str, list[Value]]) -> Sequence[T]:
        """Return what `find` does, without the entries whose values cannot be read."""
        return self._equal(equal).seen

    def search(self, clues: Clues) -> Hits[T]:
        """Return the entries that the clues leave. A clue is used only while many are left."""
        best = self._equal(clues.equal)
        for name, values in clues.alike:
            if _size(best) > _FEW_ENTRIES:
                best = self._in_both(best, self._like(name, values))
        for name, part in clues.parts:
            if _size(best) > _FEW_ENTRIES:
                best = min(best, self._containing(name, part), key=_size)
        for name, bounds in clues.bounds:
            if _size(best) > _FEW_ENTRIES:
                best = self._in_both(best, self._within(name, bounds, _size(best) * _LISTINGS_PER_TEST))
        return best

    def sole_entries(self, wanted: Mapping[str, Sequence[Value]]) -> Iterator[tuple[int, T | None]]:
        """Make many searches at once, in fields with no declared type. Each field has a value for each.

        Yields the place of each search that finds nothing, or just one entry that no other search finds.
        """
        records = list(map(self._record, self._entries))
        held = [[record.get(name) for record in records] for name in wanted]
        if self._view.shape.alternatives or not all(map(_have_one_key_each, (*held, *wanted.values()))):
            return
        filed, sought = (
            list(zip(*(map(join_key, values, repeat(None)) for values in side), strict=True))
            for side in (held, wanted.values())
        )
        entries, uses = dict(zip(filed, self._entries, strict=True)), Counter(filed + sought)
        for place, key in enumerate(sought):
            if (entry := entries.get(key)) is None or uses[key] == 2:
                yield place, entry

    def _in_both(self, one: Hits[T], other: Hits[T]) -> Hits[T]:
        """Return the smaller set of hits, less those that the larger lacks if that is quick to tell."""
        fewer, more = sorted((one, other), key=_size)
        if more.blind or len(more.seen) >= min(len(self), len(fewer.seen) * _LISTINGS_PER_TEST):
            return fewer
        kept = set(map(id, more.seen))
        return Hits([entry for entry in fewer.seen if id(entry) in kept], fewer.blind)

    def _like(self, name: str, values: list[Value]) -> Hits[T]:
        if any(map(_is_unsearchable, values)) or any(map(has_marker, values)):
            return Hits(self._entries)
        if name not in self._by_likeness:
            buckets = self._by_likeness[name] = {}
            for entry in self._entries:
                elements = with_elements(self._value_with_other_forms(entry, name))
                for key in {loosened(spell(element)) for element in elements}:
                    buckets.setdefault(key, []).append(entry)
        texts, equal = self._texts_of(name), self._equal({name: values})
        alike = (self._by_likeness[name].get(loosened(spell(value)), ()) for value in values)
        seen = _union([*alike, equal.seen, texts.with_notes])
        return Hits(seen, [texts.unsearchable] if texts.unsearchable else [])

    def _equal(self, wanted: Mapping[str, list[Value]]) -> Hits[T]:
        if len(wanted) == 1 and (hits := self._equal_to_one_text(wanted)) is not None:
            return hits
        if len(self._entries) <= _FEW_ENTRIES:
            return Hits(self._entries)
        fields = tuple(name for name, values in wanted.items() if self._can_look_up(name, values))
        if not fields:
            return Hits(self._entries)
        if fields not in self._buckets:
            self._buckets[fields] = self._build_buckets(fields)
        buckets = self._buckets[fields]
        possible_keys = product(*(self._keys_to_try(name, wanted[name]) for name in fields))
        keys = [key for key in possible_keys if key in buckets]
        seen = _union([buckets[key] for key in keys if _UNREADABLE_KEY not in key])
        return Hits(seen, [buckets[key] for key in keys if _UNREADABLE_KEY in key])

    def _can_look_up(self, name: str, values: list[Value]) -> bool:
        if any(isinstance(result_of(value), Unreadable) for value in values):
            return False
        # A hash can be looked up only among hashes.
        if any(isinstance(value, Secret) for value in values) and not self._texts_of(name).only_hashes:
            return False
        # A label may have masked in an input what nothing masks in the table.
        return not any(map(has_marker, values)) or self._texts_of(name).has_markers

    def _equal_to_one_text(self, wanted: Mapping[str, list[Value]]) -> Hits[T] | None:
        """Answer the commonest lookup directly, once its buckets are built. None leaves it to `_equal`.

        This saves about a sixth of the time that the judge takes over 8,000 copied rows.
        """
        ((name, values),) = wanted.items()
        buckets = self._buckets.get((name,))
        # A text with a colon may be a marker, or a time with several keys.
        if buckets is None or len(values) != 1 or type(text := values[0]) is not str or ":" in text:
            return None
        if name in self._with_hashes or name in self._with_unreadable or name in self._with_markers:
            return None
        return Hits(buckets.get((join_key(text, self._view.column(name).type),), ()))

    def _containing(self, name: str, part: Value) -> Hits[T]:
        texts = self._texts_of(name)
        seen: Sequence[T] = texts.holding(
            _amount_digits(part) if isinstance(part, Decimal) else _searchable(part)
        )
        if texts.has_markers:
            forms = masked_forms(spell(part), self._view.column(name).salt)
            seen = _union([seen, texts.with_notes, *(texts.holding(_searchable(form)) for form in forms)])
        if texts.has_lists:  # An element counts if it is equal, however it is spelled.
            seen = _union([seen, self._equal({name: [part]}).seen])
        return Hits(seen, [texts.unsearchable] if texts.unsearchable else [])

    def _within(self, name: str, bounds: Sequence[Bound], most: int) -> Hits[T]:
        if name not in self._ranges:
            values = [self._value(entry, name) for entry in self._entries]
            self._ranges[name] = Ranges(values, self._view.column(name))
        positions = self._ranges[name].within(bounds, most)
        return Hits(self._entries if positions is None else [self._entries[at] for at in positions])

    def _texts_of(self, name: str) -> "_FieldTexts[T]":
        if name not in self._texts:
            values = [self._value_with_other_forms(entry, name) for entry in self._entries]
            self._texts[name] = _FieldTexts(self._entries, values)
        return self._texts[name]

    def _value_with_other_forms(self, entry: T, name: str) -> Value:
        value, others = self._value(entry, name), self._view.other_forms(self._record(entry), name)
        return [value, *others] if others else value

    def _value(self, entry: T, name: str) -> Value:
        return result_of(self._view.get(self._record(entry), name))

    def _build_buckets(self, fields: tuple[str, ...]) -> dict[tuple[Hashable, ...], list[T]]:
        buckets: dict[tuple[Hashable, ...], list[T]] = {}
        for entry in self._entries:
            for key in product(
                *[
                    self._keys_to_file_under(name, self._value_with_other_forms(entry, name))
                    for name in fields
                ]
            ):
                buckets.setdefault(key, []).append(entry)
        return buckets

    def _keys_to_file_under(self, name: str, value: Value) -> Iterable[Hashable]:
        column_type = self._view.column(name).type
        if has_marker(value):
            self._with_markers.add(name)
        if type(value) is str:
            return join_keys(value, column_type)
        keys: list[Hashable] = []
        for element in with_elements(value):
            if isinstance(element, Unreadable):
                self._with_unreadable.add(name)
                keys.append(_UNREADABLE_KEY)
                continue
            if isinstance(element, Secret):
                self._with_hashes.add(name)
            keys += join_keys(element, column_type)
        return dict.fromkeys(keys)

    def _keys_to_try(self, name: str, values: list[Value]) -> list[Hashable]:
        column = self._view.column(name)
        if column.type == "addresses":  # Their order does not count, and any one of them finds the list.
            values = [value[0] if isinstance(value, list) and value else value for value in values]
        if name in self._with_markers:  # A value in the contract has its secrets written out.
            texts = [value for value in values if isinstance(value, str)]
            values = [*values, *(form(text, column.salt) for text in texts for form in (mask, marker_for))]
        if name in self._with_hashes:
            values = [*values, *(hide(value, column.salt) for value in values)]
        keys = [key for value in values for key in join_keys(value, column.type)]
        return [*keys, _UNREADABLE_KEY] if name in self._with_unreadable else keys


class _FieldTexts(Generic[T]):
    """One field of every entry as a single text, which is searched far faster than each value by itself."""

    def __init__(self, entries: Sequence[T], values: list[Value]) -> None:
        self._entries = entries
        texts = [_searchable(value) for value in values]
        self._text = "\0".join(texts)
        self._starts = [0, *accumulate(len(text) + 1 for text in texts)]
        self._found: dict[str, list[T]] = {}
        masked = [(entry, value) for entry, value in zip(entries, values, strict=True) if has_marker(value)]
        self.has_markers = bool(masked)
        self.with_notes = [entry for entry, value in masked if has_note(spell(value))]
        self.has_lists = any(isinstance(value, list) for value in values)
        self.only_hashes = all(value is None or isinstance(value, Secret) for value in values)
        self.unsearchable = [entry for entry, v in zip(entries, values, strict=True) if _is_unsearchable(v)]

    def holding(self, part: str) -> list[T]:
        if part not in self._found:
            by_pieces = len(self._found) >= _SEARCHES_WITHOUT_PIECES and len(part) >= _PIECE_LENGTH
            numbers = self._look_up(part) if by_pieces and "\0" not in part else self._search(part)
            self._found[part] = [self._entries[number] for number in numbers]
        return self._found[part]

    def _search(self, part: str) -> Iterator[int]:
        at = self._text.find(part)
        while at >= 0:
            following = bisect_right(self._starts, at)
            yield following - 1
            at = self._text.find(part, self._starts[following])

    def _look_up(self, part: str) -> Iterator[int]:
        rarest = min((self._by_piece.get(piece, ()) for piece in _pieces(part)), key=len)
        return (at for at in rarest if self._text.find(part, self._starts[at], self._starts[at + 1]) >= 0)

    @cached_property
    def _by_piece(self) -> Mapping[str, Sequence[int]]:
        numbers: dict[str, array[int]] = defaultdict(lambda: array("I"))
        for number, (start, end) in enumerate(pairwise(self._starts)):
            for piece in _pieces(self._text[start : end - 1]):
                numbers[piece].append(number)
        return numbers


def _pieces(text: str) -> set[str]:
    return {text[at : at + _PIECE_LENGTH] for at in range(len(text) - _PIECE_LENGTH + 1)}


def with_elements(value: Value) -> list[Value]:
    """Return a value, and its elements if it is a list. An empty list may stand for null."""
    if not isinstance(value, list):
        return [result_of(value)]
    return [value, *(inner for element in value or [None] for inner in with_elements(element))]


def _searchable(value: Value) -> str:
    """Drop case and the marks that may group digits, so that an amount is found however it is written."""
    if isinstance(value, Secret | Unreadable):
        return ""
    folded = unicodedata.normalize("NFD", loosened(spell(value)))
    if isinstance(value, list):
        return "\0".join([*map(_searchable, value), folded])
    return _DIGIT_SEPARATORS.sub("", folded)


def _amount_digits(amount: Decimal) -> str:
    """Return what every spelling of an amount has, once its marks are gone."""
    whole, _, fraction = format(abs(amount), "f").partition(".")
    return whole.lstrip("0") + fraction.rstrip("0")


def _have_one_key_each(values: Sequence[Value]) -> bool:
    """A text with a colon may be a marker, or a time with several keys."""
    texts = [value for value in values if type(value) is str]
    return {str, int, type(None)}.issuperset(map(type, values)) and ":" not in "".join(texts)


def _is_unsearchable(value: Value) -> bool:
    value = result_of(value)
    if isinstance(value, list):
        return any(map(_is_unsearchable, value))
    return isinstance(value, Secret | Unreadable)


def _size(hits: Hits[T]) -> int:
    return len(hits.seen) + sum(map(len, hits.blind))


def _union(groups: Sequence[Sequence[T]]) -> Sequence[T]:
    filled = [group for group in groups if group]
    if len(filled) == 1:
        return filled[0]
    return list({id(entry): entry for group in filled for entry in group}.values())
