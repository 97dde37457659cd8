"""A progress bar on standard error, which appears only once the work has taken a while."""

import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

_QUIET_SECONDS = 1.0


@contextmanager
def progress_bar(label: str) -> Iterator[Callable[[float], None]]:
    done, ended = [0.0], threading.Event()

    def report(share: float) -> None:
        done[0] = max(done[0], share)

    def draw() -> None:
        if not sys.stderr.isatty() or ended.wait(_QUIET_SECONDS):
            return
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True, auto_refresh=False) as bar:
            task = bar.add_task(label, total=1.0)
            while not ended.wait(0.1):
                bar.update(task, completed=done[0], refresh=True)

    drawer = threading.Thread(target=draw, daemon=True)
    drawer.start()
    try:
        yield report
    finally:
        ended.set()
        drawer.join()
