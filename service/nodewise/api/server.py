"""Runs the application in uvicorn, and drains it on SIGTERM."""

import logging
import os
import signal
import socket
import sys

import uvicorn

from nodewise.api.app import create_app
from nodewise.api.connections import limited_connections
from nodewise.api.logs import configure_logs
from nodewise.api.origins import is_loopback
from nodewise.api.service import Service
from nodewise.errors import InputError
from nodewise.runtime import timing
from nodewise.runtime.memory import tune_allocator
from nodewise.settings import Settings

_log = logging.getLogger(__name__)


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
        http=limited_connections(settings.stall_seconds),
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
