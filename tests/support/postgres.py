"""A real PostgreSQL server on loopback, in a temporary folder.

with postgres.running() as server:
    database = server.database("create table orders (id int primary key)")
    database.url  # of a role that may only read
"""

import contextlib
import itertools
import shutil
import signal
import subprocess
from pathlib import Path

import pytest
from support.local_servers import free_port, scratch_folder, serving, unprivileged, wait_until

PASSWORD = "reader-s3cret"


class Database:
    def __init__(self, server, name):
        self.server, self.name = server, name
        self.url = f"postgresql://reader:{PASSWORD}@127.0.0.1:{server.port}/{name}"
        self.owner_url = f"postgresql://postgres@127.0.0.1:{server.port}/{name}"

    def connect(self):
        import psycopg

        return psycopg.connect(self.owner_url, autocommit=True)

    def sql(self, script, values=None):
        """Run it as the owner, and return any rows."""
        with self.connect() as connection:
            cursor = connection.execute(script, values)
            return cursor.fetchall() if cursor.description else None

    def cut(self, application="reread"):
        """End a program's connections, and wait until their locks are free."""
        query = "select pg_terminate_backend(pid, 30000) from pg_stat_activity where application_name = %s"
        return len(self.sql(query, [application]))


class Server:
    def __init__(self, programs, folder, fsync=False):
        self.programs, self.folder, self.port, self.fsync = programs, folder, free_port(), fsync
        self.up, self._process = contextlib.ExitStack(), None
        self._numbers = itertools.count()

    def sql(self, script):
        return Database(self, "postgres").sql(script)

    def database(self, script=""):
        """A new database, in which `reader` may read every table, now and later."""
        database = Database(self, f"case_{next(self._numbers)}")
        self.sql(f"create database {database.name}")
        database.sql(
            "alter default privileges grant select on tables to reader;"
            f"alter default privileges grant usage on schemas to reader; {script}"
        )
        return database

    def start(self):
        self._process = self.up.enter_context(self._serving())

    def crash(self):
        """With no checkpoint, so that the next start recovers from the log."""
        self._process.send_signal(signal.SIGQUIT)
        self._process.wait()
        self.up.close()

    @contextlib.contextmanager
    def replica(self):
        with scratch_folder() as folder:
            standby = Server(self.programs, folder)
            standby._call("pg_basebackup", "-d", Database(self, "postgres").owner_url, "-RN", "-cfast")
            with standby._serving():
                wait_until(
                    lambda: standby.sql("select 1 from pg_stat_wal_receiver where status = 'streaming'")
                )
                yield standby

    def _call(self, program, *arguments):
        argv = [self.programs / program, "-D", self.folder / "data", *arguments]
        subprocess.run(argv, check=True, stdout=subprocess.DEVNULL, cwd=self.folder, **unprivileged())

    def _serving(self):
        argv = [self.programs / "postgres", "-D", self.folder / "data", "-h127.0.0.1", f"-p{self.port}"]
        argv += [] if self.fsync else ["-F"]
        return serving([*argv, "-k", ""], self.folder, lambda: self.sql("select 1"), stop="SIGINT")


def programs():
    """Their folder. The test is skipped without them."""
    pytest.importorskip("psycopg", reason="the extra `postgres` is not installed")
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if found is None:
        pytest.skip("PostgreSQL's initdb is not installed")
    return Path(found).resolve().parent


@contextlib.contextmanager
def running(*, fsync=False):
    with scratch_folder() as folder:
        server = Server(programs(), folder, fsync)
        server._call("initdb", "-Upostgres", "-Atrust", "-EUTF8", "--no-locale", "--no-sync")
        (folder / "data" / "pg_hba.conf").write_text(
            "host all,replication postgres 127.0.0.1/32 trust\nhost all all 127.0.0.1/32 scram-sha-256\n"
        )
        with server.up:
            server.start()
            server.sql(f"create role reader login password '{PASSWORD}'")
            yield server
