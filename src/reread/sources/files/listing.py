"""What a folder holds, at any depth, found without opening a file."""

import os
import sys
from collections import deque
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal, TypeAlias

from msgspec import Struct

from reread.model.phrases import say
from reread.model.tables import MAIN, Gap
from reread.model.values.globs import escape_glob, excluder
from reread.model.values.types import nfc
from reread.sources.known_files import require_within_limits
from reread.sources.request import Request, stop_if

EntryKind: TypeAlias = Literal["file", "folder", "link", "linked file", "special"]
_JUNCTION = 0xA0000003  # Windows calls it IO_REPARSE_TAG_MOUNT_POINT.


class Listing(Struct):
    """A folder at one moment. Paths are relative, with `/`, and spelled as the system spells them."""

    entries: dict[str, tuple[EntryKind, int]] = {}  # With each one's inode.
    folder_times: dict[str, int] = {}  # When each folder's entries last changed. Its path ends in `/`.
    gaps: list[Gap] = []
    unlisted: list[str] = []  # The folders that cannot be looked into. Each path ends in `/`.
    followed: dict[str, str] = {}  # The links that were read through, and where each leads.
    left_to_others: list[str] = []  # What is there, but belongs to another source or to the store.


class Tree:
    """A watched folder, which can be listed again and again.

    `follow` names the links to read through. None, as at the baseline, means all that lead elsewhere.
    """

    def __init__(
        self, root: Path, exclude: Iterable[str], request: Request, follow: Mapping[str, str] | None
    ) -> None:
        patterns = [request.fill(pattern, escape_glob) for pattern in exclude]
        self._is_excluded = excluder(patterns) if patterns else None
        self._root, self._follow = os.path.join(root, ""), follow
        self._cancelled = request.cancelled
        self._known, self._limits = request.known_files, request.limits
        self._unlisted = request.known_shapes[MAIN].unlisted if MAIN in request.known_shapes else ()
        self._skips_closed_folders = request.known_files is not None and request.baseline
        self._real_paths_of_others = [str(path) for path in request.left_to_others]
        self._listed_paths_of_others = _as_listed(self._real_paths_of_others, str(root), "")
        # A folder whose link was removed is still read: that lost none of its files, and hides no loss.
        self._removed_links = {
            link + "/": os.path.join(target, "")
            for link, target in (follow or {}).items()
            if not os.path.lexists(self._root + link) and os.path.isdir(target)
        }

    def on_disk(self, path: str) -> str:
        """Where a listed path is."""
        for link, target in self._removed_links.items():
            if (path + "/").startswith(link):
                return target + path[len(link) :]
        return self._root + path

    def take_listing(self) -> Listing:
        listing = Listing()
        real_folders = [os.path.dirname(self._root)]  # These are listed, with all below them.
        links = deque([*self._walk("", listing), *(link[:-1] for link in self._removed_links)])
        while links:
            link = links.popleft()
            target = None if record_path(link) in listing.followed else self._target(link, real_folders)
            if target is None:
                continue
            if os.path.isdir(target):
                read_elsewhere = [*self._real_paths_of_others, *real_folders]
                self._listed_paths_of_others |= _as_listed(read_elsewhere, target, link + "/")
                real_folders.append(target)
                links += self._walk(link + "/", listing)
            else:
                _, inode = listing.entries[link]
                listing.entries[link] = "linked file", inode
            listing.followed[record_path(link)] = target
        return listing

    def changed_path(self, first: Listing, second: Listing, *, strict: bool) -> str | None:
        """A path that changed between two listings, if any did.

        A file that went and came back leaves only a folder's time. So do files that are not watched,
        so in a folder that may hold those, the time counts only with `strict`.
        """
        if first.entries != second.entries:
            return min(path for path, _ in first.entries.items() ^ second.entries.items())
        for folder, time in first.folder_times.items():
            if second.folder_times.get(folder) != time and (strict or not self._may_hold_unwatched(folder)):
                return folder or "."
        return None

    def is_shared(self, folder: str) -> bool:
        """Whether a path that is left to another owner lies under it."""
        inside = _comparable(folder + "/")
        return any(nfc(path).startswith(inside) for path in self._listed_paths_of_others)

    def _target(self, link: str, real_folders: list[str]) -> str | None:
        """Where a link leads, if it is to be read through. What is read under another name is not."""
        if self._follow is not None and record_path(link) not in self._follow:
            return None
        target = os.path.realpath(self.on_disk(link))
        if any(_is_within(target, folder) for folder in (*real_folders, *self._real_paths_of_others)):
            return None
        if os.path.isdir(target):
            return None if self._is_excluded and self._is_excluded(record_path(link), True) else target
        return target if os.path.isfile(target) else None

    def _walk(self, top: str, listing: Listing) -> list[str]:
        """List all below a folder. Returns the links that were met, those to folders first."""
        links: list[str] = []
        waiting = [top]  # This is a stack and no recursion, so that no depth overflows.
        while waiting:
            stop_if(self._cancelled)
            folder = waiting.pop()
            if record_path(folder) in self._unlisted:  # Whatever is in it would pass for new.
                listing.unlisted.append(record_path(folder))
                continue
            try:
                waiting += self._list_folder(folder, listing, links)
            except OSError as error:
                if folder and self._skips_closed_folders and isinstance(error, PermissionError):
                    listing.unlisted.append(record_path(folder))
                else:
                    listing.gaps.append(unreadable("folder", folder.rstrip("/") or self._root, error))
            if self._known:
                require_within_limits(self._limits, entries=len(listing.entries))
        return sorted(links, key=lambda link: (not os.path.isdir(self.on_disk(link)), link))

    def _list_folder(self, folder: str, listing: Listing, links: list[str]) -> list[str]:
        """Add one folder's entries to the listing, and its links to `links`. Returns its subfolders."""
        subfolders = []
        # The dot fails if the folder can be listed but not entered.
        status = os.stat(os.path.join(self.on_disk(folder), "."))
        listing.folder_times[folder] = status.st_mtime_ns
        if self._known:
            self._known.note_entry(self.on_disk(folder), status)
        with os.scandir(self.on_disk(folder)) as entries:
            for entry in entries:
                path = folder + entry.name
                kind = "file" if entry.is_file(follow_symlinks=False) else _kind_of_other(entry)
                if self._is_excluded and self._is_excluded(record_path(path), kind == "folder"):
                    continue
                if self._listed_paths_of_others and _comparable(path) in self._listed_paths_of_others:
                    listing.left_to_others.append(path)
                    continue
                listing.entries[path] = kind, entry.inode()
                if kind == "folder":
                    subfolders.append(path + "/")
                elif kind == "link":
                    links.append(path)
        return subfolders

    def _may_hold_unwatched(self, folder: str) -> bool:
        parent = _comparable(folder.rstrip("/"))
        holds_others = any(os.path.dirname(path) == parent for path in self._listed_paths_of_others)
        return holds_others or self._is_excluded is not None


