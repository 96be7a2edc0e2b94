"""Who may use a file or folder: its permissions, its owner and its access list."""

import os
import stat
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from reread.model.tables import Batch, ColumnType, Shape
from reread.model.values.types import Record

ACCESS = ("permissions", "owner", "group", "acl")
# The user and group that a file saved by this process belongs to.
ACCOUNT = None if sys.platform == "win32" else (os.geteuid(), os.getegid())
ACL_ATTRIBUTE = "system.posix_acl_access"
# For what is no record of a source's own: a watched folder itself, or a file that is read as tables.
ACCESS_TABLE = Shape(
    name="access",
    role="access",
    key=("path",),
    columns=("path", "modified", *ACCESS),
    types={"path": ColumnType("path"), "permissions": ColumnType("octal")},
    ignore=("modified",),
    content=("modified",),
    access=ACCESS,
    account=ACCOUNT,
)


class Status(Protocol):
    """The part of an `os.stat_result` that says who may use a file."""

    @property
    def st_mode(self) -> int: ...
    @property
    def st_uid(self) -> int: ...
    @property
    def st_gid(self) -> int: ...


def access_table(path: Path) -> Iterator[Shape | Batch]:
    """The table `access` of a source that reads one local file or mailbox."""
    try:
        status = path.stat()
    except OSError:  # The source's own read says why.
        yield replace(ACCESS_TABLE, exists=False)
        return
    yield ACCESS_TABLE
    yield Batch([when_saved(path.name, status) | access_of(str(path), status)], ACCESS_TABLE.name)


def when_saved(path: str, status: os.stat_result) -> Record:
    """A file's time tells whether saving it may have changed its access. A folder is never saved."""
    return {"path": path, "modified": None if stat.S_ISDIR(status.st_mode) else status.st_mtime_ns}


def access_of(file: str | int, status: Status) -> Record:
    """The fields of ACCESS, for a path or the descriptor of an open file."""
    mode = status.st_mode
    record: Record = {
        "permissions": f"{stat.S_IMODE(mode):03o}",
        "owner": status.st_uid,
        "group": status.st_gid,
        "acl": None,
    }
    # An access list gives nobody more than the group's bits. Unless those exceed everyone's, it opens
    # nothing, and most files are spared the call.
    if sys.platform == "linux" and (mode >> 3) & ~mode & 0o7:
        with suppress(OSError):
            record["acl"] = os.getxattr(file, ACL_ATTRIBUTE).hex()
    return record
