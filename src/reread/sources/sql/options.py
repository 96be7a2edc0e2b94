"""The options of a `sql` source."""

from typing import Annotated

from msgspec import Meta

from reread.sources.options import Duration, SourceOptions, TableOptions, check_timeout

Scope = Annotated[str, Meta(min_length=1, description="A SQL predicate: only rows that meet it are read.")]


class SqlTableOptions(TableOptions, kw_only=True, frozen=True):
    scope: Scope | None = None


class SqlOptions(SourceOptions, kw_only=True, frozen=True):
    path: Annotated[str, Meta(min_length=1, description="A SQLite file.")] | None = None
    url: Annotated[str, Meta(min_length=1, description="A database URL, in SQLAlchemy's form.")] | None = None
    scope: Scope | None = None
    timeout: Duration | None = None
    tables: dict[str, SqlTableOptions | None] = {}  # type: ignore[assignment]  # noqa: RUF012

    def __post_init__(self) -> None:
        if (self.path is None) == (self.url is None):
            raise ValueError(
                "Give either `path`, for a SQLite file, or `url`, as in ${DATABASE_URL} or sqlite:///app.db."
            )
        if "://" in (self.path or ""):
            raise ValueError("`path` is a file. Give a URL as `url`.")
        check_timeout(self.timeout)
