"""What the maker of the stored fixtures and their tests share."""

import gzip
import io
import re
import tarfile
from pathlib import Path

import reread
from reread.store import events as ev

FORMATS = Path(__file__).parent / "formats"
PLACE = Path("/srv/example")
OPEN = "open"


def at_srv(folder):
    """The start of a command that sees this folder as /srv. No other process does."""
    return [
        "unshare",
        "--map-root-user",
        "--mount",
        "sh",
        "-c",
        'mount --bind "$0" /srv && exec "$@"',
        folder,
    ]


def item_ids(operation_id):
    """By effect, at the last read. Attempts, sightings and a person's word all name items by these."""
    session = reread.load(operation_id)._session
    judgement = session.judge_again(session.journal().last(ev.Read))
    return {name: [item.id for item in judgement.items(name)] for name in judgement.effects}


def unpacked(data):
    """These bytes, and all that is packed or spelled in hex within them. A zip of a run packs nothing."""
    if data.startswith(b"\x1f\x8b"):
        yield from unpacked(gzip.decompress(data))
        return
    yield data
    if data[257:262] == b"ustar":
        with tarfile.open(fileobj=io.BytesIO(data)) as tar:
            for member in filter(tarfile.TarInfo.isfile, tar):
                yield from unpacked(tar.extractfile(member).read())
    else:
        yield from (bytes.fromhex(each.decode()) for each in re.findall(rb"'\\x([0-9a-f]+)'", data))
