"""Runs the jobs that the queue hands to this process."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress

from nodewise.errors import Unavailable
from nodewise.jobs import chunks
from nodewise.jobs.attempt import Attempt
from nodewise.jobs.records import NoSuchJob
from nodewise.jobs.store import Store
from nodewise.runtime import timing
from nodewise.runtime.resources import Resources

OnEnd = Callable[[str, str], None]
"""Is told the analysis and the status of each job that ends here."""

_SUSPECT_AFTER = 2

_log = logging.getLogger(__name__)


class Runner:
    def __init__(self, store: Store, resources: Resources, on_end: OnEnd) -> None:
        self.closed = False
        self._store, self._resources, self._on_end = store, resources, on_end
        self._attempts: set[Attempt] = set()
        self._suspects = threading.Lock()
        self._started = time.monotonic()

    def run(self, id: str) -> None:
        """A job that this leaves unfinished is queued again."""
        with suppress(NoSuchJob, Unavailable), self._turn_of(id):
            self._attempt(id)
        if self.closed:
            # Until the process exits, so that the queue hands it nothing more.
            threading.Event().wait()

    def drain(self, until: Callable[[], bool]) -> None:
        """Let running jobs finish, and give back those that have not when `until` holds."""
        self.closed = True
        while self._attempts and not until():
            time.sleep(timing.DRAIN_CHECK)
        for attempt in list(self._attempts):
            attempt.stopped.set()
            self._store.hand_back(attempt.job)

    def _turn_of(self, id: str) -> AbstractContextManager[object]:
        """Only a job that kills its process should run out of attempts.

        So those that have seen processes die run one at a time, and only once this process has shown, for longer
        each time, that it lives without them.
        """
        attempts = self._store.get(id).attempts
        if not _SUSPECT_AFTER <= attempts < self._resources.settings.job_attempts:
            return nullcontext()
        calm = timing.CALM * 2 ** min(attempts - _SUSPECT_AFTER, 4)
        time.sleep(max(0.0, self._started + calm - time.monotonic()))
        return self._suspects

    def _attempt(self, id: str) -> None:
        if self.closed or (job := self._store.begin(id)) is None:
            return
        attempt, started = Attempt(job, self._store, self._resources), time.monotonic()
        self._attempts.add(attempt)
        try:
            if (status := attempt.run()) is not None:
                self._on_end(job.analysis, status)
                fields = {"analysis": job.analysis, "status": status, "attempt": job.attempts}
                _log.info("job ended", extra={"fields": fields | {"seconds": round(time.monotonic() - started, 3)}})
                chunks.erase_unneeded(self._store.database, id)
        finally:
            self._attempts.discard(attempt)
