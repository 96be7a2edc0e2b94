import msgspec
import pytest

from reread.sources.registry import source_type


@pytest.mark.parametrize(
    "options",
    [
        {"type": "sql", "path": "a.db"},
        {"type": "command", "run": ["list"]},
        {"type": "drive", "folder": "f", "token": "${T}"},
        {"type": "outlook", "mailbox": "a@example.com", "token": "${T}"},
        {"type": "github", "repository": "a/b", "token": "${T}"},
    ],
    ids=lambda options: options["type"],
)
def test_no_source_takes_a_timeout_of_zero(options):
    kind = source_type(options["type"]).options_type
    assert msgspec.convert(options | {"timeout": "1ms"}, kind).timeout == "1ms"
    with pytest.raises(msgspec.ValidationError, match="more than zero"):
        msgspec.convert(options | {"timeout": "0s"}, kind)
