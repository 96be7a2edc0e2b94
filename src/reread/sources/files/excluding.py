"""The `exclude` option, wherever the files are kept."""

from typing import Annotated

from msgspec import Meta

from reread.sources.options import Names, names

Exclude = Annotated[Names, Meta(description="Globs for files and folders that are not watched.")]


def check_exclude(patterns: Names) -> None:
    for pattern in names(patterns):
        if pattern.startswith("!"):
            raise ValueError(f"exclude cannot take back a pattern with {pattern!r}. Narrow the others")
