import os
import subprocess
import sys
import time

import pytest

from nodewise.errors import Cancelled
from nodewise.runtime import timing
from nodewise.runtime.memory import MIB, MemoryBudget
from nodewise.runtime.pool import Pool
from nodewise.runtime.processes import HELPER_MEMORY, Helpers


def whose(_, item):
    time.sleep(0.002)
    return item, os.getpid()


def dies_elsewhere(home, item):
    if os.getpid() != home:
        os._exit(1)
    return item


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


@pytest.fixture
def helpers():
    return Helpers(MemoryBudget(8000 * MIB))


def test_helpers_share_the_work_hold_memory_and_give_it_back(helpers, monkeypatch):
    def shared():
        items, workers = zip(*Pool(3, helpers=helpers).in_processes(whose, None, range(50)), strict=True)
        assert items == tuple(range(50))
        return len(set(workers)) > 1

    until(shared)
    assert helpers.memory.claimed == 2 * HELPER_MEMORY
    monkeypatch.setattr(timing, "HELPER_IDLE", 0.0)
    until(lambda: helpers.memory.claimed == 0 or not list(helpers.map(whose, None, range(9), helpers.count + 1, bool)))


def test_the_work_of_a_helper_that_dies_is_done_here(helpers):
    assert list(Pool(2, helpers=helpers).in_processes(dies_elsewhere, os.getpid(), range(40))) == list(range(40))


@pytest.mark.parametrize(("limit", "taken"), [(1000, False), (8000, True)])
def test_no_helper_starts_without_room(limit, taken):
    helpers = Helpers(MemoryBudget(limit * MIB))
    helpers.memory.claimed = int(0.99 * helpers.memory.total) if taken else 0
    assert {pid for _, pid in Pool(4, helpers=helpers).in_processes(whose, None, range(5))} == {os.getpid()}
    assert helpers.count == 0


def test_a_cancellation_is_heard(helpers):
    def check():
        if done:
            raise Cancelled("Stopped.")

    done = []
    with pytest.raises(Cancelled):
        done.extend(Pool(2, check, helpers=helpers).in_processes(whose, None, range(1000)))
    assert len(done) == 1


def test_an_unguarded_script_runs_once_and_gets_the_numbers_of_one_worker(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "import numpy as np, nodewise\n"
        "open(__file__ + '.log', 'a').write('run')\n"
        "X = np.random.default_rng(0).normal(size=(100, 5)).cumsum(axis=1)\n"
        "two, again, one = (nodewise.stability(X, replicates=400, case_drops=0, prepare='none',"
        " n_jobs=n_jobs) for n_jobs in (2, 2, 1))\n"
        "assert two == again == one\n"
    )
    subprocess.run([sys.executable, script], check=True)
    assert (tmp_path / "script.py.log").read_text() == "run"
