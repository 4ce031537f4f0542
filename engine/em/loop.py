"""The EM loop: any number of runs at once, by plain steps or SQUAREM (Varadhan & Roland 2008)."""

import math
from dataclasses import dataclass
from functools import reduce
from typing import Any

import numpy as np

from engine.arrays import Bools, Floats, Ints
from engine.em.acceleration import STEP_GROWTH
from engine.em.problem import Numbers, Problem
from engine.em.stopping import CONFIRMATIONS, has_settled, remaining, stride
from engine.work import Work

TOLERANCE = 1e-10
_CHANGES = "previous_change", "change"
quietly = np.errstate(all="ignore")


@dataclass(slots=True)
class _Live:
    """The runs that are still going, one a row."""

    index: Ints
    points: Numbers
    # Where the change that is now being measured began.
    anchor: Numbers
    previous_change: Floats
    change: Floats
    confirmations: Ints
    # Of the EM map. While a run is going, the one that every step takes is left out.
    evaluations: Ints
    # The cap on the next leap's length, and the longest leap that succeeded.
    cap: Floats
    longest: Floats

    def select(self, kept: Bools) -> "_Live":
        return _Live(*(getattr(self, name)[kept] for name in self.__slots__))


class Runs:
    """EM from each row of `starts`. `plain` and `accelerated` carry on all the runs still going.

    A run has `converged` when its estimated remaining error is within `tolerance` of the problem's
    scale, or, `on_likelihood`, when no more log-likelihood than that remains to be gained. It then
    stops; a `persistent` one goes on until it stands still. A run that finds no next step is
    `degenerate`, and keeps its last point.
    """

    def __init__(
        self,
        problem: Problem,
        starts: Numbers,
        tolerance: float = TOLERANCE,
        on_likelihood: bool = False,
        persistent: bool = False,
    ) -> None:
        count = len(starts)
        self.problem, self.tolerance, self.on_likelihood = problem, tolerance, on_likelihood
        self.converged, self.degenerate = np.zeros((2, count), bool)
        self.persistent, self.steps = persistent, 0
        self._epsilon = epsilon(starts)
        self._live = self._started(starts)
        self._all = self._started(starts.copy())

    @property
    def going(self) -> Ints:
        """Which runs are still going. `problem` has been narrowed to them."""
        return self._live.index

    @property
    def current(self) -> Numbers:
        """The points of the runs that are still going."""
        return self._live.points

    @property
    def points(self) -> Numbers:
        return self._gathered("points")

    @property
    def evaluations(self) -> Ints:
        """How often each run has evaluated the EM map."""
        counts = self._gathered("evaluations")
        counts[self.going] += self.steps
        return counts

    def remaining_error(self, run: int) -> float:
        previous, change = (float(self._gathered(name)[run]) for name in _CHANGES)
        error = remaining(previous, change)
        return min(error, change) if self.converged[run] and error > self.tolerance else error

    def stop(self, chosen: Bools) -> None:
        """Leave some of the runs that are `going` where they are."""
        if np.count_nonzero(chosen):
            live = self._live
            for name in ("points", "evaluations", *_CHANGES):
                getattr(self._all, name)[live.index[chosen]] = getattr(live, name)[chosen]
            self._all.evaluations[live.index[chosen]] += self.steps
            self._live = live.select(~chosen)
            if len(self.going):
                self.problem = self.problem.select(~chosen)

    def plain(self, steps: int) -> Work[None]:
        """Up to so many steps, pausing after each."""
        self._live.anchor, self._live.change = self.current, np.full(len(self.going), np.nan)
        span = 1
        for step in range(1, steps + 1):
            live = self._live
            if not len(live.index):
                return
            following = self.problem.update(live.points)
            if not _is_finite(following):
                (following,), live = self._finite(following), self._live
                if not len(following):
                    return
            live.points = following
            self.steps += 1
            yield
            if step % span == 0:
                self._judge_stride()
                live = self._live
                live.anchor = live.points
                if stride(step) > span:
                    span, live.change = stride(step), live.change + live.previous_change

    def accelerated(self, cycles: int) -> Work[None]:
        """Up to so many cycles: two steps, a leap along them, and a step to land.

        The safeguard falls back on the two steps if the landing is invalid or less likely than
        the cycle's start.
        """
        for _ in range(cycles):
            if not len(self.going):
                return
            (once,) = self._finite(self.problem.update(self.current))
            if not len(once):
                return
            yield
            twice, once = self._finite(self.problem.update(once), once)
            if not len(twice):
                return
            yield
            first, second = self._leap(once, twice)
            yield
            self._judge_cycle(first, second)

    @quietly
    def _leap(self, once: Numbers, twice: Numbers) -> tuple[Floats, Floats]:
        """End a cycle, and give two changes whose ratio is the slowest rate seen so far."""
        problem, live = self.problem, self._live
        start, scale = live.points, problem.scale(twice)
        # Differences lose nothing in floats, even where the points have more digits.
        step, next_step = (once - start).astype(float), (twice - once).astype(float)
        bend = next_step - step
        ratio = np.sqrt(_squared(step / scale) / _squared(bend / scale))
        length = np.where(ratio < np.inf, ratio, 1).clip(1, live.cap)
        offset = length[:, None] * (2 * step + length[:, None] * bend)
        leap = start + offset.astype(start.dtype)
        # A leap onto the boundary could never leave it, so there must be room beyond the landing.
        tried = (length > 1) & problem.is_valid(leap + (leap - twice) / 1024)
        best, kept = twice, tried
        if tried.any():
            before = problem.log_likelihood(start)
            landed = problem.update(np.where(tried[:, None], leap, once))
            gain = (problem.log_likelihood(landed) - before).astype(float)
            kept = tried & (gain >= -2 * self._epsilon * abs(before.astype(float)))
            best = np.where(kept[:, None], landed, twice)
        # The cap widens after a success at full length. It narrows after a failure there, or one
        # that left the valid range.
        full, failed = length == live.cap, ~kept & (length > 1)
        cap = np.where(full, live.cap * STEP_GROWTH, live.cap)
        live.cap = np.where(failed & (full | ~tried), np.maximum(length / STEP_GROWTH, 1), cap)
        live.longest = np.where(kept, np.maximum(live.longest, length), live.longest)
        live.points, live.evaluations = best, live.evaluations + 1 + tried
        self.steps += 1

        first, second = _largest(step / scale), _largest(next_step / scale)
        if self.on_likelihood:
            # Near a maximum a step gains as the square of its size, which saves a pass.
            shrinkage = np.where(first > 0, second / first, 0) ** 2
            first = abs(problem.log_likelihood(once) - problem.log_likelihood(start))
            second = first * shrinkage
        # Just after a leap, steps shrink faster than they will later. But a leap's length
        # estimates 1 / (1 - rate), the number of steps' worth still to come.
        return np.minimum(first, second * (1 + 1 / live.longest)), second

    @quietly
    def _judge_stride(self) -> None:
        live = self._live
        size, unit = self._measured(live.points)
        if self.on_likelihood:
            change = abs(size - self.problem.log_likelihood(live.anchor))
        else:
            change = _largest((live.points - live.anchor).astype(float, copy=False) / unit)
        self._judge(live.change, change, size)

    @quietly
    def _judge_cycle(self, previous_change: Floats, change: Floats) -> None:
        self._judge(previous_change, change, self._measured(self.current)[0])

    def _measured(self, points: Numbers) -> tuple[Any, Any]:
        """The size of what the stopping rule watches, and its unit."""
        if self.on_likelihood:
            return self.problem.log_likelihood(points), 1.0
        unit = self.problem.scale(points)
        return _largest(points.astype(float, copy=False) / unit), unit

    def _judge(self, previous_change: Floats, change: Floats, size: Any) -> None:
        live = self._live
        live.previous_change, live.change = previous_change, change
        changes: tuple[Any, Any] = previous_change, change
        if len(change) == 1:  # On plain numbers the rule is several times quicker.
            changes, size = (previous_change.item(), change.item()), np.ravel(size)[0]
        rounding = 2 * self._epsilon * abs(size)  # Storing the point could cause such a change.
        settled = has_settled(*changes, self.tolerance, rounding)
        if not np.count_nonzero(settled):
            live.confirmations.fill(0)
            if self.persistent:
                self.converged[live.index] = False
            return
        live.confirmations = (live.confirmations + 1) * settled
        still = change == 0
        self.converged[live.index] = done = (live.confirmations >= CONFIRMATIONS) | still
        self.stop(still if self.persistent else done)

    def _finite(self, points: Numbers, *others: Numbers) -> tuple[Numbers, ...]:
        """These arrays without the runs whose `points` are not finite, which end here."""
        if _is_finite(points):
            return points, *others
        sound = np.isfinite(points.astype(float)).all(-1)
        self.degenerate[self.going[~sound]] = True
        self.stop(~sound)
        return tuple(rows[sound] for rows in (points, *others))

    def _gathered(self, name: str) -> Any:
        everything = getattr(self._all, name).copy()
        everything[self.going] = getattr(self._live, name)
        return everything

    @staticmethod
    def _started(starts: Numbers) -> _Live:
        count = len(starts)
        changes = np.full(count, np.nan), np.full(count, np.nan)
        counters = np.zeros(count, np.int64), np.zeros(count, np.int64)
        leaps = np.ones(count), np.ones(count)
        return _Live(np.arange(count), starts, starts, *changes, *counters, *leaps)


def epsilon(points: Numbers) -> float:
    """The relative spacing of this kind of number; Fractions have none."""
    if points.dtype != object:
        return float(np.finfo(points.dtype).eps)
    spacings = (value.context.eps for value in points.flat if hasattr(value, "context"))
    return float(next(spacings, 0))


def _is_finite(points: Numbers) -> bool:
    # For a few numbers Python is several times quicker than a call of NumPy.
    if points.size <= 16 or points.dtype == object:
        return all(map(math.isfinite, points.ravel().tolist()))
    return bool(np.isfinite(points).all())


def _largest(rows: Floats) -> Floats:
    # NumPy reduces along a short last axis slowly.
    if rows.shape[-1] == 1:
        return abs(rows[:, 0])
    if len(rows) > 16 * rows.shape[-1]:
        return reduce(np.maximum, abs(rows).T)
    return np.maximum.reduce(abs(rows), -1)


def _squared(rows: Floats) -> Floats:
    return np.einsum("ij,ij->i", rows, rows)
