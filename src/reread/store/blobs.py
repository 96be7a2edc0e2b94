"""Blobs: files that are named by the SHA-256 of their content.

One gets its name only when it is whole and durable.
"""

import gzip
import hashlib
import io
import os
import re
import threading
import time
import zlib
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, NamedTuple, Protocol

from reread.model.errors import StoreError
from reread.model.limits import DEFAULT_LIMITS, MIB, Limits
from reread.model.phrases import say
from reread.store.folders import private_folder, store_errors, sync_folder

if TYPE_CHECKING:
    from concurrent.futures import Future, ThreadPoolExecutor

_CHECKED_AT_ONCE = 4 * MIB
_QUICK_TO_CHECK = 16 * MIB
_SAMPLE_BYTES = 4096
_NAME = re.compile(r"([0-9a-f]{2})/(\1[0-9a-f]{62})(\.gz)?")


class StoredBlob(NamedTuple):
    """A blob as a listing shows it."""

    name: str  # within the place, as in ab/ab….gz
    digest: str
    size: int
    modified: float


class BlobWriter(Protocol):
    """Takes a blob's content piece by piece."""

    def write(self, data: bytes) -> None: ...

    def finish(self) -> str:
        """Store what was written, unless it is stored already, and return its SHA-256."""

    def discard(self) -> None: ...


class Blobs(Protocol):
    """A place that keeps blobs."""

    folder: Path  # the one on this machine that it writes in
    limits: Limits
    grace: float  # for how long a blob that was written, or found to be there, may not be deleted

    def writer(self) -> BlobWriter: ...

    def blocks(self, digest: str) -> Iterator[bytes]:
        """A blob's content. Raises StoreError, at the latest after the last block, if it is damaged."""

    def file(self, digest: str) -> Path:
        """A local file that holds it, packed if its name ends in `.gz`.

        Raises StoreError if it is damaged.
        """

    def has(self, digest: str) -> bool:
        """Whether it is in the place itself. Its content is not checked."""

    def listed(self) -> Iterator[StoredBlob]: ...

    def delete(self, blob: StoredBlob) -> bool:
        """False, and it stays, if it was written or found again since it was listed."""


class FolderBlobs:
    """Blobs in a folder. Each is checked against its hash before it is used."""

    grace = 0.0  # the system does not take a lock from a command that lives

    def __init__(self, folder: Path, limits: Limits = DEFAULT_LIMITS) -> None:
        self.folder, self.limits = folder, limits
        self._known_whole: set[tuple[object, ...]] = set()  # large files, as they were when they were checked
        self._checking = [threading.Lock() for _ in range(64)]

    def writer(self) -> BlobWriter:
        return _Writer(self)

    def path(self, digest: str) -> Path:
        """Where a blob lies.

        A small one is packed; packing a large one would cost more than all else that is done with it.
        """
        plain = self.folder / digest[:2] / digest
        return plain if plain.exists() else plain.with_suffix(".gz")

    def file(self, digest: str) -> Path:
        path = self.path(digest)
        # A thread that is checking it already is quicker to wait for.
        with self._checking[hash(digest) % len(self._checking)]:
            if (stamp := _stamp(path)) in self._known_whole:
                return path
            if not path.suffix and _has_digest(path, digest):
                self._known_whole.add(stamp)
            else:
                deque(self.blocks(digest), maxlen=0)  # This says what is wrong with it.
        return path

    def holds(self, digest: str) -> bool:
        """Whether it is there and whole. A new run must not rest on a damaged copy."""
        try:
            self.file(digest)
        except StoreError:
            return False
        return True

    def note_whole(self, path: Path) -> None:
        """Spare a file that was just hashed and written its check, for as long as it does not change."""
        if stamp := _stamp(path):
            self._known_whole.add(stamp)

    def has(self, digest: str) -> bool:
        return os.path.exists(self.path(digest))

    def digests(self) -> set[str]:
        """Those of all its blobs. It is far quicker than `listed`, and than asking for each."""
        with self.errors():
            return {name[:64] for folder in self.folder.glob("??") for name in os.listdir(folder)}

    def listed(self) -> Iterator[StoredBlob]:
        with self.errors():
            for path in self.folder.glob("??/*"):
                name = f"{path.parent.name}/{path.name}"
                with suppress(FileNotFoundError):
                    if digest := digest_named(name):
                        status = path.stat()
                        yield StoredBlob(name, digest, status.st_size, status.st_mtime)

    def delete(self, blob: StoredBlob) -> bool:
        path = self.folder / blob.name
        with self.errors(), suppress(FileNotFoundError):
            if path.stat().st_mtime != blob.modified:
                return False
            path.unlink()
        return True

    def errors(self) -> AbstractContextManager[None]:
        return store_errors(self.folder.parent)

    def make_folder(self, path: Path) -> Path:
        return private_folder(path)

    def new_file(self, path: Path) -> BinaryIO:
        flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY | getattr(os, "O_BINARY", 0)
        return os.fdopen(os.open(path, flags, 0o600), "wb")

    def new_draft(self) -> Path:
        """A name for a blob that is being written. Drafts that a killed command left are removed."""
        drafts = self.make_folder(self.folder / "drafts")
        for draft in drafts.iterdir():
            with suppress(OSError):
                if draft.stat().st_mtime < time.time() - self.limits.draft_seconds:
                    draft.unlink()
        return drafts / os.urandom(12).hex()

    def blocks(self, digest: str) -> Iterator[bytes]:
        path, sha = self.path(digest), hashlib.sha256()
        stamp = _stamp(path)
        checked, length = stamp in self._known_whole, 0
        try:
            with gzip.open(path) if path.suffix else path.open("rb") as file:
                while block := file.read(MIB):
                    sha.update(b"" if checked else block)
                    length += len(block)
                    yield block
        except FileNotFoundError:
            raise missing(str(path)) from None
        except (OSError, EOFError, zlib.error):
            checked = False
            sha.update(b"?")
        if not checked and sha.hexdigest() != digest:
            raise StoreError(
                say("the snapshot {path} is damaged or cannot be read. Restore it from a backup.", path=path)
            )
        if not path.suffix or length > MIB:  # A small packed one is quick to check again.
            self._known_whole.add(stamp)


