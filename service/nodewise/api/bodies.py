"""Receives a request's body, counting it against the limit and the memory as it arrives."""

import asyncio

from fastapi import Request

from nodewise.api.problems import Refusal
from nodewise.errors import Cancelled, LimitError
from nodewise.runtime.memory import Claim
from nodewise.settings import Settings


async def receive_body(request: Request, claim: Claim, settings: Settings) -> bytes | bytearray:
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
