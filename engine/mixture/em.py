"""EM from given parameters, in the table's units. `data` comes from `dataset.prepare`.

The family is that of the mixture given, and `structure` is one of its variants.
"""

from collections.abc import Iterator
from copy import copy

import numpy as np

from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.interface import Kernel, Options, Run
from engine.families.mixture import NO_LOCKS, Locks, Mixture
from engine.families.registry import family_named, family_of
from engine.mixture.records import MAX_ITERATIONS, TOLERANCE, Step
from engine.work import finish, reporting


def kernel_for(data: Dataset, like: Mixture | None = None) -> Kernel:
    """The kernel for mixtures of this kind, Gaussian by default. It is made once."""
    if like is None:
        return family_named("gaussian").kernel(data)
    fixed = [(name, array.tobytes()) for name, array in like.shared.items()]
    shapes = [(name, array.shape[1:]) for name, array in like.arrays.items()]
    key = (like.family, like.noise > 0, *fixed, *shapes)
    if (kernel := data.kernels.get(key)) is None:
        twin = copy(data)  # On `data` itself, the two would keep each other in memory.
        del vars(twin)["kernels"]
        kernel = family_of(like).kernel(twin, Options(noise=like.noise > 0, like=like))
        data.kernels.clear()
        data.kernels[key] = kernel
    return kernel


def step(data: Dataset, mixture: Mixture, structure: str = "VVV", locks: Locks = NO_LOCKS) -> Step:
    """One pass: the log-likelihood and expected counts at `mixture`, and the `following` one."""
    return converge(data, mixture, structure, locks, accelerate=False, max_iterations=0)


def converge(
    data: Dataset,
    start: Mixture,
    structure: str = "VVV",
    locks: Locks = NO_LOCKS,
    *,
    accelerate: bool = True,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Step:
    """The last step of a run, components in the start's order.

    The loop is compiled and runs without the GIL. Callers that fill the processors with threads
    of their own should call it inside `with threads.alone():`.
    """
    run = running(data, start, structure, locks, accelerate)
    return snapshot(finish(run.pursue(tolerance, max_iterations)), start)


def steps(
    data: Dataset,
    start: Mixture,
    structure: str = "VVV",
    locks: Locks = NO_LOCKS,
    *,
    accelerate: bool = False,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Iterator[Step | None]:
    """A live run: the start as iteration 0, then each step until convergence or the limit.

    None is a pause within a step, and comes only where one pass takes many milliseconds.
    Accelerated, `iteration` counts passes over the rows, and so skips those spent on leaps.
    """
    run = running(data, start, structure, locks, accelerate)
    shown = None
    for limit in range(max_iterations + 1):
        for pause, _ in enumerate(reporting(run.pursue(tolerance, limit), lambda: None)):
            if pause:
                yield None
        if run.steps < limit:  # A step has failed.
            return
        if shown is None or run.converged or not (accelerate and np.array_equal(run.point, shown)):
            shown = run.point.copy()
            yield snapshot(run, start)
        if run.converged:
            return


def running(
    data: Dataset,
    start: Mixture,
    structure: str = "VVV",
    locks: Locks = NO_LOCKS,
    accelerate: bool = True,
) -> Run:
    """A run that has made no step yet."""
    kernel = kernel_for(data, start)
    variant = kernel.family.variant(structure, data.sketch)
    return kernel.run(kernel.pack(start), variant, locks, accelerate)


def snapshot(run: Run, start: Mixture | None = None) -> Step:
    """Where a run stands. Components that were joined in its `start` stay joined."""
    kernel = run.kernel
    if not run.valid:
        if start:
            kernel.family.check(start)
        raise InputError("EM cannot start from this mixture: it gives some row no density.")
    mixture, following = kernel.unpack(run.point), kernel.unpack(run.following)
    if start and start.groups:
        mixture, following = mixture.joined(start.group_of), following.joined(start.group_of)
    return Step(
        run.steps,
        mixture,
        run.likelihood + kernel.shift,
        run.counts.copy(),
        following,
        run.converged,
        tuple(run.floored.nonzero()[0].tolist()),
    )


def log_likelihood(data: Dataset, mixture: Mixture) -> float:
    kernel = kernel_for(data, mixture)
    return kernel.log_likelihood(kernel.pack(mixture))


class LowerBound:
    """EM's lower bound built at `mixture`.

    Called with other parameters it gives Q(other | mixture) plus the E-step's entropy. That is
    never above the log-likelihood at `other`, and equals it at `mixture`.
    """

    def __init__(self, data: Dataset, mixture: Mixture) -> None:
        self._kernel = kernel_for(data, mixture)
        likelihood, self._q = self._kernel.expectation(self._kernel.pack(mixture))
        self.entropy = likelihood - self.q(mixture)

    def __call__(self, other: Mixture) -> float:
        return self.q(other) + self.entropy

    def q(self, other: Mixture) -> float:
        """The expected complete-data log-likelihood."""
        return self._q(self._kernel.pack(other))
