"""Long work as a generator. It yields often, so that closing it cancels it at once."""

from collections.abc import Callable, Generator, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Any, TypeAlias, TypeVar, overload

T = TypeVar("T")
Sign = TypeVar("Sign")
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


def reporting(work: Work[T], snapshot: Callable[[], Sign]) -> Generator[Sign, None, T]:
    """`work`, yielding a snapshot at each of its pauses."""
    return _relayed(work, lambda _: snapshot())


def with_progress(steps: Steps[T]) -> Generator[Progress, None, T]:
    """`steps`, yielding snapshots that a job's progress bar understands."""
    return _relayed(steps, Progress)


def part(steps: Steps[T], place: int, count: int) -> Steps[T]:
    """`steps` as one of `count` equal parts of a larger work."""
    yield place / count
    return (yield from _relayed(steps, lambda share: (place + share) / count))


def _relayed(
    work: Generator[Any, None, T], recast: Callable[[Any], Sign]
) -> Generator[Sign, None, T]:
    with closing(work):
        while True:
            try:
                sign = next(work)
            except StopIteration as end:
                return end.value
            yield recast(sign)
