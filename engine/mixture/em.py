"""EM from given parameters, in the user's units. `data` comes from `dataset.prepare`."""

import math
from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.mixture.compiled import kernel
from engine.mixture.dataset import Dataset
from engine.mixture.records import MAX_ITERATIONS, NO_LOCKS, TOLERANCE, Locks, Mixture, Step
from engine.mixture.runs import NOT_POSITIVE_DEFINITE, Run, expectation
from engine.mixture.structures import structure_code
from engine.work import finish, reporting
from engine.work.threads import Team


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
    run = Run(data, data.pack(start), structure_code(structure), locks, accelerate)
    return snapshot(finish(run.pursue(tolerance, max_iterations)))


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
    run = Run(data, data.pack(start), structure_code(structure), locks, accelerate)
    shown = 0
    for limit in range(max_iterations + 1):
        for pause, _ in enumerate(reporting(run.pursue(tolerance, limit), lambda: None)):
            if pause:
                yield None
        if run.moves > shown or not run.valid:
            shown = run.moves
            yield snapshot(run)
        if run.converged:
            return


def snapshot(run: Run) -> Step:
    if not run.valid:
        raise InputError(NOT_POSITIVE_DEFINITE)
    return Step(
        run.steps,
        run.data.unpack(run.packed),
        run.likelihood + run.data.shift,
        run.counts.copy(),
        run.data.unpack(run.following),
        run.converged,
        tuple(run.floored.nonzero()[0].tolist()),
    )


def log_likelihood(data: Dataset, mixture: Mixture) -> float:
    return _expect(data, data.pack(mixture), kernel.NO_MOMENTS)[0] + data.shift


class LowerBound:
    """EM's lower bound built at `mixture`: one pass over the rows, then cheap to evaluate.

    Called with other parameters it gives Q(other | mixture) plus the E-step's entropy. That is
    never above the log-likelihood at `other`, and equals it at `mixture`.
    """

    def __init__(self, data: Dataset, mixture: Mixture) -> None:
        self._data, self._packed = data, data.pack(mixture)
        likelihood, self._moments = _expect(data, self._packed, kernel.ALL_MOMENTS)
        self.entropy = likelihood + data.shift - self.q(mixture)

    def __call__(self, other: Mixture) -> float:
        return self.q(other) + self.entropy

    def q(self, other: Mixture) -> float:
        """The expected complete-data log-likelihood."""
        d, packed, moments = self._data.d, self._data.pack(other), self._moments
        counts, sums = moments[:, d, d], moments[:, d, :d]
        moved = packed[:, d, :d] - self._packed[:, d, :d]
        cross = moved[:, :, None] * (counts[:, None] * moved / 2 - sums)[:, None, :]
        scatter = moments[:, :d, :d] + cross + cross.transpose(0, 2, 1)
        covariances = packed[:, :d, :d]
        misfit = np.trace(np.linalg.solve(covariances, scatter), axis1=1, axis2=2)
        spreading = np.linalg.slogdet(covariances)[1] + 2 * np.log(self._data.units).sum()
        each = (
            np.log(np.maximum(packed[:, d, d], 1e-300)) - (spreading + d * math.log(math.tau)) / 2
        )
        return float(counts @ each - misfit.sum() / 2)


def _expect(data: Dataset, packed: Floats, wanted: int) -> tuple[float, Floats]:
    moments = np.empty_like(packed)
    with Team() as team:
        likelihood = finish(expectation(data, packed, wanted, moments, team))
    if math.isnan(likelihood):
        raise InputError(NOT_POSITIVE_DEFINITE)
    return likelihood, moments
