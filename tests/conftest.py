"""No test sees the user's store or settings, and in CI none may be skipped."""

import gc
import os
import tempfile

import pytest


@pytest.fixture(autouse=True, scope="session")
def _own_environment(tmp_path_factory):
    """For fixtures that outlive a test."""
    with pytest.MonkeyPatch.context() as patch:
        for name in [
            name for name in os.environ if name.startswith(("REREAD_", "CLAUDE_CODE_SESSION", "CODEX_THREAD"))
        ]:
            patch.delenv(name)
        patch.setenv("REREAD_HOME", str(tmp_path_factory.mktemp("store") / "home"))
        yield


def pytest_addoption(parser):
    parser.addoption(
        "--store", choices=("embedded", "postgres"), default="embedded", help="where runs are kept"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "embedded: it is about the embedded store, whatever --store says")


def pytest_collection_finish():
    # The collector would go through all the tests and libraries again and again.
    gc.freeze()
    gc.set_threshold(20_000, 10, 10)


@pytest.fixture(scope="session")
def _stores(tmp_path_factory):
    """One folder for all, since `mktemp` looks at every folder that it has made."""
    return tmp_path_factory.mktemp("stores")


@pytest.fixture(scope="session")
def _shared_database():
    from support import postgres

    with postgres.running() as server:
        yield server.database()


@pytest.fixture
def shared_store(_shared_database, tmp_path_factory):
    """An empty database, which the environment names as the store."""
    _shared_database.sql("drop schema if exists reread cascade")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REREAD_STORE", _shared_database.owner_url)
        patch.setenv("REREAD_SNAPSHOTS", str(tmp_path_factory.mktemp("shared") / "snapshots"))
        yield _shared_database


@pytest.fixture(autouse=True)
def _own_store(request, _stores):
    # Outside tmp_path, which tests watch. With its own patch, so that `monkeypatch.undo()` leaves it.
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("REREAD_HOME", os.path.join(tempfile.mkdtemp(dir=_stores), "home"))
        if request.config.option.store == "postgres" and not request.node.get_closest_marker("embedded"):
            request.getfixturevalue("shared_store")
        yield


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return _no_skip_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return _no_skip_in_ci((yield))


def _no_skip_in_ci(report):
    if os.environ.get("CI") == "true" and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"No test may be skipped in CI. {report.longrepr[-1]}"
    return report


def pytest_make_parametrize_id(val, argname):
    # Packed bytes hold the time, and every worker must collect the same ids.
    return argname if isinstance(val, bytes) else None
