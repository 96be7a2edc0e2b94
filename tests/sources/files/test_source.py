import datetime as dt
import hashlib
import os
import socket
import sys
import threading
import unicodedata
from decimal import Decimal

import pytest

from reread.model.errors import ReadError
from reread.model.limits import Limits
from reread.model.tables import MAIN, Batch, Gap, Shape
from reread.model.values.types import Unreadable
from reread.sources.files import Files, FilesOptions, listing, reading
from reread.sources.request import Request

posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX links, pipes and names")


class Read:
    def __init__(self, folder, path=".", exclude=(), only=None, **request):
        options = FilesOptions(type="files", path=path, exclude=list(exclude), only=only)
        request.setdefault("limits", Limits(change_pause_seconds=0))
        pieces = list(Files(options).read(Request(folder=folder, **request)))
        batches = [piece for piece in pieces if isinstance(piece, Batch)]
        self.shapes = {piece.name: piece for piece in pieces if isinstance(piece, Shape)}
        self.gaps = [piece for piece in pieces if isinstance(piece, Gap)]
        self.records = [record for batch in batches if batch.table == MAIN for record in batch.records]
        self.folders = [
            record["path"] for batch in batches if batch.table == "folders" for record in batch.records
        ]
        self.paths = sorted(record["path"] for record in self.records)
        self.at = {record["path"]: record for record in self.records}


def everything(_field, _record):
    return True


def sha256(data):
    return hashlib.sha256(data).hexdigest()


def lay_out(folder, *paths):
    for path in paths:
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_text(path)


def field_of(folder, data, field="text", **request):
    (folder / "file").write_bytes(data)
    return Read(folder, wants=lambda name, _: name == field, **request).at["file"][field]


def test_fields_of_a_file(tmp_path):
    lay_out(tmp_path, "a/b.txt")
    (tmp_path / "a/empty").mkdir()
    os.utime(tmp_path / "a/b.txt", ns=(0, 1_700_000_000_123_456_700))
    (tmp_path / "a/b.txt").chmod(0o644)
    read, status = Read(tmp_path), tmp_path.stat()
    assert read.records == [
        {
            "permissions": "666" if os.name == "nt" else "644",
            "owner": status.st_uid,
            "special": None,
            "acl": None,
            "group": status.st_gid,
            "path": "a/b.txt",
            "name": "b.txt",
            "size": 7,
            "sha256": sha256(b"a/b.txt"),
            "modified": dt.datetime(2023, 11, 14, 22, 13, 20, 123456, dt.UTC),
            "link": None,
        }
    ]
    assert (read.folders, read.gaps) == (["a", "a/empty"], [])


def test_content_is_hashed_though_size_and_time_are_the_same(tmp_path):
    for content in (b"1000", b"9000"):
        (tmp_path / "a").write_bytes(content)
        os.utime(tmp_path / "a", (1, 1))
        assert Read(tmp_path).at["a"]["sha256"] == sha256(content)


