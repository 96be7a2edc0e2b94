"""Where snapshots are kept: in the home, or where `REREAD_SNAPSHOTS` says."""

from collections.abc import Mapping
from pathlib import Path

from reread.errors import StoreError
from reread.store.blobs import Blobs, FolderBlobs


def open_blobs(address: str, home: Path, environ: Mapping[str, str]) -> Blobs:
    """An empty address is the home's own folder. Nothing is made or reached until it is used."""
    if not address:
        return FolderBlobs(home / "snapshots")
    folder = Path(address).expanduser()
    if not folder.is_absolute():
        raise StoreError("REREAD_SNAPSHOTS must be the absolute path of a folder, or s3://BUCKET/PREFIX.")
    return FolderBlobs(folder.resolve())
