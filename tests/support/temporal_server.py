"""A real Temporal server on loopback, and workers for it. As a program, this is one worker."""

import asyncio
import contextlib
import json
import os
import shutil
import socket
import subprocess
import sys
from datetime import timedelta
from pathlib import Path

import pytest
from support.local_servers import free_port, scratch_folder, serving

# Low, so that most tests continue as new on their way.
HISTORY_EVENTS = 30


@contextlib.contextmanager
def running():
    """Yields its address."""
    if (program := shutil.which("temporal")) is None:
        pytest.skip("Temporal's command `temporal` is not installed")
    port = free_port()
    settings = [
        "frontend.enableServerVersionCheck=false",
        f"limit.historyCount.suggestContinueAsNew={HISTORY_EVENTS}",
    ]
    argv = [program, "server", "start-dev", "--headless", "--ip=127.0.0.1", f"--port={port}"]
    argv += [f"--dynamic-config-value={each}" for each in settings]
    address = f"127.0.0.1:{port}"

    def ask():
        socket.create_connection(("127.0.0.1", port), 1).close()
        return asyncio.run(_has_namespace(address))

    with scratch_folder() as folder:
        environ = {"PATH": os.environ["PATH"], "HOME": str(folder), "TEMPORAL_VERSION_CHECK_DISABLED": "1"}
        with serving(argv, folder, ask, stop="SIGKILL", env=environ):
            yield address


async def _has_namespace(address):
    from temporalio.client import Client

    return await (await Client.connect(address)).count_workflows() is not None


def worker(client, queue, agents, **options):
    from temporalio.worker import Worker

    from reread.temporal import RunWorkflow, activities

    return Worker(
        client,
        task_queue=queue,
        workflows=[RunWorkflow, *options.pop("workflows", ())],
        activities=activities(agents),
        sticky_queue_schedule_to_start_timeout=timedelta(seconds=1),
        max_heartbeat_throttle_interval=timedelta(seconds=0.3),
        **options,
    )


@contextlib.contextmanager
def worker_process(address, queue, agents, **environ):
    environ = {**os.environ, "PYTHONPATH": str(Path(__file__).parent.parent), **environ}
    argv = [sys.executable, "-m", __name__, address, queue, json.dumps(agents)]
    with subprocess.Popen(argv, env=environ) as process:
        try:
            yield process
        finally:
            process.kill()


async def _work(address, queue, agents):
    from temporalio.client import Client

    await worker(await Client.connect(address), queue, json.loads(agents)).run()


if __name__ == "__main__":
    asyncio.run(_work(*sys.argv[1:]))
