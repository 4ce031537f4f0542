import multiprocessing
import os
import subprocess
import sys
import threading
import time
from functools import partial
from pathlib import Path

import numpy as np
import pytest

from engine.errors import InputError
from engine.work import finish, processes, timed
from engine.work.processes import ProcessPool
from engine.work.replicates import replicates, summarised


def draw(random, longest=0.002):
    """Takes a random time, so that replicates finish out of order."""
    value = random.random()
    time.sleep(longest * value)
    yield
    return value, os.getpid()


def values(results):
    return [value for value, _ in results]


def expected(count):
    return [np.random.default_rng([7, index]).random() for index in range(count)]


@pytest.mark.parametrize("threads", [1, 2, 5])
def test_results_are_in_order_whatever_the_number_of_threads(monkeypatch, threads):
    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    summaries = list(replicates(draw, 40, 7, values))
    assert (summaries[0], summaries[-1]) == ([], expected(40))
    assert all(summary == summaries[-1][: len(summary)] for summary in summaries)


@pytest.mark.slow
def test_child_processes_give_the_same_results_and_end_with_the_pool(monkeypatch):
    monkeypatch.setattr(processes, "SECONDS_BEFORE_START", 0)
    before, pids = set(multiprocessing.active_children()), set()
    with ProcessPool(__name__, 2) as pool:
        while len(pids - {os.getpid()}) < 2:
            results = finish(replicates(draw, 40, 7, list, pool))
            pids |= {pid for _, pid in results}
            assert values(results) == expected(40)
    assert set(multiprocessing.active_children()) == before


@pytest.mark.slow
def test_a_script_without_a_main_guard_can_start_a_child(tmp_path):
    (script := tmp_path / "script.py").write_text(
        "from engine.work import finish\nfrom engine.work.service import Service\n"
        "print(finish(Service().call('math:factorial', 5)))"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(processes.__file__).parents[2])}
    assert subprocess.check_output([sys.executable, script], env=environment).split() == [b"120"]


def test_closing_cancels_and_leaves_no_thread(monkeypatch):
    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    before, work = threading.active_count(), replicates(draw, 10**9, 0, len)
    next(count for count in work if count)
    work.close()
    assert threading.active_count() == before


def test_an_error_stops_the_other_tasks(monkeypatch):
    def task(index):
        yield
        if index == 5:
            raise InputError("the sixth")

    monkeypatch.setenv("OMP_NUM_THREADS", "3")
    with pytest.raises(InputError, match="the sixth"):
        finish(summarised((partial(task, index) for index in range(10**9)), len))


def test_timing_leaves_out_pauses_and_does_not_use_the_coarse_thread_clock(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "perf_counter", lambda: now[0])

    def work():
        now[0] += 0.001
        yield
        now[0] += 0.002
        return "done"

    timing = timed(work())
    next(timing)
    now[0] += 5
    assert finish(timing) == ("done", pytest.approx(0.003))
