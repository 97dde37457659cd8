"""The state of a running service."""

import gc
import logging
import threading
import time

from fastapi import Request

from nodewise.analyses.warm_up import warm_up_fits, warm_up_rest
from nodewise.api.calls import Calls
from nodewise.api.keys import Keys
from nodewise.api.metrics import Metrics
from nodewise.capacity.resources import Resources
from nodewise.settings import Settings

_IDLE_SECONDS = 0.5

_log = logging.getLogger(__name__)


class Service:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.resources = Resources(settings)
        self.calls = Calls(self.resources)
        self.keys = Keys(settings.api_keys)
        self.metrics = Metrics(self.calls)
        self.warm = False
        self.draining = False

    def start(self) -> None:
        threading.Thread(target=self._warm_up, name="nodewise-warm-up", daemon=True).start()

    def stop(self) -> None:
        self.resources.close()

    def _warm_up(self) -> None:
        try:
            warm_up_fits()
            # The collector holds the GIL, and need not walk the libraries' objects ever again.
            gc.collect()
            gc.freeze()
            self.warm = True
            _log.info("ready")
            warm_up_rest(self._wait_until_idle)
            _log.info("all kernels are loaded")
        except Exception:
            _log.exception("warming up failed")

    def _wait_until_idle(self) -> None:
        while self.draining or self.calls.active or time.monotonic() - self.calls.last_started < _IDLE_SECONDS:
            time.sleep(_IDLE_SECONDS)


def service_of(request: Request) -> Service:
    return request.app.state.service