def record_path(path: str) -> str:
    """A path as records hold it: NFC, with each byte that is not UTF-8 spelled as in `\\xe9`."""
    if path.isascii():
        return path
    return nfc(os.fsencode(path).decode("utf-8", "backslashreplace"))


def unreadable(kind: Literal["file", "folder", "entry"], path: str, error: OSError) -> Gap:
    name = record_path(path)
    if len(name) > 200:
        name = f"{name[:100]}...{name[-100:]}"
    what = {
        "file": say("the file {name}", name=name),
        "folder": say("the folder {name}", name=name),
        "entry": say("the entry {name}", name=name),
    }[kind]
    if isinstance(error, FileNotFoundError | NotADirectoryError):
        return Gap(say("{what} went away while it was read", what=what), transient=True)
    return Gap(
        say(
            "{what} cannot be read ({reason}). Make it readable, or add it to exclude",
            what=what,
            reason=error.strerror,
        )
    )


def _kind_of_other(entry: os.DirEntry[str]) -> EntryKind:
    if entry.is_dir(follow_symlinks=False):
        tag = getattr(entry.stat(follow_symlinks=False), "st_reparse_tag", 0) if os.name == "nt" else 0
        return "link" if tag == _JUNCTION else "folder"
    return "link" if entry.is_symlink() else "special"


def _as_listed(real_paths: Iterable[str], real_folder: str, listed_folder: str) -> set[str]:
    """Those of some real paths that lie in a folder, as spelled by a listing that has it by this name."""
    inside = _comparable(os.path.join(real_folder, ""))
    return {
        _comparable(listed_folder) + path.removeprefix(inside)
        for path in map(_comparable, real_paths)
        if path.startswith(inside)
    }


def _is_within(path: str, folder: str) -> bool:
    return _comparable(os.path.join(path, "")).startswith(_comparable(os.path.join(folder, "")))


def _comparable(path: str) -> str:
    """macOS and Windows take several spellings of a path as one."""
    return nfc(path).casefold() if sys.platform == "darwin" else os.path.normcase(path)
