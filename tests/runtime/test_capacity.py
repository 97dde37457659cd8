import threading

import pytest

from nodewise.errors import Busy, Cancelled, LimitError, Unavailable
from nodewise.runtime.lanes import Lanes, Turn
from nodewise.runtime.memory import Claim, MemoryBudget
from tests.servers import wait_for


def carry_on():
    pass


def cancel():
    raise Cancelled("stop")


def test_large_claims_leave_room_for_small_ones():
    budget = MemoryBudget(2**30)
    with Claim(budget) as first, Claim(budget) as second:
        with pytest.raises(LimitError, match="MiB"):
            first.resize(budget.total)
        first.resize(int(0.89 * budget.total))
        with pytest.raises(Unavailable):
            second.resize(int(0.105 * budget.total))
        second.resize(int(0.05 * budget.total))
    assert budget.claimed == 0


def test_a_process_that_has_grown_leaves_less_for_work(monkeypatch):
    budget, totals = MemoryBudget(2**31), []
    usual = budget.total
    for resident in (300, 700, 800):
        monkeypatch.setattr("nodewise.runtime.memory.resident_memory", lambda size=resident: size * 2**20)
        budget.measure_process()
        totals.append(budget.total)
    assert usual == totals[0] > totals[1] == totals[2] + 100 * 2**20


def test_work_waits_in_order_and_only_behind_its_like():
    lanes, order = Lanes(cpus=2, max_waiting=2), []
    long = Turn(lanes, carry_on)
    long.take(100)

    def wait(number):
        turn = Turn(lanes, carry_on)
        turn.take(100)
        order.append(number)
        turn.end()

    threads = [threading.Thread(target=wait, args=[number]) for number in (1, 2)]
    for count, thread in enumerate(threads, start=1):
        thread.start()
        wait_for(lambda count=count: lanes.waiting == count)
    with pytest.raises(Busy):
        Turn(lanes, carry_on).take(100)
    Turn(lanes, cancel).take(0.001)
    long.end()
    for thread in threads:
        thread.join()
    assert order == [1, 2]


def test_work_that_overruns_loses_its_slot_and_then_waits_behind_longer_work():
    now = [0.0]
    lanes = Lanes(cpus=1, max_waiting=5, clock=lambda: now[0])
    overrunning, quick, longer = (Turn(lanes, carry_on) for _ in range(3))
    overrunning.take(0.001)
    longer.take(0.1)
    with pytest.raises(Cancelled):
        Turn(lanes, cancel).take(0.001)
    now[0] = 0.1
    overrunning.give_way()  # nothing waits, so it keeps its slot
    quick.take(0.001)
    (moving := threading.Thread(target=overrunning.give_way)).start()
    wait_for(lambda: lanes.waiting == 1)
    longer.end()
    moving.join()
    assert list(lanes.lane_for(0.1).holders)
    for turn in (overrunning, quick):
        turn.end()
    assert not lanes.lane_for(0.1).holders | lanes.lane_for(0).holders


def test_longer_work_pauses_for_quick_work_but_at_most_half_the_time(monkeypatch):
    now = [0.0]
    lanes = Lanes(cpus=2, max_waiting=5, clock=lambda: now[0])
    long, quick = Turn(lanes, carry_on), Turn(lanes, carry_on)
    long.take(100)
    quick.take(0.001)
    monkeypatch.setattr(lanes._quick_lane_free, "wait", lambda _: now.__setitem__(0, now[0] + 1))
    for turn in (quick, long, long):
        turn.give_way()
    assert now == [1]
    now[0] = 2
    long.give_way()
    assert now == [3]
    quick.end()
    now[0] = 10
    long.give_way()
    assert now == [10]


def test_giving_up_leaves_the_queue():
    lanes = Lanes(cpus=2, max_waiting=5)
    Turn(lanes, carry_on).take(100)
    with pytest.raises(Cancelled):
        Turn(lanes, cancel).take(100)
    assert lanes.waiting == 0
