"""The jobs' states. Each change is one transaction, and holds only if the job is still as it was thought to be."""

import secrets
import time
from dataclasses import asdict
from typing import Any

import sqlalchemy as sa

from nodewise.errors import Busy, JobsUnavailable, LimitError
from nodewise.jobs.database import CHUNKS, JOBS, Database
from nodewise.jobs.records import EXPORT, RESULT, UNFINISHED, Failure, Job, NoSuchJob, Parts, size_columns
from nodewise.schemas.service import Status
from nodewise.settings import Settings

_MOST_LISTED = 1000
_UNFINISHED = JOBS.c.status.in_(UNFINISHED)
_CHUNK = 2**20
_DELETED_AT_ONCE = 8


class Store:
    def __init__(self, settings: Settings) -> None:
        self.database = Database(settings)
        self._settings = settings

    def add(self, job: Job, inputs: Parts) -> Job:
        """Return the job, or the one that got its idempotency key first."""
        if job.size > self._quota:
            raise LimitError(f"The input is larger than all the room for stored jobs, {self._quota:,} bytes.")
        try:
            with self.database.transaction() as connection:
                self.database.check_room(job.size)
                connection.execute(JOBS.insert(), asdict(job))
                self._check_quotas(connection)
                _write_chunks(connection, job.id, inputs)
        except sa.exc.IntegrityError:
            if (first := self.made_with(job.owner, job.idempotency_key)) is None:
                raise JobsUnavailable("The job with this Idempotency-Key is being removed. Try again.") from None
            return first
        return job

    def get(self, id: str, owner: str | None = None) -> Job:
        jobs = self._select(JOBS.c.id == id, *([] if owner is None else [JOBS.c.owner == owner]))
        if not jobs:
            raise NoSuchJob
        return jobs[0]

    def made_with(self, owner: str, key: str | None) -> Job | None:
        return next(iter(self._select(JOBS.c.owner == owner, JOBS.c.idempotency_key == key)), None) if key else None

    def owned_by(self, owner: str) -> list[Job]:
        return self._select(JOBS.c.owner == owner, most=_MOST_LISTED)

    def unfinished(self) -> list[Job]:
        return self._select(_UNFINISHED)

    def has_queued(self, queue: str) -> bool:
        return bool(self._select(JOBS.c.status == "queued", JOBS.c.queue == queue, most=1))

    def content(self, job: Job, part: str) -> bytearray:
        content, size = bytearray(), job.sizes[part]
        chunks = sa.select(CHUNKS.c.content).where(CHUNKS.c.job == job.id, CHUNKS.c.part == part)
        with self.database.transaction() as connection:
            while len(content) < size:
                chunk = connection.scalar(chunks.where(CHUNKS.c.start == len(content)))
                if chunk is None:
                    raise NoSuchJob
                content += chunk
        return content

    def begin(self, id: str) -> Job | None:
        """Start an attempt, which shuts out any earlier one. Return None if the job has ended."""
        start = JOBS.update().where(JOBS.c.id == id, _UNFINISHED).returning(JOBS)
        changes = {"status": "running", "runner": secrets.token_hex(8), "attempts": JOBS.c.attempts + 1, "progress": 0}
        with self.database.transaction() as connection:
            row = connection.execute(start.values(changes)).first()
        return row and Job(**row._mapping)

    def report(self, job: Job, progress: float) -> None:
        with self.database.transaction() as connection:
            connection.execute(_of_attempt(job).values(progress=progress))

    def hand_back(self, job: Job, queue: str | None = None) -> None:
        """Queue the job again. An attempt that was stopped on purpose does not count."""
        changes = {"status": "queued", "runner": None, "attempts": job.attempts - 1, "queue": queue or job.queue}
        with self.database.transaction() as connection:
            connection.execute(_of_attempt(job).values(changes))

    def end(self, job: Job, outcome: Parts | Failure) -> Status | None:
        """Return None if the job was cancelled or taken over meanwhile."""
        parts = {} if isinstance(outcome, Failure) else outcome
        sizes = size_columns(parts)
        with self.database.transaction() as connection:
            if parts and self._stored(connection) - job.size + sizes["size"] > self._quota:
                parts = {}
                outcome = Failure("storage", "The result does not fit in the room for stored jobs. Delete old jobs.")
            if isinstance(outcome, Failure):
                ending = self._ending("failed") | {"failure": outcome.as_json()}
            else:
                self.database.check_room(sizes["size"])
                ending = self._ending("succeeded") | sizes | {"progress": 1.0}
            if not connection.execute(_of_attempt(job).values(ending)).rowcount:
                return None
            _write_chunks(connection, job.id, parts)
        return "succeeded" if parts else "failed"

    def remove(self, job: Job) -> None:
        """Cancel a job that has not ended, and forget one that has. Its data goes either way."""
        with self.database.transaction() as connection:
            if job.ended:
                connection.execute(JOBS.delete().where(JOBS.c.id == job.id))
            else:
                cancel = JOBS.update().where(JOBS.c.id == job.id)
                connection.execute(cancel.values(self._ending("cancelled") | {"failure": None}))
        self.erase_unneeded(job.id)
        self.database.scrub()

    def expire(self) -> bool:
        """Delete the jobs that are due, and tell whether there were any."""
        with self.database.transaction() as connection:
            return connection.execute(JOBS.delete().where(JOBS.c.expires <= time.time())).rowcount > 0

    def erase_unneeded(self, job: str | None = None) -> None:
        """Erase the chunks of one job or of all, a few at a time so that the journal stays small."""
        needed = sa.exists().where(
            JOBS.c.id == CHUNKS.c.job,
            sa.case(
                (CHUNKS.c.part.in_((RESULT, EXPORT)), JOBS.c.status == "succeeded"), else_=JOBS.c.status.in_(UNFINISHED)
            ),
        )
        key = (CHUNKS.c.job, CHUNKS.c.part, CHUNKS.c.start)
        with self.database.transaction() as connection:
            unneeded = connection.execute(sa.select(*key).where(~needed, *([CHUNKS.c.job == job] if job else []))).all()
        for at in range(0, len(unneeded), _DELETED_AT_ONCE):
            with self.database.transaction() as connection:
                for row in unneeded[at : at + _DELETED_AT_ONCE]:
                    connection.execute(
                        CHUNKS.delete().where(*(column == value for column, value in zip(key, row, strict=True)))
                    )
        if unneeded:
            self.database.scrub()

    def _select(self, *conditions: Any, most: int | None = None) -> list[Job]:
        current = sa.or_(JOBS.c.expires.is_(None), JOBS.c.expires > time.time())
        query = sa.select(JOBS).where(current, *conditions).order_by(JOBS.c.created.desc()).limit(most)
        with self.database.transaction() as connection:
            return [Job(**row._mapping) for row in connection.execute(query)]

    def _ending(self, status: Status) -> dict[str, Any]:
        expires = time.time() + self._settings.job_expiry_seconds
        return {"status": status, "expires": expires, "runner": None, "query": None, **size_columns({})}

    @property
    def _quota(self) -> int:
        return self._settings.max_stored_bytes

    def _stored(self, connection: sa.Connection) -> int:
        return int(connection.scalar(sa.select(sa.func.sum(JOBS.c.size))) or 0)

    def _check_quotas(self, connection: sa.Connection) -> None:
        most = self._settings.max_unfinished_jobs
        if (connection.scalar(sa.select(sa.func.count()).where(_UNFINISHED)) or 0) > most:
            raise Busy(f"{most:,} jobs are unfinished, which is the limit. Try again once some have ended.")
        if self._stored(connection) > self._quota:
            raise JobsUnavailable(f"Stored jobs would pass their limit of {self._quota:,} bytes. Delete old jobs.")


def _of_attempt(job: Job) -> sa.Update:
    return JOBS.update().where(JOBS.c.id == job.id, JOBS.c.runner == job.runner)


def _write_chunks(connection: sa.Connection, job: str, parts: Parts) -> None:
    """Inputs and results go in rows small enough that neither the database nor its driver copies a whole one."""
    for part, content in parts.items():
        for start in range(0, len(content), _CHUNK):
            row = {"job": job, "part": part, "start": start, "content": bytes(content[start : start + _CHUNK])}
            connection.execute(CHUNKS.insert(), row)