@pytest.mark.parametrize("size", [0, reading.BIG_BYTES - 1, reading.BIG_BYTES, 5 * reading.BIG_BYTES + 1])
def test_small_and_big_files_are_hashed_read_and_kept(tmp_path, size):
    data = (b"0123456789" * (size // 10 + 1))[:size]
    (tmp_path / "a").write_bytes(data)
    kept = []

    def keep(stream):
        kept.append(stream.read())
        return sha256(kept[-1])

    for read in (Read(tmp_path, wants=everything), Read(tmp_path, wants=everything, keep=keep)):
        record = read.at["a"]
        assert (record["size"], record["sha256"], record["text"]) == (size, sha256(data), data.decode())
    assert kept == [data]


def test_missing_folder_single_file_and_only(tmp_path):
    lay_out(tmp_path, "a/b.txt")
    assert [shape.exists for shape in Read(tmp_path, "nothing").shapes.values()] == [False] * 3
    assert Read(tmp_path, "a/b.txt").paths == ["b.txt"]
    read = Read(tmp_path, only="folders")
    assert (list(read.shapes), read.paths, read.folders) == (["folders"], [], ["a"])


def test_excluded_and_left_to_others(tmp_path, monkeypatch):
    lay_out(
        tmp_path, "a.log", "x/b.log", "x/c.txt", "x/.git/d", "book.xlsx", "Sent/new/1", "op[1].tmp", "op1.tmp"
    )
    entered, scandir = [], os.scandir
    monkeypatch.setattr(os, "scandir", lambda path: entered.append(path) or scandir(path))
    others = frozenset(tmp_path.resolve() / name for name in ("book.xlsx", "Sent", "."))
    exclude = ["*.log", ".git", "{operation_id}.tmp"]
    read = Read(tmp_path, exclude=exclude, left_to_others=others, values={"operation_id": "op[1]"})
    assert (read.paths, read.folders) == (["op1.tmp", "x/c.txt"], ["x"])
    assert not [path for path in entered if ".git" in path or "Sent" in path]


def test_exclude_cannot_be_negated():
    with pytest.raises(ValueError, match="Narrow"):
        FilesOptions(type="files", path=".", exclude=["!a"])


@posix
def test_links_and_pipes_are_recorded_and_not_opened(tmp_path, monkeypatch):
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "up").symlink_to(".")
    os.mkfifo(tmp_path / "pipe")
    monkeypatch.chdir(tmp_path)  # a socket's path must be short
    with socket.socket(socket.AF_UNIX) as server:
        server.bind("socket")
    read = Read(tmp_path, wants=everything)
    links = {path: record["link"] for path, record in read.at.items()}
    assert links == {"loop": "loop", "up": ".", "pipe": None, "socket": None}
    assert all(record["sha256"] is None and isinstance(record["text"], Unreadable) for record in read.records)
    assert (read.folders, read.gaps) == ([], [])
    assert Read(tmp_path, "pipe").paths == ["pipe"]
    with pytest.raises(ReadError, match="loop cannot be read"):
        Read(tmp_path, "loop")


@posix
def test_odd_names(tmp_path):
    try:
        for name in (b"caf\xe9", "año".encode(), unicodedata.normalize("NFD", "año").encode(), b" a\\b\n"):
            with open(os.fsencode(tmp_path) + b"/" + name, "xb") as file:
                file.write(name)
    except OSError:
        pytest.skip("this file system refuses such names")
    read = Read(tmp_path)
    assert read.paths == [" a\\b\n", "año", "año", "caf\\xe9"]
    assert len({record["sha256"] for record in read.records}) == 4


@posix
def test_tree_deeper_than_recursion_goes(tmp_path):
    levels = [str(tmp_path) + "/d" * depth for depth in range(1, 1101)]
    if len(levels[-1]) >= os.pathconf(tmp_path, "PC_PATH_MAX"):
        pytest.skip("paths are too short here")
    for level in levels:
        os.mkdir(level)
    try:
        read = Read(tmp_path)
    finally:
        for level in reversed(levels):
            os.rmdir(level)
    assert (len(read.folders), read.gaps) == (1100, [])


@pytest.mark.parametrize("call", ["open", "scandir"])
def test_unreadable_entry_is_a_gap_and_the_rest_is_read(tmp_path, monkeypatch, call):
    lay_out(tmp_path, "a", "locked/b", "z")
    real = getattr(os, call)

    def refuse(path, *more):
        if "/locked/" in str(path).replace("\\", "/"):
            raise PermissionError(13, "Permission denied")
        return real(path, *more)

    monkeypatch.setattr(os, call, refuse)
    read = Read(tmp_path)
    assert read.paths == ["a", "z"]
    assert [("locked" in str(gap.reason), gap.transient) for gap in read.gaps] == [(True, False)]


@pytest.mark.parametrize("trigger", ["a/1", "m/2", "z/3"])
@pytest.mark.parametrize(("old", "new"), [("a/1", "z/1"), ("z/3", "a/3"), ("z", "b")])
def test_file_moved_during_the_read_is_seen_once_where_it_now_is(tmp_path, trigger, old, new):
    lay_out(tmp_path, "a/1", "m/2", "z/3")

    def move(_field, record):
        if record["path"] == trigger and (tmp_path / old).exists():
            (tmp_path / old).rename(tmp_path / new)
        return False

    read = Read(tmp_path, wants=move)
    assert (read.records, read.gaps) == (Read(tmp_path).records, [])
    assert len(read.records) == 3


def hide_from_each_listing(tmp_path, monkeypatch):
    """Move a file out of each folder just before that folder is listed."""
    lay_out(tmp_path, "a/file")
    (tmp_path / "b").mkdir()
    scandir, moves = os.scandir, iter(range(1, 1000))

    def dodge(path):
        here = os.path.basename(path.rstrip("/"))
        if here in ("a", "b") and (tmp_path / here / "file").exists():
            there = tmp_path / ("b" if here == "a" else "a")
            (tmp_path / here / "file").rename(there / "file")
            os.utime(there, (0, next(moves)))  # clocks tick too slowly for a test
        return scandir(path)

    monkeypatch.setattr(os, "scandir", dodge)


def test_file_that_dodges_every_listing_does_not_look_deleted(tmp_path, monkeypatch):
    hide_from_each_listing(tmp_path, monkeypatch)
    read = Read(tmp_path)
    assert (read.paths, [gap.transient for gap in read.gaps]) == ([], [True])


def test_churn_of_excluded_files_is_no_gap(tmp_path, monkeypatch):
    hide_from_each_listing(tmp_path, monkeypatch)
    assert Read(tmp_path, exclude=["file"]).gaps == []


@pytest.mark.parametrize(("writes", "whole"), [(1, True), (100, False)])
def test_file_written_during_the_read(tmp_path, writes, whole):
    lay_out(tmp_path, "log")
    left = [b"+"] * writes

    def keep(stream):
        with open(tmp_path / "log", "ab") as file:
            file.write(left.pop() if left else b"")
        return sha256(stream.read())

    for path in (".", "log"):
        read = Read(tmp_path, path, keep=keep)
        assert [record["sha256"] for record in read.records] == [sha256(b"log+")] * whole
        assert [gap.transient for gap in read.gaps] == [True] * (not whole)


def test_large_tree_is_passed_on_and_a_move_is_then_a_gap(tmp_path):
    limits = Limits(folder_held_bytes=1)
    lay_out(tmp_path, *(f"{n:02}" for n in range(50)))
    read = Read(tmp_path, limits=limits)
    assert (len(read.records), read.gaps) == (50, [])

    def move(field, record):
        if (field, record["path"]) == ("text", "49"):
            (tmp_path / "00").rename(tmp_path / "moved")

    read = Read(tmp_path, wants=move, limits=limits)
    assert (len(read.records), [gap.transient for gap in read.gaps]) == (50, [True])


def test_interrupt(tmp_path):
    cancelled = threading.Event()
    cancelled.set()
    with pytest.raises(ReadError, match="cancelled"):
        listing.Tree(tmp_path, [], Request(folder=tmp_path, cancelled=cancelled), None).take_listing()


def test_content_is_given_only_where_wanted(tmp_path):
    lay_out(tmp_path, "a", "b")
    read = Read(tmp_path, wants=lambda field, record: (field, record["path"]) == ("text", "a"))
    assert [set(record) & {"text", "json"} for record in read.records] == [{"text"}, set()]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_text_and_json_as_people_save_them(tmp_path, encoding):
    assert field_of(tmp_path, "José: 5 €".encode(encoding)) == "José: 5 €"
    assert field_of(tmp_path, '{"é": 0.10}'.encode(encoding), "json") == {"é": Decimal("0.10")}


@pytest.mark.parametrize(
    ("data", "field"),
    [
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "text"),
        (b"\x01\x02abc", "text"),
        (b"{", "json"),
        (b"", "json"),
    ],
)
def test_what_cannot_be_decoded(tmp_path, data, field):
    assert isinstance(field_of(tmp_path, data, field), Unreadable)


