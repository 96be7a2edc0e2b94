import datetime as dt
import json
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from reread.model.limits import NESTING
from reread.model.values import codec
from reread.model.values.codec import encode_records
from reread.model.values.durations import seconds, spell_duration
from reread.model.values.json_output import json_bytes, plain
from reread.model.values.records_by_column import by_column
from reread.model.values.types import Formula, Secret, Unreadable, to_value

texts = st.text(max_size=8) | st.sampled_from([codec.TAG, f'"{codec.TAG}"', "a\udcff", "\n\u2028", "null"])
zones = st.sampled_from([None, dt.UTC, dt.timezone(dt.timedelta(minutes=-210))])
scalars = st.one_of(
    st.none(),
    st.booleans(),
    st.integers() | st.just(-(10**999)),
    st.decimals(allow_nan=False, allow_infinity=False),
    texts,
    st.dates(),
    st.datetimes(timezones=zones),
    st.times(timezones=zones),
    st.builds(Unreadable, texts),
    st.builds(Secret, texts, st.none() | texts, st.none() | texts),
)
values = st.recursive(
    scalars | st.builds(Formula, texts, texts, scalars),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=6,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=100)
@given(st.lists(st.dictionaries(texts, values, max_size=3), max_size=3))
def test_every_value_comes_back(records):
    lines = codec.encode_records(records)
    assert lines.count(b"\n") == len(records)
    assert codec.decode_records(lines) == records
    assert codec.decode(codec.encode(records)) == records


def test_types_and_digits_come_back():
    record = {"a": True, "b": 1, "c": Decimal("1.50"), "d": "1", "e": dt.datetime(2026, 1, 1)}
    assert repr(codec.decode_records(codec.encode_records([record]))) == repr([record])


def test_true_is_not_identical_to_one():
    assert codec.identical({"a": [1]}, {"a": [1]})
    assert not codec.identical({"a": [True]}, {"a": [1]})


def test_what_drivers_give_becomes_values():
    given = (0.1, float("nan"), b"\x01", {1: Decimal("1e5000")})
    assert to_value(given) == [Decimal("0.1"), "nan", "0x01", {"1": "1E+5000"}]


def test_the_deepest_value():
    deepest = 1
    for _ in range(NESTING):
        deepest = [deepest]
    assert to_value(deepest) == deepest
    with pytest.raises(ValueError, match="nested"):
        to_value([deepest])


def test_output_loses_no_digit():
    long = Decimal("0.12345678901234567890123")
    assert json.loads(json_bytes([long]), parse_float=Decimal) == [long]
    assert plain([long, Decimal("1.50")]) == [str(long), 1.5]
    assert json.loads(json_bytes({"name": "a\udcff"})) == {"name": "a\udcff"}


def test_durations():
    assert [seconds(text) for text in ("200ms", "1h30m", "2d")] == [0.2, 5400, 172800]
    assert [spell_duration(length) for length in (0, 0.2, 90, 7200)] == ["0s", "200ms", "90s", "2h"]
    with pytest.raises(ValueError, match="unit"):
        seconds("30")


@pytest.mark.parametrize("zone", [None, dt.UTC, dt.timezone(dt.timedelta(hours=2, seconds=5))])
def test_times_are_stored_alike_by_column_and_by_record(zone):
    times = [
        dt.datetime(year, 2, 3, 4, 5, 6, micro, zone) for year in (7, 2026) for micro in (0, 10, 120_000)
    ]
    records = [{"at": time, "zone": "Z"} for time in times] * 40
    assert encode_records(by_column(records)) == encode_records(records)
