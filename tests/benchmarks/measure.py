"""What every benchmark shares. A module named bench_*.py offers `figures() -> Iterator[Figure]`."""

import time
from dataclasses import dataclass


@dataclass(frozen=True)
class Figure:
    """One measurement, beside its peer's from the same run where there is one."""

    name: str
    value: float
    unit: str = "s"
    peer: str = ""
    peer_value: float | None = None
    target: str = ""


def best_time(work, repeats=3):
    """The shortest wall time of `work()`, after one run that warms it."""
    work()
    times = []
    for _ in range(repeats):
        began = time.perf_counter()
        work()
        times.append(time.perf_counter() - began)
    return min(times)


def timed(work, *arguments):
    """The wall time of one call, and its result."""
    began = time.perf_counter()
    result = work(*arguments)
    return time.perf_counter() - began, result
