"""Snapshots in a folder that several machines, and several accounts, may use."""

import os
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from reread.model.errors import StoreError
from reread.model.limits import Limits
from reread.model.phrases import say
from reread.store.blobs import FolderBlobs
from reread.store.folders import sync_folder
from reread.store.places.sharing import OWNER, SharedBlobs, is_stale


class SharedFolder(FolderBlobs, SharedBlobs):
    """Blobs in a shared folder.

    Its files are for their owner alone, unless the folder's group may write in it.
    """

    def __init__(self, folder: Path, limits: Limits) -> None:
        super().__init__(folder, limits)
        self.address, self.grace = str(folder), limits.shared_grace_seconds
        self._was_marked = False

    def owner(self) -> bytes | None:
        with self.errors(), suppress(FileNotFoundError):
            mark = (self.folder / OWNER).read_bytes()
            self._was_marked = True
            return mark
        return None

    def set_owner(self, mark: bytes) -> None:
        with self.errors():
            draft = self.new_draft()
            with self.new_file(draft) as file:
                file.write(mark)
                file.flush()
                os.fsync(file.fileno())
            os.replace(draft, self.folder / OWNER)
            sync_folder(self.folder)
        self._was_marked = True

    def path(self, digest: str) -> Path:
        self._was_marked = self._was_marked or os.path.exists(self.folder / OWNER)
        return super().path(digest)

    def holds(self, digest: str) -> bool:
        path = self.path(digest)
        try:
            if is_stale(path.stat().st_mtime, self.grace):
                os.utime(path)
        except OSError:  # writing it again refreshes it too
            return False
        return super().holds(digest)

    @contextmanager
    def errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise StoreError(
                say(
                    "the snapshots at {folder} cannot be used: {reason}. Check REREAD_SNAPSHOTS, that its "
                    "share is mounted and has space, and the folder's permissions.",
                    folder=self.folder,
                    reason=error.strerror or error,
                )
            ) from None

    def make_folder(self, path: Path) -> Path:
        if self._was_marked:
            (self.folder / OWNER).stat()  # or the share has gone, and this is the bare folder under it
        if not self.folder.is_dir():
            self.folder.mkdir(mode=0o700, exist_ok=True)  # never its parents: they may be a share's
            sync_folder(self.folder.parent)
        if not path.is_dir():
            # Under another name first, so that no other account meets it before it has its mode.
            draft = self.folder / f"draft-{os.urandom(8).hex()}"
            draft.mkdir(mode=0o700)
            try:
                self._share(draft, 0o2770)
                (draft / ".keep").touch(0o600)  # a rename would replace an empty folder that is in use
                draft.rename(path)
            except OSError:
                shutil.rmtree(draft, ignore_errors=True)
                if not path.is_dir():
                    raise
            sync_folder(self.folder)
        return path

    def new_file(self, path: Path) -> BinaryIO:
        file = super().new_file(path)
        self._share(path, 0o660)
        return file

    def _share(self, path: Path, mode: int) -> None:
        with suppress(OSError):  # a share may fix modes and groups itself
            top = self.folder.stat()
            if top.st_mode & stat.S_IWGRP and hasattr(os, "chown"):
                if path.stat().st_gid != top.st_gid:
                    os.chown(path, -1, top.st_gid)
                path.chmod(mode)
