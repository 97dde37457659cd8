"""Turns on the CPUs. Work waits only behind work of about its own length.

No forecast is always right, so work that overruns its lane loses its slot to whatever waits there. It learns of
that at its next check, and then waits for a slot in the next lane.
"""

import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from nodewise.errors import Busy
from nodewise.runtime import timing

_KEPT_FOR_QUICK = 0.1


@dataclass(eq=False)
class Ticket:
    """A place in a lane's queue, and then one of its slots."""

    lane: "Lane"
    called: threading.Event = field(default_factory=threading.Event)
    overran: bool = False


@dataclass(eq=False)
class Lane:
    longest: float
    """The longest work that it takes, in forecast seconds on one core."""
    slots: int
    holders: dict[Ticket, float] = field(default_factory=dict)
    """When each got its slot, the earliest first."""
    waiting: deque[Ticket] = field(default_factory=deque)

    def call_next(self, now: float) -> None:
        """Give the free slots, and those of work that has overrun, to the first that wait."""
        while self.waiting:
            if len(self.holders) == self.slots:
                earliest, since = next(iter(self.holders.items()))
                if now - since <= timing.OVERRUN * self.longest:
                    return
                earliest.overran = True
                del self.holders[earliest]
            ticket = self.waiting.popleft()
            self.holders[ticket] = now
            ticket.called.set()


class Lanes:
    def __init__(self, cpus: int, max_waiting: int, clock: Callable[[], float] = time.monotonic) -> None:
        # Quick work is mostly Python, which more threads only slow. Longer work spreads over all CPUs itself.
        slots = (1, cpus, max(1, cpus // 2), 1 + cpus // 8)
        self._lanes = tuple(map(Lane, timing.LANES, slots))
        self.slots = sum(slots)
        self._max_waiting, self._clock = max_waiting, clock
        self._lock = threading.Lock()
        self._quick_lane_free = threading.Event()
        self._quick_lane_free.set()
        self._next_pause = 0.0

    @property
    def waiting(self) -> int:
        return sum(len(lane.waiting) for lane in self._lanes)

    def lane_for(self, seconds: float) -> Lane:
        return next((lane for lane in self._lanes if seconds <= lane.longest), self._lanes[-1])

    def after(self, lane: Lane) -> Lane:
        return self._lanes[self._lanes.index(lane) + 1]

    def enter(self, lane: Lane, check: Callable[[], None]) -> Ticket:
        """Wait for a slot, first come first served, until `check` raises."""
        ticket, kept = Ticket(lane), 0 if lane is self._lanes[0] else int(self._max_waiting * _KEPT_FOR_QUICK)
        with self._lock:
            lane.waiting.append(ticket)
            lane.call_next(self._clock())
            if not ticket.called.is_set() and self.waiting > self._max_waiting - kept:
                lane.waiting.remove(ticket)
                raise queue_full()
            if lane is self._lanes[0]:
                self._quick_lane_free.clear()
        try:
            while not ticket.called.wait(min(timing.LANE_CHECK, timing.OVERRUN * lane.longest)):
                check()
                with self._lock:
                    lane.call_next(self._clock())
        except BaseException:
            self.leave(ticket)
            raise
        return ticket

    def leave(self, ticket: Ticket) -> None:
        with self._lock:
            if not ticket.called.is_set():
                ticket.lane.waiting.remove(ticket)
            ticket.lane.holders.pop(ticket, None)
            ticket.lane.call_next(self._clock())
            if not self._lanes[0].holders:
                self._quick_lane_free.set()

    def let_quick_work_pass(self) -> None:
        """Pause longer work while quick work runs, since each would keep the other waiting for the GIL.

        A pause is short, and is followed by as long without one, so longer work keeps at least half its speed.
        """
        if not self._quick_lane_free.is_set() and (start := self._clock()) >= self._next_pause:
            self._quick_lane_free.wait(timing.LANES[0])
            self._next_pause = 2 * self._clock() - start


def queue_full() -> Busy:
    return Busy("Too many requests are waiting. Try again shortly.")


class Turn:
    """One request's slot, which moves to another lane as more is known about its length."""

    def __init__(self, lanes: Lanes, check: Callable[[], None]) -> None:
        self._lanes, self._check = lanes, check
        self._ticket: Ticket | None = None
        self._lock = threading.RLock()

    def take(self, seconds: float) -> None:
        lane = self._lanes.lane_for(seconds)
        with self._lock:
            if self._ticket is None or lane.longest > self._ticket.lane.longest:
                self._move(lane)

    def give_way(self) -> None:
        """Wait for a slot in the next lane if this one was lost. All of the request's threads wait here meanwhile."""
        with self._lock:
            if self._ticket is not None and self._ticket.overran:
                self._move(self._lanes.after(self._ticket.lane))
            quick = self._ticket is None or self._ticket.lane is self._lanes.lane_for(0)
        if not quick:
            self._lanes.let_quick_work_pass()

    def end(self) -> None:
        with self._lock:
            if self._ticket is not None:
                self._lanes.leave(self._ticket)
                self._ticket = None

    def _move(self, lane: Lane) -> None:
        self.end()
        self._ticket = self._lanes.enter(lane, self._check)
