"""The record of one entry on disk. Content is always hashed, and is never half of two versions."""

import datetime as dt
import hashlib
import io
import os
import stat
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from msgspec import Struct

from reread.formats.content import ContentReader, no_content
from reread.model.file_fields import CONTENT_FIELDS, DEFECT, UNREAD_FILE
from reread.model.limits import MIB
from reread.model.phrases import say
from reread.model.tables import Gap
from reread.model.values.types import Record, Unreadable, Value
from reread.sources.access import access_of
from reread.sources.files.common import wanted_of_file
from reread.sources.files.hash_worker import OPEN_FLAGS, is_unchanged
from reread.sources.files.listing import EntryKind, record_path, unreadable
from reread.sources.files.secret_files import holds_secrets
from reread.sources.known_files import require_within_limits
from reread.sources.request import Request, stop_if

if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

T = TypeVar("T")
BIG_BYTES = MIB  # Under this size, a thread costs more than it saves.
_HASHED_AT_ONCE = MIB  # After each block a thread takes Python's lock from the reader of small files.
_EPOCH = dt.datetime(1970, 1, 1, tzinfo=dt.UTC)
_SPECIAL_KINDS = {stat.S_IFIFO: "pipe", stat.S_IFSOCK: "socket"}


class HashedFile(Struct, gc=False):
    """What another process found of a small file. The names are those of `os.stat_result`."""

    sha256: str
    st_size: int
    st_mtime_ns: int
    st_mode: int
    st_uid: int
    st_gid: int


class EntryReader:
    """Reads the entries of one listing. Several threads may use it at once."""

    def __init__(self, request: Request, content: ContentReader) -> None:
        self._request, self._content = request, content
        self._statuses: dict[str, os.stat_result] = {}
        self._may_want_content = any(map(request.may_want, (*CONTENT_FIELDS, DEFECT)))

    def take_stock(self, files: Iterable[str]) -> None:
        """Look at a workspace's files before any is read, so that one with too much is refused at once."""
        for on_disk in files:
            with suppress(OSError):
                self._statuses[on_disk] = os.lstat(on_disk)
        size = sum(status.st_size for status in self._statuses.values())
        require_within_limits(self._request.limits, size=size)

    def read(self, on_disk: str, path: str, kind: EntryKind, *, even_if_big: bool) -> Record | Gap | None:
        """The record of the entry that is listed as `path`. None for a file that is left for a thread."""
        try:
            if kind == "linked file":
                result = self.read(os.path.realpath(on_disk), path, "file", even_if_big=even_if_big)
                if isinstance(result, dict):
                    result["link"] = record_path(os.readlink(on_disk))
                return result
            if kind != "file":
                return self._read_unopened(on_disk, path, kind)
            if self._statuses and (record := self._known_record(on_disk, path)):
                return record
            if not even_if_big and self._request.known_files and self._request.keep:
                return None  # Storing a copy is mostly waiting for the disk, which threads can share.
            descriptor = os.open(on_disk, OPEN_FLAGS)
            try:
                return self._read_opened(descriptor, on_disk, path, even_if_big)
            except _ChangedError:
                return _changed(path)
            finally:
                os.close(descriptor)
        except OSError as error:
            return unreadable("file", path, error)

    def record_of(self, hashed: HashedFile, on_disk: str, path: str) -> Record | None:
        """None if something is wanted from inside the file, so that it must be read again."""
        record = _record(path, hashed, hashed.st_size, hashed.sha256)
        record |= access_of(on_disk, hashed)
        return None if self._may_want_content and wanted_of_file(self._request, record) else record

    def _known_record(self, on_disk: str, path: str) -> Record | None:
        """The record of a file that is proved unchanged since the last prompt, and need not be opened."""
        # It is used once: a file that is read again has changed since.
        request, status = self._request, self._statuses.pop(on_disk, None)
        if request.known_files is None or status is None:
            return None
        sha256 = request.known_files.hash_of(on_disk, status, needs_copy=request.keep is not None)
        if not sha256:
            return None
        # A turn has no contract, so nothing is wanted from inside the file.
        return _record(path, status, status.st_size, sha256) | access_of(on_disk, status)

    def _read_unopened(self, on_disk: str, path: str, kind: EntryKind) -> Record:
        status = os.lstat(on_disk)
        if self._request.known_files:
            self._request.known_files.note_entry(on_disk, status)
        record = _record(path, status, None, None) | access_of(on_disk, status)
        if kind == "link":
            record |= {"special": "link", "link": record_path(os.readlink(on_disk))}
            why = Unreadable("it is a link, which is not followed")
        else:
            record["special"] = _SPECIAL_KINDS.get(stat.S_IFMT(status.st_mode), "device")
            why = Unreadable("it is not a regular file")
        return record | no_content(wanted_of_file(self._request, record), lambda _: why)

    def _read_opened(
        self, descriptor: int, on_disk: str, path: str, even_if_big: bool
    ) -> Record | Gap | None:
        opened_at, before = time.time_ns(), os.fstat(descriptor)
        if not stat.S_ISREG(before.st_mode):
            return _changed(path)
        data = None
        if before.st_size < BIG_BYTES:
            data = _read_to_end(descriptor, before.st_size, most=BIG_BYTES)
            if len(data) > BIG_BYTES:
                return _changed(path)
        elif not even_if_big:
            return None
        keep, known = self._request.keep, self._request.known_files
        if keep and (known or not self._request.keeps_secrets) and holds_secrets(path, data):
            keep = None
        if data is None:
            sha256, size = self._hash_stream(descriptor, before, keep), before.st_size
        else:
            sha256, size = keep(io.BytesIO(data)) if keep else hashlib.sha256(data).hexdigest(), len(data)
        _require_unchanged(descriptor, before)
        if known:  # A virtual file, whose size is not its length, is on no file system that is trusted.
            known.note(on_disk, before, sha256, opened_at, kept=keep is not None)
        record = _record(path, before, size, sha256)
        record |= access_of(descriptor, before)
        if not (self._may_want_content and (wanted := wanted_of_file(self._request, record))):
            return record
        if not self._content.needs_bytes(wanted, path, size):
            return record | self._content.too_large(wanted, path)
        if data is None:
            os.lseek(descriptor, 0, os.SEEK_SET)
            data = _read_to_end(descriptor, size, most=size)
            if hashlib.sha256(data).hexdigest() != sha256:
                return _changed(path)
        return record | self._content.read_fields(wanted, path, data)

    def _hash_stream(
        self, descriptor: int, before: os.stat_result, keep: Callable[[BinaryIO], str] | None
    ) -> str:
        with _UnchangingFile(descriptor, before, self._request.cancelled) as stream:
            if keep:
                return keep(stream)
            sha256, block = hashlib.sha256(), memoryview(bytearray(min(before.st_size, _HASHED_AT_ONCE)))
            while size := stream.readinto(block):
                sha256.update(block[:size])
            return sha256.hexdigest()


