"""Runs the application in uvicorn, with limits on its connections, and drains it on SIGTERM."""

import asyncio
import logging
import os
import signal
import socket
import sys
from typing import Any, ClassVar

import uvicorn
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from nodewise.api.access import is_loopback
from nodewise.api.app import create_app
from nodewise.api.monitoring import configure_logs
from nodewise.api.problems import Refusal, response_to
from nodewise.api.service import Service
from nodewise.errors import InputError
from nodewise.runtime import timing
from nodewise.runtime.memory import tune_allocator
from nodewise.settings import Settings

_log = logging.getLogger(__name__)
_LONGEST_HEAD = 2**16
_MOST_IDLE = 1000


class _Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, service: Service) -> None:
        super().__init__(config)
        self._service = service

    def handle_exit(self, sig: int, frame: object) -> None:
        """A second Ctrl-C ends it at once."""
        if self.should_exit and sig == signal.SIGINT:
            os._exit(130)
        self.should_exit = True

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        _log.info("draining")
        self._service.drain()
        await super().shutdown(sockets)


def serve(settings: Settings) -> None:
    configure_logs(settings.log_level)
    tune_allocator()
    sys.setswitchinterval(timing.GIL_SWITCH)
    app = create_app(settings)
    listener = _listen(settings)
    config = uvicorn.Config(
        app,
        log_config=None,
        access_log=False,
        server_header=False,
        proxy_headers=False,
        http=_limited_connections(settings.stall_seconds),
        ws="none",
        root_path=settings.root_path.rstrip("/"),
        timeout_keep_alive=timing.KEEP_ALIVE,
        timeout_graceful_shutdown=int(settings.drain_seconds) + 2,
    )
    _Server(config, app.state.service).run([listener])
    _log.info("stopped")
    # A thread may be deep in a kernel, and nothing that it holds needs saving.
    os._exit(0)


def _listen(settings: Settings) -> socket.socket:
    host, six = settings.host, ":" in settings.host
    try:
        listener = socket.create_server((host, settings.port), family=socket.AF_INET6 if six else socket.AF_INET)
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else "no such host"
        raise InputError(f"Cannot listen on {host}, port {settings.port}: {reason}.") from None
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    url = f"http://{f'[{host}]' if six else host}:{listener.getsockname()[1]}"
    _log.info("listening: the viewer is at %s/ and Swagger UI at %s/docs", url, url, extra={"fields": {"url": url}})
    if not settings.api_keys and not is_loopback(listener.getsockname()[0]):
        _log.warning("anyone who can reach this port may use the service; NODEWISE_API_KEYS restricts it")
    return listener


def _limited_connections(stall_seconds: float) -> type[asyncio.Protocol]:
    """At most half of the process's file descriptors go to connections that have no request in hand."""
    descriptors = os.sysconf("SC_OPEN_MAX") if hasattr(os, "sysconf") else -1
    most_idle = min(descriptors // 2, _MOST_IDLE) if descriptors > 0 else _MOST_IDLE
    return type("Connection", (_Connection,), {"stall_seconds": stall_seconds, "most_idle": most_idle, "idle": {}})


class _Connection(HttpToolsProtocol):
    """Limits a connection before the application hears of its request, which uvicorn's fast parser does not."""

    stall_seconds: ClassVar[float]
    most_idle: ClassVar[int]
    idle: ClassVar[dict["_Connection", asyncio.TimerHandle]]
    """The connections that wait for a request's head, the oldest first, each with the timer that ends it."""
    _unparsed = 0
    """The bytes that have come since the last whole head or piece of a body."""

    def connection_made(self, transport: Any) -> None:
        super().connection_made(transport)
        self._await_head(self.stall_seconds)

    def connection_lost(self, exc: Exception | None) -> None:
        self._stop_awaiting()
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._unparsed += len(data)
        super().data_received(data)
        if self._unparsed > _LONGEST_HEAD and not self.transport.is_closing():
            detail = f"The address and the headers may have {_LONGEST_HEAD:,} bytes. Long options go in the body."
            self._refuse(Refusal("headers_too_large", detail))

    def on_headers_complete(self) -> None:
        self._unparsed = 0
        self._stop_awaiting()
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._unparsed = 0
        super().on_body(body)

    def on_response_complete(self) -> None:
        super().on_response_complete()
        if self.cycle.response_complete and self in self.connections:
            self._await_head(timing.KEEP_ALIVE)

    def send_400_response(self, msg: str) -> None:
        self._refuse(Refusal("malformed_request", "The request is not valid HTTP/1.1, or its address is too long."))

    def _await_head(self, seconds: float) -> None:
        self._stop_awaiting()
        if len(self.idle) >= self.most_idle:
            oldest = next(iter(self.idle))
            oldest._stop_awaiting()
            oldest.transport.abort()
        self.idle[self] = self.loop.call_later(seconds, self.transport.abort)

    def _stop_awaiting(self) -> None:
        if timer := self.idle.pop(self, None):
            timer.cancel()

    def _refuse(self, refusal: Refusal) -> None:
        reply = response_to(refusal)
        headers = b"".join(b"%b: %b\r\n" % header for header in (*reply.raw_headers, (b"connection", b"close")))
        self.transport.write(STATUS_LINE[reply.status_code] + headers + b"\r\n" + reply.body)
        self.transport.close()
