"""Timing, and printing what was measured as Markdown."""

import os
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import threadpoolctl

REFERENCE_DATA = Path(os.environ.get("REFERENCE_DATA", Path(__file__).parents[2] / "shared" / "data"))
"""Published data sets, which are kept outside the project."""


def timed(work: Callable[[], Any], budget: float = 1.5) -> tuple[float, Any]:
    """The median seconds of as many runs as fit in `budget`, and a result. The first of several is a warm-up."""
    time.sleep(0.2)  # BLAS and OpenMP threads of the previous contestant spin for a while
    times: list[float] = []
    while not times or (sum(times) < budget and len(times) < 200):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return statistics.median(times[1:] or times), result


def timed_at_best(work: Callable[[], Any], budget: float = 1.0) -> tuple[float, Any]:
    """As `timed`, and short work also on one thread: pyhuge's OpenMP and numpy's BLAS then stop fighting."""
    seconds, result = timed(work, budget)
    if seconds < 1:
        with threadpoolctl.threadpool_limits(1):
            seconds = min(seconds, timed(work, budget)[0])
    return seconds, result


def duration(seconds: float) -> str:
    return f"{seconds * 1e3:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def heading(*columns: str) -> None:
    print(f"\n| {' | '.join(columns)} |\n|{'---|' * len(columns)}", flush=True)


def row(*cells: object) -> None:
    print(f"| {' | '.join(map(str, cells))} |", flush=True)


def hardware() -> str:
    cpuinfo = Path("/proc/cpuinfo")
    lines: Iterable[str] = cpuinfo.read_text().splitlines() if cpuinfo.exists() else ()
    model = next((line.partition(": ")[2] for line in lines if line.startswith("model name")), platform.machine())
    kernels: Sequence[str] = sorted(
        {pool["architecture"] for pool in threadpoolctl.threadpool_info() if "architecture" in pool}
    )
    return f"{os.cpu_count()} cores of {model}, Python {platform.python_version()}, BLAS kernels: {', '.join(kernels)}"