def test_limit_on_text(tmp_path):
    limits = Limits(file_text_bytes=4)
    assert field_of(tmp_path, b"1234", limits=limits) == "1234"
    assert "larger than 4 bytes" in str(field_of(tmp_path, b"12345", limits=limits).reason)


@posix
@pytest.mark.parametrize(
    ("python", "opened_here"), [(sys.executable, 2), ("/no/python", 601), ("false", 601)]
)
def test_workers_give_the_same_records_even_if_they_fail(tmp_path, monkeypatch, python, opened_here):
    for number in range(600):
        (tmp_path / f"{number}.txt").write_text("é" * number)
    (tmp_path / "big.bin").write_bytes(bytes(reading.BIG_BYTES))
    (tmp_path / "5.txt").chmod(0o660)
    (tmp_path / "link").symlink_to("missing")
    os.mkfifo(tmp_path / "pipe")
    wanted = {"wants": lambda field, record: (field, record["path"]) == ("text", "3.txt")}
    alone = Read(tmp_path, **wanted)
    opened, real_open = [], os.open
    monkeypatch.setattr(os, "open", lambda path, *more: opened.append(path) or real_open(path, *more))
    monkeypatch.setattr(sys, "executable", python)
    shared = Read(tmp_path, limits=Limits(files_per_worker=300), **wanted)
    assert (shared.records, shared.gaps) == (alone.records, [])
    assert [record["text"] for record in shared.records if "text" in record] == ["ééé"]
    assert len(set(opened) - {os.devnull}) == opened_here
