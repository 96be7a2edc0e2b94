"""A folder is listed, read, and listed again: only if the two listings agree is the read whole."""

import os
import stat
from collections.abc import Callable, Generator, Iterator
from contextlib import closing, suppress
from itertools import repeat
from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import replace

from reread.formats.batching import in_batches
from reread.formats.content import ContentReader
from reread.formats.decoding import check_encoding
from reread.model.errors import ReadError
from reread.model.phrases import say
from reread.model.tables import MAIN, Batch, ColumnType, Gap, Piece, Shape
from reread.model.traits import SourceTraits
from reread.model.values.types import Record
from reread.sources.access import ACCESS, ACCESS_TABLE, ACCOUNT, access_of, when_saved
from reread.sources.base import Source
from reread.sources.encodings import Encoding, encoding_for, not_guessed
from reread.sources.files.common import FILES, FOLDERS, Exclude, check_exclude
from reread.sources.files.listing import EntryKind, Listing, Tree, record_path, unreadable
from reread.sources.files.reading import EntryReader, unread_record
from reread.sources.options import SourceOptions, names
from reread.sources.request import Request, stop_if

PAUSES = (0.02, 0.1, 0.3)  # The seconds before each further try at what keeps changing.
_BYTES_PER_RECORD = 600
_SMALLEST_BATCH = 20
_MOST_THREADS = 4

_TYPES = {**FILES.types, "permissions": ColumnType("octal")}
_FILES_ON_DISK = replace(
    FILES,
    columns=(*(FILES.columns or ()), "special", *ACCESS),
    added=("special", *ACCESS),
    ignore=(*FILES.ignore, "special"),
    types=_TYPES,
    access=ACCESS,
    account=ACCOUNT,
    special="special",
)
LOCAL_FILES = not_guessed(_FILES_ON_DISK)
LOCAL_FOLDERS = replace(
    FOLDERS,
    columns=(*(FOLDERS.columns or ()), *ACCESS),
    ignore=("shared",),  # It comes and goes with the files of another source.
    types=_TYPES,
    added=ACCESS,
    access=ACCESS,
    account=ACCOUNT,
)
_SHAPES = (LOCAL_FILES, LOCAL_FOLDERS, ACCESS_TABLE)


class FilesOptions(SourceOptions, kw_only=True, frozen=True):
    path: Annotated[str, Meta(min_length=1, description="The folder, or one file.")]
    exclude: Exclude = []  # noqa: RUF012
    keep: Annotated[bool, Meta(description="Store the content of each file at begin.")] = False
    encoding: Encoding | None = None

    def __post_init__(self) -> None:
        check_encoding(self.encoding)
        check_exclude(self.exclude)


class Files(Source[FilesOptions]):
    """A folder on this machine, or one file."""

    options_type = FilesOptions
    traits = SourceTraits(holds_files=True, on_disk=True)

    def table_names(self) -> tuple[str, ...]:
        return (MAIN, FOLDERS.name, ACCESS_TABLE.name)

    def paths(self, request: Request) -> list[Path]:
        return [Path(os.path.realpath(request.path(self.options.path)))]

    def read(self, request: Request) -> Iterator[Piece]:
        root = self.paths(request)[0]
        shapes = [shape for shape in _SHAPES if self.options.watches(shape.name)]
        try:
            mode = root.stat().st_mode
        except (FileNotFoundError, NotADirectoryError):
            yield from (replace(shape, exists=False) for shape in shapes)
            return
        except OSError as error:
            reason = say("{path} cannot be read ({reason})", path=self.options.path, reason=error.strerror)
            raise ReadError(reason) from error
        yield from shapes
        with ContentReader(request.limits, encoding_for(request, self.options.encoding)) as content:
            reader = EntryReader(request, content)
            if stat.S_ISDIR(mode):
                # A link that is new since the baseline could make any file pass for a required one.
                follow = request.known_shapes[MAIN].followed if MAIN in request.known_shapes else None
                if request.known_files:  # In a workspace, the agent may have made it in an earlier turn.
                    follow = {}
                tree = Tree(root, names(self.options.exclude), request, follow)
                yield from _FolderReader(tree, reader, request).read(shapes)
            elif LOCAL_FILES in shapes:
                kind: EntryKind = "file" if stat.S_ISREG(mode) else "special"
                yield _read_one_file(root, kind, request.path(self.options.path).name, reader, request)


