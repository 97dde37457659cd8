"""Runs the jobs that the queue hands to this process."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from typing import TypeVar

from nodewise.errors import MOST_FAULTS, Cancelled, LimitError, MemoryExceeded, NodewiseError, Unavailable
from nodewise.jobs.records import Failure, Job, NoSuchJob, Parts
from nodewise.jobs.results import parts_of_answer
from nodewise.jobs.store import Store
from nodewise.requests.handler import Handler
from nodewise.runtime import timing
from nodewise.runtime.memory import Claim
from nodewise.runtime.resources import Resources
from nodewise.schemas.service import Status

Outcome = TypeVar("Outcome")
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
                self._store.erase_unneeded(id)
        finally:
            self._attempts.discard(attempt)


class Attempt:
    """One attempt at a job: the same steps as a direct call, watched for cancellation."""

    def __init__(self, job: Job, store: Store, resources: Resources) -> None:
        self.job = job
        self.stopped = threading.Event()
        self._store, self._resources = store, resources
        self._progress = 0.0

    def run(self) -> Status | None:
        """Return how the job ended, or None if that was not this attempt's doing."""
        threading.Thread(target=self._watch, name="nodewise-job-watch", daemon=True).start()
        try:
            with Claim(self._resources.memory) as claim:
                outcome = self._outcome(claim)
                claim.shrink_after_work(0 if isinstance(outcome, Failure) else sum(map(len, outcome.values())))
                return self._patiently(lambda: self._store.end(self.job, outcome))
        except (Cancelled, NoSuchJob):
            return None
        finally:
            self.stopped.set()

    def _outcome(self, claim: Claim) -> Parts | Failure:
        if (tries := self.job.attempts - 1) >= self._resources.settings.job_attempts:
            return Failure(
                "fault",
                f"The process running this job died each of the {tries} times that it was tried. It may need more "
                "memory than the service has: try fewer columns or lighter options.",
            )
        try:
            return self._patiently(lambda: self._result(claim), release=claim)
        except (Cancelled, NoSuchJob):
            raise
        except MemoryExceeded as error:
            return Failure("memory", str(error))
        except NodewiseError as error:
            return Failure(
                "limit" if isinstance(error, LimitError) else "input", str(error), error.faults[:MOST_FAULTS]
            )
        except MemoryError:
            return Failure("memory", "The work ran out of memory. Use fewer rows or columns, or lighter options.")
        except Exception:
            _log.exception("a job failed")
            return Failure("fault", "The service has a fault. Its log has the details.")

    def _result(self, claim: Claim) -> Parts:
        job, context = self.job, self._resources.context(check=self._check, report=self._report)
        claim.resize(job.size)
        request = job.request({part: self._store.content(job, part) for part in job.sizes})
        return parts_of_answer(request, Handler(context, lambda cost: claim.resize_for_work(cost.memory)))

    def _patiently(self, step: Callable[[], Outcome], release: Claim | None = None) -> Outcome:
        """Memory that others hold, and a database that is away, are worth waiting for."""
        while True:
            self._check()
            with suppress(Unavailable):
                return step()
            if release is not None:
                release.resize(0)
            self.stopped.wait(timing.STORE_RETRY)

    def _check(self) -> None:
        if self.stopped.is_set():
            raise Cancelled("The job was stopped.")
        self._resources.lanes.let_quick_work_pass()

    def _report(self, share: float) -> None:
        self._progress = max(self._progress, min(round(share, 2), 0.99))

    def _watch(self) -> None:
        """Cancellation may come through any replica, so it is learnt from the store."""
        overrun = time.monotonic() + timing.SHORT_JOB_OVERRUN
        while not self.stopped.wait(timing.JOB_WATCH):
            try:
                stored = self._store.get(self.job.id)
                if stored.runner != self.job.runner:
                    self.stopped.set()
                elif self.job.queue == "short" and time.monotonic() > overrun and self._store.has_queued("short"):
                    self._store.hand_back(self.job, "long")
                elif stored.progress != self._progress:
                    self._store.report(self.job, self._progress)
            except NoSuchJob:
                self.stopped.set()
            except Unavailable:
                time.sleep(timing.STORE_RETRY)
