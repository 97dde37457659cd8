"""Keeps BLAS's own threads out of an analysis.

They would compete with the pool's, they spin for a while after each call, and
their number changes how sums are rounded.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

_LOCK = threading.Lock()
_HELD: list[Any] = []


@cache
def _libraries() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """The thread count belongs to the process, so overlapping analyses share the first one's limit."""
    with _LOCK:
        _HELD.append(_HELD[0] if _HELD else _libraries().limit(limits=1))
    try:
        yield
    finally:
        with _LOCK:
            limit = _HELD.pop()
            if not _HELD:
                limit.restore_original_limits()
