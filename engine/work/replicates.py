"""The driver for seeded replicates: resamples, simulated data sets and trials.

Each replicate has its own random stream, and results are delivered in order. So they depend neither
on the number of threads or processes, nor on how many more replicates follow.
"""

import threading
import time
from collections.abc import Callable, Generator, Iterable, Sequence
from contextlib import closing
from functools import partial
from typing import TypeVar

import numpy as np

from engine.work import T, Work
from engine.work.processes import Child, ProcessPool
from engine.work.threads import thread_count, together

Summary = TypeVar("Summary")
SECONDS_BETWEEN_SUMMARIES = 0.1
SECONDS_BETWEEN_POLLS = 0.02


def random_stream(seed: int | Sequence[int], *key: int) -> np.random.Generator:
    """The random numbers of the replicate that `key` names."""
    return np.random.default_rng([*np.atleast_1d(seed).tolist(), *key])


def replicates(
    task: Callable[[np.random.Generator], Work[T]],
    count: int,
    seed: int | Sequence[int],
    summarise: Callable[[list[T]], Summary],
    pool: ProcessPool | None = None,
) -> Generator[Summary, None, Summary]:
    """Run `task(random_stream(seed, index))` for each index below `count`.

    Yields `summarise` of the results so far, starting with none, and returns that of them all.
    """
    tasks = (partial(task, random_stream(seed, index)) for index in range(count))
    return summarised(tasks, summarise, pool)


def summarised(
    tasks: Iterable[Callable[[], Work[T]]],
    summarise: Callable[[list[T]], Summary],
    pool: ProcessPool | None = None,
) -> Generator[Summary, None, Summary]:
    """Like `replicates`, for tasks that differ from one another.

    They run in threads, which suits compiled code, or else in the `pool`, for which they must be
    picklable. A task's error is raised here. Closing the generator cancels the tasks.
    """
    results: list[T] = []
    summary, known, due = summarise([]), 0, 0.0
    yield summary
    with closing(_run_in_order(tasks, pool, results)) as work:
        for _ in work:
            if len(results) > known and time.monotonic() > due:
                summary = summarise(results[: (known := len(results))])
                due = time.monotonic() + SECONDS_BETWEEN_SUMMARIES
            yield summary
    if len(results) > known:
        summary = summarise(results)
    yield summary
    return summary


def _run_in_order(
    tasks: Iterable[Callable[[], Work[T]]], pool: ProcessPool | None, results: list[T]
) -> Work[object]:
    """Appends each result to `results` once those before it are there."""
    queue, lock, exhausted = enumerate(tasks), threading.Lock(), threading.Event()
    early: dict[int, T] = {}

    def worker(child: Child | None, waits: bool) -> Work[None]:
        while child and waits and not (exhausted.is_set() or child.is_ready()):
            exhausted.wait(SECONDS_BETWEEN_POLLS)
            yield
        try:
            while not exhausted.is_set():
                with lock:
                    index, task = next(queue, (0, None))
                if task is None:
                    return
                result = yield from (child.run(task) if child and child.is_ready() else task())
                with lock:
                    early[index] = result
                    while len(results) in early:
                        results.append(early.pop(len(results)))
                yield
        finally:
            exhausted.set()

    # Until the children are ready, the first worker runs tasks in this process.
    children = pool.children if pool else [None] * thread_count()
    return together([worker(child, waits=place > 0) for place, child in enumerate(children)])
