"""Long work as a generator: it yields the share done, often, and returns its result."""

from collections.abc import Generator
from typing import TypeAlias, TypeVar

Result = TypeVar("Result")
Steps: TypeAlias = Generator[float, None, Result]


def finish(steps: Steps[Result]) -> Result:
    """Run `steps` to the end, for callers that need neither progress nor Cancel."""
    while True:
        try:
            next(steps)
        except StopIteration as end:
            return end.value
