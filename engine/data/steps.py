"""Long work as a generator: it yields the share done, often, and returns its result."""

from collections.abc import Callable, Generator
from contextlib import closing
from dataclasses import dataclass
from typing import TypeAlias, TypeVar

Result = TypeVar("Result")
Sign = TypeVar("Sign")
Steps: TypeAlias = Generator[float, None, Result]


@dataclass(frozen=True)
class Progress:
    progress: float


def reporting(steps: Steps[Result]) -> Generator[Progress, None, Result]:
    """The same work, yielding snapshots that a job's progress bar understands."""
    return _relayed(steps, Progress)


def part(steps: Steps[Result], place: int, count: int) -> Steps[Result]:
    """`steps` as one of `count` equal parts of a larger work."""
    yield place / count
    return (yield from _relayed(steps, lambda share: (place + share) / count))


def _relayed(
    steps: Steps[Result], recast: Callable[[float], Sign]
) -> Generator[Sign, None, Result]:
    with closing(steps):
        while True:
            try:
                share = next(steps)
            except StopIteration as end:
                return end.value
            yield recast(share)


def finish(steps: Steps[Result]) -> Result:
    """Run `steps` to the end, for callers that need neither progress nor Cancel."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
