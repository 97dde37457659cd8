"""What all of a process's analyses share."""

from collections.abc import Callable
from functools import cached_property

from nodewise.limits import Limits
from nodewise.runtime.context import Context
from nodewise.runtime.lanes import Lanes
from nodewise.runtime.memory import MemoryBudget
from nodewise.runtime.pool import Pool, available_cpus
from nodewise.runtime.processes import Helpers
from nodewise.settings import Settings


class Resources:
    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.limits = Limits(**{name: getattr(settings, name) for name in Limits.model_fields})
        """They hold none of the settings' secrets, since an analysis may hand its limits to other processes."""
        self.memory = MemoryBudget(settings.memory_bytes)
        self._helpers = Helpers(self.memory)
        self._cluster = None
        if settings.dask_scheduler:
            from nodewise.runtime.cluster import DaskCluster

            self._cluster = DaskCluster(settings.dask_scheduler)

    @cached_property
    def lanes(self) -> Lanes:
        return Lanes(self.settings.workers or available_cpus(), self.settings.max_waiting)

    def context(self, **hooks: Callable[..., None]) -> Context:
        """`hooks` are the pool's `check` and `report`."""
        pool = Pool(workers=self.settings.workers, cluster=self._cluster, helpers=self._helpers, **hooks)
        return Context(pool, self.limits)

    def close(self) -> None:
        if self._cluster is not None:
            self._cluster.close()
