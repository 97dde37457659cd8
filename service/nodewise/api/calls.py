"""Receives a request's body and runs its work on a thread, in its turn, for as long as its client waits."""

import asyncio
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from typing import Any, TypeVar

from fastapi import Request

from nodewise.api.problems import Refusal
from nodewise.errors import Cancelled, DeadlinePassed, LimitError, MemoryTaken, NodewiseError, NotReady
from nodewise.requests.handler import Handler
from nodewise.requests.request import DATA
from nodewise.runtime import timing
from nodewise.runtime.context import Cost
from nodewise.runtime.lanes import Turn, queue_full
from nodewise.runtime.memory import Claim
from nodewise.runtime.resources import Resources
from nodewise.settings import Settings

Outcome = TypeVar("Outcome")
Work = Callable[[Handler, dict[str, Any]], Outcome]
"""Is given the call's handler, and inputs that hold the body. Taking the body out of them frees its memory."""


class Call:
    """One request's hold on memory and CPU. It ends once both the reply and the work have ended."""

    def __init__(self, calls: "Calls") -> None:
        self.claim = Claim(calls.resources.memory)
        self.stopped: NodewiseError | None = None
        self.woken: asyncio.Future[None] = asyncio.get_running_loop().create_future()
        self._calls = calls
        self._turn = Turn(calls.lanes, self._check_stopped)
        self._work: Future[Any] | None = None

    def check(self) -> None:
        self._check_stopped()
        self._turn.give_way()

    def _check_stopped(self) -> None:
        if self.stopped is not None:
            raise Cancelled(str(self.stopped))

    def admit(self, cost: Cost) -> None:
        self._check_stopped()
        self.claim.budget.check_fits(cost.memory)
        self._turn.take(cost.seconds)
        self._turn.give_way()
        # Memory that was refused to others a moment ago is on its way back. Without this pause, a whole burst of
        # uploads can be refused on account of each other.
        for _ in range(timing.MEMORY_PAUSES):
            with suppress(MemoryTaken):
                return self.claim.resize_for_work(cost.memory)
            time.sleep(timing.MEMORY_PAUSE)
            self.check()
        return self.claim.resize_for_work(cost.memory)

    def stop(self, reason: NodewiseError) -> None:
        self.stopped = self.stopped or reason
        self._wake()

    async def run(self, request: Request, work: Work[Outcome], size_of: Callable[[Outcome], int]) -> Outcome:
        """Receive the body and do the work. Afterwards the call holds only the memory of the outcome."""
        loop, resources = asyncio.get_running_loop(), self._calls.resources
        inputs = {DATA: await _receive_body(request, self.claim, resources.settings)}
        handler = Handler(resources.context(check=self.check), self.admit)
        self._work = future = self._calls.start(self, lambda: self._in_turn(lambda: work(handler, inputs), size_of))
        future.add_done_callback(lambda _: loop.call_soon_threadsafe(self._done))
        watchers: list[asyncio.Task[None]] = []
        timer = loop.call_later(
            timing.WATCH_CALL_AFTER, lambda: watchers.append(loop.create_task(self._watch(request)))
        )
        try:
            await self.woken
            if self.stopped is not None:
                raise self.stopped
            return future.result()
        finally:
            timer.cancel()
            for watcher in watchers:
                watcher.cancel()

    def close(self) -> None:
        work, self._work = self._work, None
        if work is None:
            self.claim.resize(0)
        else:
            self.stopped = self.stopped or Cancelled("The request has ended.")
            work.add_done_callback(lambda _: self.claim.resize(0))

    def _in_turn(self, work: Callable[[], Outcome], size_of: Callable[[Outcome], int]) -> Outcome:
        try:
            outcome = work()
            self._turn.end()
            self.claim.shrink_after_work(size_of(outcome))
            return outcome
        except NodewiseError as error:
            # Its frames hold the data, and the memory is about to be promised to others.
            error.__traceback__ = error.__cause__ = error.__context__ = None
            self.claim.shrink_after_work(self.claim.size)
            raise
        except MemoryError:
            raise MemoryTaken("The service ran out of memory. Try again shortly, or with less data.") from None
        finally:
            self._turn.end()

    async def _watch(self, request: Request) -> None:
        seconds = self._calls.resources.settings.deadline_seconds
        try:
            async with asyncio.timeout(seconds - timing.WATCH_CALL_AFTER):
                while (await request.receive())["type"] != "http.disconnect":
                    pass
            self.stop(Cancelled("The client left."))
        except TimeoutError:
            self.stop(
                DeadlinePassed(
                    f"The work was stopped after {seconds:g} s, the limit for a direct call. Run it as a job: "
                    "send the same request with the header 'Prefer: respond-async'."
                )
            )

    def _done(self) -> None:
        self._calls.active.discard(self)
        self._wake()

    def _wake(self) -> None:
        if not self.woken.done():
            self.woken.set_result(None)


class Calls:
    """All the requests that have a thread, running or waiting."""

    def __init__(self, resources: Resources) -> None:
        settings = resources.settings
        self.resources = resources
        self.lanes = resources.lanes
        self.active: set[Call] = set()
        self.last_started = 0.0
        self._most = self.lanes.slots + settings.max_waiting + 1
        self._threads = ThreadPoolExecutor(self._most, thread_name_prefix="nodewise-request")

    def start(self, call: Call, work: Callable[[], Outcome]) -> Future[Outcome]:
        if len(self.active) >= self._most:
            raise queue_full()
        self.active.add(call)
        self.last_started = time.monotonic()
        return self._threads.submit(work)

    def stop_all(self) -> None:
        for call in self.active:
            call.stop(NotReady("The service shut down before the work was done. Send the request again."))


async def _receive_body(request: Request, claim: Claim, settings: Settings) -> bytes | bytearray:
    """Count the body against the limit and the memory as it arrives."""
    if request.headers.get("content-encoding", "identity").lower() not in ("identity", "gzip", "x-gzip"):
        raise Refusal("unsupported_encoding", "The only content encoding read is gzip.", {"Accept-Encoding": "gzip"})
    declared = int(request.headers.get("content-length", 0))
    _check_size(declared, settings)
    claim.budget.check_fits(2 * declared)
    loop = asyncio.get_running_loop()
    deadline = loop.time() + max(settings.deadline_seconds, settings.stall_seconds)
    body = bytearray()
    while True:
        try:
            async with asyncio.timeout_at(min(loop.time() + settings.stall_seconds, deadline)):
                message = await request.receive()
        except TimeoutError:
            raise Refusal("body_stalled", "The body arrived too slowly.", {"Connection": "close"}) from None
        if message["type"] == "http.disconnect":
            raise Cancelled("The client left.")
        size, more = len(body) + len(message["body"]), message.get("more_body", False)
        _check_size(size, settings)
        claim.resize(size)
        if not body and not more:
            return message["body"]
        body += message["body"]
        if not more:
            return body


def _check_size(size: int, settings: Settings) -> None:
    if size > settings.max_body_bytes:
        raise LimitError(f"The body is larger than the limit of {settings.max_body_bytes:,} bytes.")
