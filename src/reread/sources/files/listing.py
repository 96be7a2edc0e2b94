"""What a folder holds, at any depth, found without opening a file or following a link."""

import os
import sys
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, TypeAlias

from reread.sources.request import Request, stop_if
from reread.tables import Gap
from reread.values.globs import escape_glob, excluder
from reread.values.types import nfc

Kind: TypeAlias = Literal["file", "folder", "link", "special"]
_JUNCTION = 0xA0000003  # IO_REPARSE_TAG_MOUNT_POINT


@dataclass
class Listing:
    """Paths are relative, with `/`, and spelled as the system spells them."""

    entries: dict[str, tuple[Kind, int]] = field(default_factory=dict)  # with each one's inode
    stamps: dict[str, int] = field(default_factory=dict)  # when each folder's entries last changed
    gaps: list[Gap] = field(default_factory=list)


class Tree:
    def __init__(self, root: Path, exclude: Iterable[str], request: Request) -> None:
        patterns = [request.fill(each, escape_glob) for each in exclude]
        self._excluded = excluder(patterns) if patterns else None
        self._prefix = os.path.join(root, "")
        self._cancelled = request.cancelled
        inside = _comparable(self._prefix)
        others = (_comparable(str(path)) for path in request.left_to_others)
        self._left = {path.removeprefix(inside) for path in others if path.startswith(inside)}

    def list(self) -> Listing:
        listing = Listing()
        waiting = [""]  # a stack, not recursion, so that no depth overflows
        while waiting:
            stop_if(self._cancelled)
            folder = waiting.pop()
            try:
                waiting += self._enter(folder, listing)
            except OSError as error:
                listing.gaps.append(unreadable("folder", folder.rstrip("/") or self._prefix, error))
        return listing

    def difference(self, first: Listing, second: Listing, *, strict: bool) -> str | None:
        """A path that changed between two listings, if any did."""
        if first.entries != second.entries:
            return min(path for path, _ in first.entries.items() ^ second.entries.items())
        # A file that went and came back leaves only a folder's time. So do files that are not watched.
        for folder, stamp in first.stamps.items():
            if second.stamps.get(folder) != stamp and (strict or not self._may_hold_unwatched(folder)):
                return folder or "."
        return None

    def is_shared(self, folder: str) -> bool:
        """Whether a path that is left to another owner lies under it."""
        inside = _comparable(folder + "/")
        return any(nfc(path).startswith(inside) for path in self._left)

    def _may_hold_unwatched(self, folder: str) -> bool:
        parent = _comparable(folder.rstrip("/"))
        return bool(self._excluded) or any(os.path.dirname(path) == parent for path in self._left)

    def _enter(self, folder: str, listing: Listing) -> Iterable[str]:
        subfolders = []
        listing.stamps[folder] = os.stat(self._prefix + folder).st_mtime_ns
        with os.scandir(self._prefix + folder) as entries:
            for entry in entries:
                path, kind = folder + entry.name, _kind(entry)
                if self._left and _comparable(path) in self._left:
                    continue
                if self._excluded and self._excluded(shown(path), kind == "folder"):
                    continue
                listing.entries[path] = kind, entry.inode()
                if kind == "folder":
                    subfolders.append(path + "/")
        return subfolders


def shown(name: str) -> str:
    """A name as records hold it: NFC, with each byte that is not UTF-8 spelled as in `\\xe9`."""
    if name.isascii():
        return name
    return nfc(os.fsencode(name).decode("utf-8", "backslashreplace"))


def unreadable(noun: str, path: str, error: OSError) -> Gap:
    name = shown(path)
    if len(name) > 200:
        name = f"{name[:100]}...{name[-100:]}"
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Gap(f"the {noun} {name} went away while it was read", transient=True)
    return Gap(f"the {noun} {name} cannot be read ({error.strerror}). Make it readable, or add it to exclude")


def _kind(entry: os.DirEntry[str]) -> Kind:
    if entry.is_file(follow_symlinks=False):
        return "file"
    if entry.is_dir(follow_symlinks=False):
        tag = getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) if os.name == "nt" else 0
        return "link" if tag == _JUNCTION else "folder"
    return "link" if entry.is_symlink() else "special"


def _comparable(path: str) -> str:
    """macOS and Windows take several spellings of a path as one."""
    return nfc(path).casefold() if sys.platform == "darwin" else os.path.normcase(path)
