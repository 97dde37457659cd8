"""A job's result, as it is stored and as it is fetched."""

from nodewise.analyses import analysis_named
from nodewise.exports import JSON
from nodewise.jobs.records import EXPORT, RESULT, Job, Parts
from nodewise.jobs.store import Store
from nodewise.requests.handler import Handler
from nodewise.requests.request import Request, format_named
from nodewise.runtime.context import Cost

_SECONDS_PER_BYTE = 2e-9


def parts_of_answer(request: Request, handler: Handler) -> Parts:
    """The format that was asked for is kept too, so that a job that has succeeded can always deliver it."""
    result = handler.result(request)
    parts = {} if request.format == "json" else {EXPORT: handler.render(result, request.export)}
    return parts | {RESULT: handler.render(result, JSON, held=sum(map(len, parts.values())))}


def result_of(job: Job, format: str, store: Store, handler: Handler) -> bytes | bytearray:
    def stored(part: str) -> bytearray:
        handler.admit(Cost(job.sizes[part], job.sizes[part] * _SECONDS_PER_BYTE))
        return store.content(job, part)

    if format == "json":
        return stored(RESULT)
    if format == job.format and EXPORT in job.sizes:
        return stored(EXPORT)
    # Unlike a fresh result, a parsed one holds a copy of each name wherever it is written.
    export = format_named(analysis_named(job.analysis), format)
    return handler.render(handler.load(stored(RESULT)), export, held=job.sizes[RESULT])
