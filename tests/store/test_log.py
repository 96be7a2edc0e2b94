"""What both logs, and both kinds of lock, must do."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from reread.store import events as ev
from reread.store.store import open_store

pytestmark = pytest.mark.embedded  # each test runs on both stores anyway

SEAL = ev.Seal(contract="c", folder="/", inputs="i", baseline="b")
BEGUN = ev.Begun(at=1, seal=SEAL, values={}, salt="", task="t", working_folder="/")


@pytest.fixture(params=["embedded", "postgres"])
def opened(request, tmp_path):
    """Opens the store as another worker would."""
    if request.param == "postgres":
        request.getfixturevalue("shared_store")
    return lambda number=0: open_store(tmp_path / str(number * (request.param == "postgres")), os.environ)


def note(text):
    return ev.Noted(at=2, kind="text", text=text)


def at_once(work, count=4):
    with ThreadPoolExecutor(count) as pool:
        return list(pool.map(work, range(count)))


def test_of_first_uses_at_once_none_fails(opened):
    assert at_once(lambda n: opened(n).log.create(f"op-{n}", BEGUN, None, None), 6) == [True] * 6
    assert sorted(opened().log.operation_ids()) == [f"op-{n}" for n in range(6)]


def test_a_lineage_has_one_next_run(opened):
    log = opened().log
    assert log.create("first", BEGUN, "line", None)
    won = at_once(lambda n: opened(n).log.create(f"op-{n}", BEGUN, "line", "first"))
    assert won.count(True) == 1
    assert (log.last_of("line"), log.last_of("other")) == (f"op-{won.index(True)}", None)
    assert not log.create("late", BEGUN, "line", None)
    assert not log.create("first", BEGUN, None, None)
    assert len(log.operation_ids()) == 2


def test_a_claim_has_one_winner_in_each_run(opened):
    log = opened().log
    for name in ("b", "a"):
        log.create(name, BEGUN, None, None)
    assert at_once(lambda n: opened(n).log.append("a", note(str(n)), "item/0")).count(True) == 1
    assert log.append("b", note("b"), "item/0")
    assert not log.append("no such run", note("c"))
    assert (len(log.events("a")), log.claimed("item/0"), log.claimed("item/1")) == (2, ["a", "b"], [])


def test_a_reader_that_goes_by_offsets_misses_no_event(opened):
    opened().log.create("op", BEGUN, None, None)

    def write_and_follow(number):
        log, seen = opened(number).log, []
        for each in range(25):
            assert log.append("op", note(f"{number} {each}"))
            seen += log.events("op", len(seen))
        return seen

    followed = at_once(write_and_follow)
    whole = opened().log.events("op")
    assert len({event.text for event in whole[1:]}) == len(whole) - 1 == 100
    assert all(seen == whole[: len(seen)] for seen in followed)


def test_a_run_is_adopted_as_it_was_exported(opened):
    log = opened().log
    odd = ev.AgentStarted(at=2, argv=["caf\udce9"], folder="\0")
    events = [(None, BEGUN), ("item/0", note("a")), (None, odd), (None, note("b"))]
    log.create("older", BEGUN, "line", None)
    assert log.adopt("op", "line", events)
    assert not log.adopt("op", None, events[:1])
    assert (log.export("op"), log.export("none\0\udcff")) == (("line", events), (None, []))
    assert (log.last_of("line"), log.append("op", note("c"), "item/0")) == ("op", False)
    latest = log.latest([ev.Begun, ev.Noted])
    assert [event for event in latest["op"] if event != odd] == [BEGUN, note("b")]
    assert list(latest) == ["older", "op"]


def test_a_lock_has_one_holder(opened):
    lock = opened().locks.take("op")
    assert (opened().locks.take("op"), opened(1).locks.take("op"), lock.held()) == (None, None, True)
    opened(1).locks.take("other").release()
    lock.release()
    opened(1).locks.take("op").release()


def test_many_use_the_snapshots_or_one_alone(opened):
    locks, run = opened().locks, opened().locks.take("op")
    for lock in [locks.snapshots(alone=False), locks.snapshots(alone=False, beside=run)]:
        assert opened(1).locks.snapshots(alone=True) is None
        lock.release()
    alone = opened(1).locks.snapshots(alone=True)
    assert (locks.snapshots(alone=False), locks.snapshots(alone=False, beside=run)) == (None, None)
    assert opened(1).locks.take("op") is None
    alone.release()
    run.release()
