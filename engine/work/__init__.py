"""Long work as a generator. It yields often, so that closing it cancels it at once."""

import time
from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, overload

T = TypeVar("T")
Snapshot = TypeVar("Snapshot")
Work: TypeAlias = Generator[None, None, T]
"""Pauses at least every 0.1 s, and returns its result."""
Steps: TypeAlias = Generator[float, None, T]
"""Like `Work`, but yields the share done."""


@dataclass(frozen=True)
class Progress:
    progress: float


@overload
def finish(work: Generator[Any, None, None]) -> Any: ...
@overload
def finish(work: Generator[Any, None, T]) -> T: ...
@overload
def finish(work: Iterator[T | None]) -> T: ...
def finish(work: Iterator[Any]) -> Any:
    """Run work to its end, and give what it returned, or else its last snapshot."""
    last = None
    try:
        while True:
            if (snapshot := next(work)) is not None:
                last = snapshot
    except StopIteration as end:
        return last if end.value is None else end.value


def reporting(work: Work[T], snapshot: Callable[[], Snapshot]) -> Generator[Snapshot, None, T]:
    """`work`, yielding a snapshot at each of its pauses."""
    return _relayed(work, lambda _: snapshot())


def silently(work: Generator[Any, None, T]) -> Work[T]:
    """`work` without its snapshots."""
    return _relayed(work, lambda _: None)


def timed(work: Work[T]) -> Work[tuple[T, float]]:
    """The result, and the seconds spent on it, pauses left out.

    It reads the wall clock, because on Windows a thread's processor time moves in steps of 16 ms.
    """
    seconds = 0.0
    with closing(work):
        while True:
            began = time.perf_counter()
            try:
                next(work)
            except StopIteration as end:
                return end.value, seconds + time.perf_counter() - began
            seconds += time.perf_counter() - began
            yield


def with_progress(steps: Steps[T]) -> Generator[Progress, None, T]:
    """`steps`, yielding snapshots that a job's progress bar understands."""
    return _relayed(steps, Progress)


def part(steps: Steps[T], place: int, count: int) -> Steps[T]:
    """`steps` as one of `count` equal parts of a larger work."""
    yield place / count
    return (yield from _relayed(steps, lambda share: (place + share) / count))


def _relayed(
    work: Generator[Any, None, T], recast: Callable[[Any], Snapshot]
) -> Generator[Snapshot, None, T]:
    with closing(work):
        while True:
            try:
                value = next(work)
            except StopIteration as end:
                return end.value
            yield recast(value)