class _Writer:
    """Holds a small blob in memory. A thread hashes a large one and writes it to a draft file as it comes."""

    def __init__(self, blobs: FolderBlobs) -> None:
        self._blobs = blobs
        self._sha = hashlib.sha256()
        self._held = io.BytesIO()
        self._draft: Path | None = None
        self._file: BinaryIO | None = None
        self._thread: ThreadPoolExecutor | None = None
        self._writing: Future[None] | None = None

    def write(self, data: bytes) -> None:
        self._held.write(data)
        if self._held.tell() <= self._blobs.limits.spool_bytes:
            return
        if self._thread is None:
            import concurrent.futures

            self._thread = concurrent.futures.ThreadPoolExecutor(1)
        with self._blobs.errors():
            self._wait()
            self._writing = self._thread.submit(self._append, self._open(), self._held.getvalue())
        self._held = io.BytesIO()

    def finish(self) -> str:
        try:
            with self._blobs.errors():
                self._wait()
                rest, is_small = self._held.getvalue(), self._file is None
                self._sha.update(rest)
                digest = self._sha.hexdigest()
                path = self._blobs.folder / digest[:2] / (f"{digest}.gz" if is_small else digest)
                if not self._blobs.holds(digest):
                    file = self._open()
                    file.write(_packed(rest) if is_small else rest)
                    file.flush()
                    os.fsync(file.fileno())
                    size = file.tell()
                    file.close()
                    assert self._draft is not None
                    os.replace(self._draft, self._blobs.make_folder(path.parent) / path.name)
                    if size > _QUICK_TO_CHECK:
                        self._blobs.note_whole(path)
                    sync_folder(path.parent)
        finally:
            self.discard()
        return digest

    def _append(self, file: BinaryIO, data: bytes) -> None:
        self._sha.update(data)
        file.write(data)

    def _wait(self) -> None:
        """Raises what the thread's last write did, so no blob with a hole gets a name."""
        if self._writing is not None:
            self._writing.result()

    def discard(self) -> None:
        if self._thread is not None:
            self._thread.shutdown()
        with suppress(OSError):
            if self._file is not None:
                self._file.close()
        with suppress(OSError):
            if self._draft is not None:
                self._draft.unlink(missing_ok=True)

    def _open(self) -> BinaryIO:
        if self._file is None:
            self._draft = self._blobs.new_draft()
            self._file = self._blobs.new_file(self._draft)
        return self._file


def _has_digest(path: Path, digest: str) -> bool:
    """One large buffer serves for all of it, since the thread must wait its turn after each."""
    sha, buffer = hashlib.sha256(), memoryview(bytearray(_CHECKED_AT_ONCE))
    with suppress(OSError), path.open("rb", buffering=0) as file:
        while size := file.readinto(buffer):
            sha.update(buffer[:size])
    return sha.hexdigest() == digest


def _packed(data: bytes) -> bytes:
    """As gzip. Scans and office files are packed already, and trying again would take most of the time."""
    sample = data[len(data) // 2 :][:_SAMPLE_BYTES]
    is_dense = len(sample) == _SAMPLE_BYTES and len(zlib.compress(sample, 1)) > 0.95 * _SAMPLE_BYTES
    return zlib.compress(data, 0 if is_dense else 1, wbits=31)


def digest_named(name: str) -> str | None:
    """The digest in a file's name, or None for a file that is no blob and so not ours to delete."""
    found = _NAME.fullmatch(name)
    return found[2] if found else None


def missing(place: str) -> StoreError:
    return StoreError(
        say(
            "the snapshot {place} is missing. If the run began with another REREAD_SNAPSHOTS, or that "
            "share is not mounted, mend that. Otherwise restore it from a backup.",
            place=place,
        )
    )


def _stamp(path: Path) -> tuple[object, ...]:
    """What changes whenever the file does, so that a large file need be hashed only once."""
    with suppress(OSError):
        status = path.stat()
        return path, status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns
    return ()


def put(blobs: Blobs, blocks: Iterable[bytes]) -> str:
    """Store a blob, and return its digest."""
    writer = blobs.writer()
    try:
        for block in blocks:
            writer.write(block)
        return writer.finish()
    finally:
        writer.discard()


def get(blobs: Blobs, digest: str) -> bytes:
    """A blob's whole content."""
    return b"".join(blobs.blocks(digest))
