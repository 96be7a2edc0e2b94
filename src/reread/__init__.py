"""Check whether an agent really finished a task, by rereading the systems of record.

The names here, in `reread.plugin` and in `reread.temporal` are the public API. Every other module may change
between releases.
"""

import importlib as _importlib
import typing as _typing

from reread.errors import ContractError, RefusedError, RereadError, StoreError, UsageError

if _typing.TYPE_CHECKING:
    from reread.report.reports import Plan, Report
    from reread.run.api import Run, begin, load, verify

__all__ = [
    "ContractError",
    "Plan",
    "RefusedError",
    "Report",
    "RereadError",
    "Run",
    "StoreError",
    "UsageError",
    "begin",
    "load",
    "verify",
]


def __getattr__(name: str) -> _typing.Any:
    # Late, so that importing one small module does not import them all.
    if name not in __all__:
        raise AttributeError(f"module 'reread' has no attribute {name!r}")
    return getattr(_importlib.import_module("reread.run.api"), name)


def __dir__() -> list[str]:
    return list(__all__)