def _read_one_file(on_disk: Path, kind: EntryKind, name: str, reader: EntryReader, request: Request) -> Piece:
    for pause in (0, *PAUSES):
        request.wait_out_change(pause)
        result = reader.read(str(on_disk), name, kind, even_if_big=True)
        if not (isinstance(result, Gap) and result.transient):
            break
    assert result is not None
    return result if isinstance(result, Gap) else Batch([result])


def _files_in(listing: Listing) -> Iterator[str]:
    return (path for path, (kind, _) in listing.entries.items() if kind != "folder")


class _FolderReader:
    """One read. Between two listings, only what changed or failed is read again."""

    def __init__(self, tree: Tree, reader: EntryReader, request: Request) -> None:
        self._tree, self._reader, self._request = tree, reader, request
        self._held_records: dict[str, Record] = {}
        self._bytes_read = 0  # An estimate of the memory that all records so far would take.
        self._file_gaps: list[Gap] = []  # Those of the latest pass.

    def _is_too_large_to_hold(self) -> bool:
        return self._bytes_read > self._request.limits.folder_held_bytes

    def read(self, shapes: list[Shape]) -> Iterator[Piece]:
        listing, is_turn = self._tree.take_listing(), self._request.known_files is not None
        if is_turn:
            self._reader.take_stock({self._tree.on_disk(path) for path in _files_in(listing)})
        for pause in (*PAUSES, None):
            if LOCAL_FILES in shapes:
                yield from self._read_unread(listing)
            is_last_pass = pause is None or self._is_too_large_to_hold()
            earlier, listing = listing, self._tree.take_listing()
            changed = self._tree.changed_path(earlier, listing, strict=not (is_last_pass or is_turn))
            if changed is not None:
                for path, _ in earlier.entries.items() - listing.entries.items():
                    self._held_records.pop(path, None)
            is_still = changed is None and not any(gap.transient for gap in self._file_gaps)
            if is_still or is_last_pass:
                break
            assert pause is not None
            self._request.wait_out_change(pause)
        if is_turn and LOCAL_FILES in shapes and not self._is_too_large_to_hold():
            if not is_still:
                yield from self._read_unread(listing)
            elif not (self._file_gaps or listing.gaps or listing.unlisted):
                self._note_as_whole(listing)
            self._put_up_with_unread_files(listing)
            changed, earlier = None, listing
        yield from self._release_records()
        if changed is not None:
            reason = say("the folder changed while it was read, at {path}", path=record_path(changed))
            yield Gap(reason, transient=True)
        yield from {str(gap.reason): gap for gap in (*earlier.gaps, *listing.gaps)}.values()
        yield from (replace(gap, table=MAIN) for gap in self._file_gaps)
        yield from self._folders(listing, shapes)

    def _folders(self, listing: Listing, shapes: list[Shape]) -> Iterator[Piece]:
        """What is known of the folders, once their files have been read."""
        if listing.unlisted and self._request.known_files is None:
            yield Gap(
                say(
                    "the folder {name} could not be read at the baseline. Make it readable, or add it to "
                    "exclude",
                    name=listing.unlisted[0],
                )
            )
        if listing.followed or listing.unlisted:
            yield replace(LOCAL_FILES, followed=listing.followed, unlisted=tuple(sorted(listing.unlisted)))
        if LOCAL_FOLDERS in shapes:
            real = [path for path, (kind, _) in listing.entries.items() if kind == "folder"]
            linked = [
                path[:-1] for path in listing.folder_times if record_path(path[:-1]) in listing.followed
            ]
            yield from self._with_access(LOCAL_FOLDERS, real + linked, self._folder_record)
        if ACCESS_TABLE in shapes:
            others = [path for path in listing.left_to_others if os.path.exists(self._tree.on_disk(path))]
            yield from self._with_access(ACCESS_TABLE, [".", *others], when_saved)

    def _note_as_whole(self, listing: Listing) -> None:
        """The next read can then tell from the stamps alone that nothing has changed."""
        known = self._request.known_files
        assert known is not None
        with suppress(OSError):
            for on_disk in map(self._tree.on_disk, listing.left_to_others):  # Their access is watched here.
                known.note_entry(on_disk, os.stat(on_disk))
            known.whole_folders.append(os.fsencode(os.path.dirname(self._tree.on_disk(""))))

    def _put_up_with_unread_files(self, listing: Listing) -> None:
        """One such file must not cost a turn its whole baseline. It is there, and its content is unknown."""
        for path in _files_in(listing) if self._file_gaps else ():
            if path not in self._held_records and (record := unread_record(self._tree.on_disk(path), path)):
                self._held_records[path] = record
        self._file_gaps = []

    def _with_access(
        self, shape: Shape, paths: list[str], make_record: Callable[[str, os.stat_result], Record]
    ) -> Iterator[Piece]:
        """A table of paths that are not opened, each with who may use it."""
        records = []
        for path in sorted(paths, key=record_path):
            on_disk = self._tree.on_disk(path)
            try:
                status = os.stat(on_disk)
                records.append(make_record(record_path(path), status) | access_of(on_disk, status))
            except OSError as error:
                yield replace(unreadable("entry", path, error), table=shape.name)
        yield from in_batches(records, shape.name, self._request.limits)

    def _folder_record(self, path: str, _: os.stat_result) -> Record:
        record: Record = {"path": path, "name": path.rpartition("/")[2]}
        return {**record, "shared": True} if self._tree.is_shared(path) else record

    def _read_unread(self, listing: Listing) -> Iterator[Batch]:
        """Read the files that have no record yet. Batches come only where too much is held."""
        self._file_gaps = []
        for path, result in self._read_entries(listing):
            if isinstance(result, Gap):
                self._file_gaps.append(result)
            elif result is not None:
                self._held_records[path] = result
                self._bytes_read += _BYTES_PER_RECORD
                if "text" in result or "json" in result or "members" in result:
                    self._bytes_read += self._content_bytes(result)
                if self._is_too_large_to_hold() and len(self._held_records) >= _SMALLEST_BATCH:
                    yield from self._release_records()

    def _read_entries(self, listing: Listing) -> Iterator[tuple[str, Record | Gap | None]]:
        """Small files are read here, or by other processes if they are many. Threads hash the big ones."""
        from concurrent.futures import ThreadPoolExecutor

        def read(path: str, even_if_big: bool) -> Record | Gap | None:
            kind, _ = listing.entries[path]
            return self._reader.read(self._tree.on_disk(path), path, kind, even_if_big=even_if_big)

        unread = sorted(path for path in _files_in(listing) if path not in self._held_records)
        unread.sort(key=lambda path: path.count("/"))  # Archives and dumps lie near the top, and start early.
        copies_for_turn = self._request.keep is not None and self._request.known_files is not None
        uses_threads = self._request.keep is None or copies_for_turn
        big_files = {}
        spare_cores = max((os.cpu_count() or 1) - 1, 1)
        pool = ThreadPoolExecutor(_MOST_THREADS if copies_for_turn else min(_MOST_THREADS, spare_cores))
        records = self._records_from_workers(unread, listing)
        try:
            for path, record in zip(unread, records, strict=True):
                stop_if(self._request.cancelled)
                result = record or read(path, not uses_threads)
                if result is None:
                    big_files[path] = pool.submit(read, path, True)
                else:
                    yield path, result
            while big_files:  # The threads take them from the front, and this one helps from the back.
                path, task = big_files.popitem()
                yield path, read(path, True) if task.cancel() else task.result()
        finally:
            records.close()
            pool.shutdown(cancel_futures=True)

    def _records_from_workers(
        self, paths: list[str], listing: Listing
    ) -> Generator[Record | None, None, None]:
        """None for each file that is left to this process."""
        request = self._request
        if len(paths) < request.limits.files_per_worker or request.keep or request.known_files:
            yield from repeat(None, len(paths))
            return
        from reread.sources.files.hash_workers import hashed_by_workers

        # A worker is not sent to a link or a pipe, which are never opened.
        on_disk = [self._tree.on_disk(path) if listing.entries[path][0] == "file" else "" for path in paths]
        with closing(hashed_by_workers(on_disk, request.limits)) as files:
            for path, place, hashed in zip(paths, on_disk, files, strict=True):
                yield self._reader.record_of(hashed, place, path) if hashed else None

    def _content_bytes(self, record: Record) -> int:
        size = record["size"]
        return size if isinstance(size, int) and size <= self._request.limits.file_text_bytes else 0

    def _release_records(self) -> Iterator[Batch]:
        records, self._held_records = self._held_records, {}
        return in_batches(map(records.__getitem__, sorted(records)), MAIN, self._request.limits)
