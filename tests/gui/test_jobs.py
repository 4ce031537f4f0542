import gc
import itertools
import threading
import time
import weakref
from functools import partial
from types import SimpleNamespace

import pytest

from engine.errors import InputError
from gui import jobs
from gui.jobs import Job, Runner


@pytest.fixture
def job(qtbot):
    runner = Runner()
    yield Job(runner, "Counting")
    runner.cancel_all()
    qtbot.waitUntil(lambda: runner.idle)


def test_work_runs_off_the_gui_thread_and_the_last_snapshot_is_shown(job, qtbot):
    seen = []
    job.start(
        lambda: ((count, threading.current_thread()) for count in range(1000)),
        seen.append,
        lambda: seen.append("done"),
    )
    qtbot.waitUntil(lambda: not job.running)
    (count, thread), end = seen[-2:]
    assert (count, end) == (999, "done")
    assert thread is not threading.main_thread()


def test_collect_delivers_everything_but_heartbeats_in_order(job, qtbot):
    seen = []
    job.collect(lambda: (item for count in range(5000) for item in (None, count)), seen.extend)
    qtbot.waitUntil(lambda: not job.running)
    assert seen == list(range(5000))


def test_a_new_start_drops_the_old_run_and_closes_it(job, qtbot):
    seen, began, closed = [], threading.Event(), threading.Event()

    def endless():
        try:
            began.set()
            yield from itertools.repeat("stale")
        finally:
            closed.set()

    job.start(endless, seen.append, lambda: seen.append("stale end"))
    began.wait()
    for count in range(50):
        job.call(lambda count=count: count, seen.append)
    qtbot.waitUntil(lambda: not job.running)
    assert seen == [49]
    assert closed.is_set()


def test_follow_shows_the_call_under_way_and_then_the_newest(job, qtbot):
    seen = []
    for count in range(10):
        job.follow(lambda count=count: count, seen.append)
    qtbot.waitUntil(lambda: not job.running)
    assert seen == [0, 9]


@pytest.mark.parametrize("error", [InputError("bad"), RuntimeError("bug")])
def test_a_failure_is_the_only_ending_and_only_bugs_are_logged(job, qtbot, caplog, error):
    def failing():
        yield 1
        raise error

    seen = []
    job.start(failing, seen.append, lambda: seen.append("done"), seen.append)
    qtbot.waitUntil(lambda: not job.running)
    assert seen == [1, error]
    assert bool(caplog.records) == isinstance(error, RuntimeError)


def test_a_worker_waits_for_a_busy_gui_thread_but_not_for_a_blocked_one(qtbot, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(jobs, "time", SimpleNamespace(monotonic=lambda: now[0], sleep=time.sleep))
    runner, late, resumed = Runner(), threading.Event(), threading.Event()

    def work():
        now[0] = 2 * jobs.BUSY_SECONDS
        late.set()
        yield
        resumed.set()

    Job(runner).start(work, id)
    late.wait()
    assert not resumed.wait(0.05)
    now[0] = jobs.BLOCKED_SECONDS
    assert resumed.wait(60)
    qtbot.waitUntil(lambda: runner.idle)


def test_failed_work_lets_go_of_its_data_without_a_collection(job, qtbot):
    def work(table):
        raise InputError("No.")

    table, told = threading.Event(), []
    held = weakref.ref(table)
    gc.disable()
    try:
        job.call(partial(work, table), id, lambda error: told.append(str(error)))
        del table
        qtbot.waitUntil(lambda: not job.poll())
        assert told == ["No."] and held() is None
    finally:
        gc.enable()
