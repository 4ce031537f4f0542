"""What a worker thread or a command asks of the symbolic engine, without importing SymPy.

Each job is a generator over a `Service`. It yields None as a heartbeat while it waits, so that
closing it cancels at once. `finish(job)` runs one to its end. Bad input raises `InputError`,
and a fault in the model the `ModelError` that has its place.
"""

from collections.abc import Generator
from functools import cache
from typing import TYPE_CHECKING

from engine.symbolic.service import Service, TimeLimitError
from engine.symbolic.spec import ModelSpec

if TYPE_CHECKING:
    from engine.symbolic.numeric.model import NumericModel

BUILD = "engine.symbolic.algebra.build"
STEP_LIMIT = 10.0


def symbolic_service() -> Service:
    """A new child process that is already loading SymPy."""
    return Service([BUILD])


@cache
def shared_service() -> Service:
    """The one child of a command or script."""
    return symbolic_service()


def compile_model(service: Service, spec: ModelSpec) -> Generator[None, None, "NumericModel"]:
    """Validate the model and return its numerical form: `model = yield from compile_model(...)`."""
    task = f"{BUILD}:numeric_model"
    try:
        return (yield from service.call(task, spec, True, time_limit=STEP_LIMIT))
    except TimeLimitError:
        return (yield from service.call(task, spec, False))
