"""A process that hashes many small files. It needs only Python's own modules, so that it starts at once.

It is given lists of paths, and answers each list with what `hashed` says of its files.
"""

import hashlib
import marshal
import os
import stat
import sys

# A file may become a link or a pipe after it was listed: then it is neither followed nor waited for.
OPEN_FLAGS = os.O_RDONLY | sum(getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY"))


def main(big_bytes: int) -> None:
    for paths in marshal.loads(sys.stdin.buffer.read()):
        reply = marshal.dumps([hashed(path, big_bytes) for path in paths])
        sys.stdout.buffer.write(len(reply).to_bytes(8) + reply)
        sys.stdout.buffer.flush()


def hashed(path: str, big_bytes: int) -> tuple[str, int, int, int, int, int] | None:
    """The fields of `HashedFile`. None for a file that is big, changes, or is unusual in any other way."""
    try:
        descriptor = os.open(path, OPEN_FLAGS)
        try:
            before = os.fstat(descriptor)
            if not stat.S_ISREG(before.st_mode) or before.st_size >= big_bytes:
                return None
            data, after = os.read(descriptor, before.st_size + 1), os.fstat(descriptor)
        finally:
            os.close(descriptor)
    except OSError:
        return None
    if len(data) != before.st_size or not is_unchanged(before, after):
        return None
    sha256 = hashlib.sha256(data).hexdigest()
    return sha256, before.st_size, before.st_mtime_ns, before.st_mode, before.st_uid, before.st_gid


def is_unchanged(before: os.stat_result, after: os.stat_result) -> bool:
    return (
        after.st_size == before.st_size
        and after.st_mtime_ns == before.st_mtime_ns
        and after.st_ctime_ns == before.st_ctime_ns
    )


if __name__ == "__main__":
    main(int(sys.argv[1]))
