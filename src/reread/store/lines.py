"""Picking lines out of a stored table, and not storing a table again if it has not changed."""

import gzip
from array import array
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from io import BytesIO
from itertools import islice
from typing import IO

from reread.model.errors import StoreError
from reread.model.limits import MIB
from reread.store.blobs import Blobs, BlobWriter, get

_BUFFER_BYTES = MIB // 4
_STRETCH_BYTES = 8192  # The index says where a line starts about this often.


class LinePicker:
    """Reads chosen lines of a blob. From the second time on, it goes by an index of where lines start."""

    def __init__(self, blobs: Blobs, digest: str) -> None:
        self._blobs, self._digest = blobs, digest
        self._was_scanned = False
        self._unpacked: bytes | None = None
        self._index: tuple[Sequence[int], Sequence[int]] | None = None

    def lines(self) -> Iterator[bytes]:
        with self._open(_BUFFER_BYTES) as file:
            yield from file

    def pick(self, numbers: Sequence[int]) -> Iterator[bytes]:
        """The lines with these numbers, which ascend from 0."""
        if not numbers:
            return
        seeks, self._was_scanned = self._was_scanned, True
        first_lines, offsets = self._stretches() if seeks else ([0], [0])
        with self._open(_STRETCH_BYTES if seeks else _BUFFER_BYTES) as file:
            at = 0
            for number in numbers:
                if number > at and first_lines[stretch := bisect_right(first_lines, number) - 1] > at:
                    at = first_lines[stretch]
                    file.seek(offsets[stretch])
                yield next(islice(file, number - at, None))[:-1]
                at = number + 1

    def prepare(self) -> None:
        """Make the index ahead of the first pick."""
        self._stretches()
        self._was_scanned = True

    def _open(self, buffer_bytes: int) -> IO[bytes]:
        """Only a small blob is packed. It is unpacked once, since gzip cannot seek."""
        if self._unpacked is None:
            if not (path := self._blobs.file(self._digest)).suffix:
                return path.open("rb", buffering=buffer_bytes)
            self._unpacked = get(self._blobs, self._digest)
        return BytesIO(self._unpacked)

    def _stretches(self) -> tuple[Sequence[int], Sequence[int]]:
        """The number of the first line of each stretch of whole lines, and where in the file it starts."""
        if self._index is None:
            first_lines, offsets = array("q", [0]), array("q", [0])
            with self._open(_BUFFER_BYTES) as file:
                while stretch := file.read(_STRETCH_BYTES) + file.readline():
                    # Removing the line feeds takes half as long as counting them.
                    first_lines.append(first_lines[-1] + len(stretch) - len(stretch.replace(b"\n", b"")))
                    offsets.append(offsets[-1] + len(stretch))
            self._index = first_lines, offsets
        return self._index


class WriterUnlessSame:
    """Writes nothing for as long as it is given the bytes of a stored blob, so an unchanged table costs no
    disk.
    """

    def __init__(self, blobs: Blobs, digest: str) -> None:
        self._digest, self._writer = digest, blobs.writer()
        self._stored: IO[bytes] | None
        try:
            self._stored = _open_to_compare(blobs, digest) if blobs.has(digest) else None
        except StoreError:  # it is written again
            self._stored = None

    def continues_with(self, data: bytes) -> bool:
        """Whether these are the stored blob's next bytes. If so, they count as written."""
        if self._stored is None:
            return False
        same = self._stored.tell()
        if self._stored.read(len(data)) == data:
            return True
        self._stored.seek(same)
        return False

    def write(self, data: bytes) -> None:
        if not self.continues_with(data):
            if self._stored is not None:
                self._copy_common_start(self._stored, self._stored.tell())
            self._writer.write(data)

    def finish(self) -> str:
        if self._stored is not None:
            same = self._stored.tell()
            if not self._stored.read(1):
                self.discard()
                return self._digest
            self._copy_common_start(self._stored, same)
        return self._writer.finish()

    def discard(self) -> None:
        if self._stored is not None:
            self._stored.close()
        self._writer.discard()

    def _copy_common_start(self, stored: IO[bytes], same: int) -> None:
        self._stored = None
        with stored:
            stored.seek(0)
            for start in range(0, same, MIB):
                self._writer.write(stored.read(min(MIB, same - start)))


def writer_for(blobs: Blobs, likely: str | None) -> BlobWriter:
    """A writer for a blob that may well equal the stored one with the digest `likely`."""
    return blobs.writer() if likely is None else WriterUnlessSame(blobs, likely)


def _open_to_compare(blobs: Blobs, digest: str) -> IO[bytes]:
    path = blobs.file(digest)
    return gzip.open(path) if path.suffix else path.open("rb", buffering=_BUFFER_BYTES)  # type: ignore[return-value]