class _ChangedError(Exception):
    """The file changed while it was read."""


class _UnchangingFile(io.BufferedReader):
    """A read fails as soon as the file changes. So none that grows is chased, and no torn copy is kept."""

    def __init__(self, descriptor: int, before: os.stat_result, cancelled: threading.Event) -> None:
        super().__init__(io.FileIO(descriptor, closefd=False))
        self._before, self._cancelled = before, cancelled

    def read(self, size: int | None = -1, /) -> bytes:
        return self._checked(super().read(size))

    def readinto(self, buffer: "WriteableBuffer", /) -> int:
        return self._checked(super().readinto(buffer))

    def _checked(self, result: T) -> T:
        stop_if(self._cancelled)
        _require_unchanged(self.fileno(), self._before)
        return result


def _require_unchanged(descriptor: int, before: os.stat_result) -> None:
    if not is_unchanged(before, os.fstat(descriptor)):
        raise _ChangedError


def unread_record(on_disk: str, path: str) -> Record | None:
    """The record of a file that is locked, closed to this user or always changing. None if it has gone."""
    try:
        status = os.lstat(on_disk)
    except FileNotFoundError:
        return None
    return _record(path, status, status.st_size, None) | {"sha256": UNREAD_FILE} | access_of(on_disk, status)


def _read_to_end(descriptor: int, stated_size: int, *, most: int) -> bytes:
    """It stops once it is past `most` bytes. Most files take one call."""
    data = os.read(descriptor, stated_size + 1)
    # Network file systems may return less than is there, and virtual ones state a size of 0.
    while len(data) != stated_size and len(data) <= most and (more := os.read(descriptor, MIB)):
        data += more
    return data


def _record(path: str, status: os.stat_result | HashedFile, size: int | None, sha256: str | None) -> Record:
    path = record_path(path)
    try:
        modified: Value = _EPOCH + dt.timedelta(0, 0, status.st_mtime_ns // 1000)
    except OverflowError:
        modified = None
    return {
        "path": path,
        "name": path.rpartition("/")[2],
        "size": size,
        "sha256": sha256,
        "modified": modified,
        "link": None,
        "special": None,
    }


def _changed(path: str) -> Gap:
    return Gap(say("the file {name} changed while it was read", name=record_path(path)), transient=True)
