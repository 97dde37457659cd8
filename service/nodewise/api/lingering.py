"""A refusal that comes before the whole body has, on a connection that is to close afterwards.

Closing with unread bytes resets the connection, and a client that is still sending never sees the refusal.
"""

import asyncio
from contextlib import suppress

from starlette.types import Message, Receive, Send


def lingering(receive: Receive, send: Send, seconds: float) -> tuple[Receive, Send]:
    """The same channels, but the rest of the body is read and dropped before an error's reply ends."""
    arriving, refused = True, False

    async def receive_noting_end() -> Message:
        nonlocal arriving
        message = await receive()
        arriving = message.get("more_body", False)
        return message

    async def send_then_linger(message: Message) -> None:
        nonlocal refused
        refused = refused or message.get("status", 0) >= 400
        if refused and arriving and message["type"] == "http.response.body":
            await send({**message, "more_body": True})
            with suppress(TimeoutError):
                async with asyncio.timeout(seconds):
                    while arriving:
                        await receive_noting_end()
            message = {"type": "http.response.body"}
        await send(message)

    return receive_noting_end, send_then_linger
