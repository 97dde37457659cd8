"""A real Dask scheduler and worker processes on loopback, for tests and benchmarks."""

import os
import subprocess
import sys
from contextlib import ExitStack

from distributed import Client

from tests.servers import reserved_port


class DaskProcesses:
    def __init__(self, folder, workers=2):
        self._folder, self._count, self._held = folder, workers, ExitStack()
        self._port = self._held.enter_context(reserved_port())
        self.address = f"tcp://127.0.0.1:{self._port}"
        self.workers = []

    def _start(self, *arguments):
        environment = os.environ | {"OPENBLAS_NUM_THREADS": "1", "DASK_TEMPORARY_DIRECTORY": str(self._folder)}
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        command += ["--dashboard-address", "127.0.0.1:0"]
        return subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL)

    def add_worker(self):
        self.workers.append(self._start("worker", self.address, "--nthreads", "1", "--no-nanny"))

    def kill_workers(self, count):
        for worker in self.workers[:count]:
            worker.kill()
            worker.wait()
        del self.workers[:count]

    def tasks_run(self):
        """By each worker."""
        return list(self.client.run(lambda dask_worker: dask_worker.state.executed_count).values())

    def __enter__(self):
        self._scheduler = self._start("scheduler", "--port", str(self._port))
        try:
            for _ in range(self._count):
                self.add_worker()
            self.client = Client(self.address, timeout=120, set_as_default=False)
            self.client.wait_for_workers(self._count, timeout=120)
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, *_):
        self.client.close()
        self._stop()

    def _stop(self):
        self.kill_workers(len(self.workers))
        self._scheduler.kill()
        self._scheduler.wait()
        self._held.close()
