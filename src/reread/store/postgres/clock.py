"""The server's clock, asked each time: a worker's own may be wrong, or jump."""

import time

from reread.store.postgres.database import Database

_DRIFT = 0.001  # the share of a long sleep by which two working clocks may differ


class PostgresClock:
    def __init__(self, database: Database) -> None:
        self._database = database

    def time(self) -> float:
        return float(self._database.run("select date_part('epoch', clock_timestamp())")[0][0])

    def sleep(self, seconds: float, /) -> None:
        if seconds < 1:
            time.sleep(seconds)
            return
        end = self.time() + seconds
        time.sleep(seconds)
        time.sleep(min(max(end - self.time(), 0), seconds * _DRIFT))
