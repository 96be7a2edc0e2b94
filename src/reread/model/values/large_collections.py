"""Collections that stay small: past a size, they hold compressed bytes in place of Python objects."""

import zlib
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from itertools import chain, islice
from typing import Any, TypeVar

from reread.model.limits import DEFAULT_LIMITS, Limits

T = TypeVar("T")
K = TypeVar("K")
_ENTRIES_PER_CHUNK = 500


class Packed(Sequence[T]):
    """A compressed list that is only added to. It gives back copies, so a change to an entry is lost."""

    def __init__(self, entries: Iterable[T] = ()) -> None:
        self._chunks: list[bytes] = []
        self._unpacked: list[T] = []
        self._count = 0
        self.extend(entries)

    def append(self, entry: T) -> None:
        self._unpacked.append(entry)
        self._count += 1
        if len(self._unpacked) >= _ENTRIES_PER_CHUNK:
            self._pack()

    def extend(self, entries: Iterable[T]) -> None:
        if not isinstance(entries, Packed):
            for entry in entries:
                self.append(entry)
            return
        self._pack()
        self._chunks += entries._chunks
        self._unpacked += entries._unpacked
        self._count += len(entries)

    def __len__(self) -> int:
        return self._count

    def __iter__(self) -> Iterator[T]:
        for chunk in self._chunks:
            import pickle  # These bytes never leave this process, so they are safe to load.

            yield from pickle.loads(zlib.decompress(chunk))
        yield from self._unpacked

    def __getitem__(self, index: Any) -> Any:
        positions = range(self._count)[index]
        if isinstance(positions, int):
            return next(islice(self, positions, None))
        return list(islice(self, positions.start, positions.stop, positions.step))

    def _pack(self) -> None:
        if self._unpacked:
            import pickle

            self._chunks.append(zlib.compress(pickle.dumps(self._unpacked, pickle.HIGHEST_PROTOCOL), 1))
            self._unpacked = []


class Streamed(Sequence[T]):
    """A long list that is never held: its entries are made afresh for each pass over it."""

    def __init__(self, entries: Callable[[], Iterable[T]], count: int | None = None) -> None:
        self._entries, self.known_count = entries, count

    def __iter__(self) -> Iterator[T]:
        return iter(self._entries())

    def __bool__(self) -> bool:
        return any(True for _ in self) if self.known_count is None else self.known_count > 0

    def __len__(self) -> int:
        return self._count

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return list(islice(self, index.start, index.stop, index.step))
        return next(islice(self, range(len(self))[index], None))

    @cached_property
    def _count(self) -> int:
        return sum(1 for _ in self) if self.known_count is None else self.known_count


def mapped(convert: Callable[[T], K], entries: Sequence[T]) -> Sequence[K]:
    """Convert each entry. Entries that are packed or streamed are converted only as they are read."""
    if isinstance(entries, list) or (isinstance(entries, Packed) and len(entries) < _ENTRIES_PER_CHUNK):
        return list(map(convert, entries))
    count = entries.known_count if isinstance(entries, Streamed) else len(entries)
    return Streamed(lambda: map(convert, entries), count)


def grouped_compactly(entries: Iterable[T], key: Callable[[T], K]) -> dict[K, Packed[T]]:
    groups: dict[K, Packed[T]] = {}
    for entry in entries:
        if (group := groups.get(name := key(entry))) is None:
            group = groups[name] = Packed()
        group.append(entry)
    return groups


def first_and_count(entries: Iterable[T], most: int) -> tuple[list[T], int]:
    """The first few entries and how many there are in all, in one pass."""
    rest = iter(entries)
    first = [entry for _, entry in zip(range(most), rest, strict=False)]
    return first, len(first) + sum(1 for _ in rest)


def collect_compactly(entries: Iterable[T], limits: Limits = DEFAULT_LIMITS) -> Sequence[T]:
    """Collect the entries in a list, or in a packed one if they are too many to hold."""
    rest = iter(entries)
    first = list(islice(rest, limits.held_records + 1))
    if len(first) <= limits.held_records:
        return first
    packed = Packed(first)
    packed.extend(rest)
    return packed


def chained(*parts: Sequence[T]) -> Sequence[T]:
    """Join sequences without unpacking those that are packed."""
    if not any(isinstance(part, Packed) and part for part in parts):
        return [entry for part in parts for entry in part]
    return Streamed(lambda: chain(*parts), sum(map(len, parts)))


def partitions(
    entries: Iterable[T], key: Callable[[T], Hashable], count: int, limits: Limits = DEFAULT_LIMITS
) -> Sequence[Iterable[T]]:
    """Split about `count` entries into parts that are small enough to hold. Equal keys share a part."""
    if count <= limits.held_records:
        return [entries]
    parts: list[Packed[T]] = [Packed() for _ in range(count // limits.slice_records // 5 + 1)]
    for entry in entries:
        parts[hash((key(entry),)) % len(parts)].append(entry)
    return parts


class Digests:
    """A set of byte strings that keeps only a 16-byte hash of each."""

    def __init__(self) -> None:
        self._by_prefix: dict[bytes, bytearray] = {}

    def add(self, data: bytes) -> None:
        digest = _digest(data)
        self._by_prefix.setdefault(digest[:2], bytearray()).extend(digest)

    def __contains__(self, data: bytes) -> bool:
        if not self._by_prefix:
            return False
        digest = _digest(data)
        return digest in self._by_prefix.get(digest[:2], b"")


def _digest(data: bytes) -> bytes:
    return blake2b(data, digest_size=16).digest()
