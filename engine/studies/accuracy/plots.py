"""What each plot shows of a study's results, for the parameter that the plan names.

A plot whose part of the results is still missing has its axes, and the message `waiting`.
"""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from engine.arrays import Floats, Ints
from engine.intervals import normal_quantile
from engine.plots.charts import Axis, Drawn, band, chart, curve, dots
from engine.plots.scales import LOG, WHOLE, extent
from engine.plots.sketch import Sketch
from engine.studies.accuracy.error_sources import NEGLIGIBLE
from engine.studies.accuracy.records import KINDS, Results
from engine.studies.accuracy.sentences import confidence

MOST_DOTS = 130
MOST_EXACT_DOTS = 400
MOST_VERTICES = 2400
_SHORT_NAMES = ("a weight", "a mean, in SDs", "an SD, relative", "a probability")
MIXTURE_NAMES = dict(zip(KINDS, _SHORT_NAMES, strict=True))


@dataclass(frozen=True)
class Plots:
    """`colours` are those of sampling, rounding and iteration error."""

    results: Results
    waiting: str
    colours: tuple[str, ...]

    def estimate(self) -> Sketch:
        plan, rounded, outlook = self.results.plan, self.results.rounded, self.results.outlook
        label, index = f"Estimate of {self._name}", plan.parameter
        if not (rounded and outlook):
            return self._against_n(Axis(label), message=self.waiting)
        truth, estimates = outlook.truth[index], rounded.estimates[:, index]
        along, few = np.geomspace(plan.first, plan.last, 150), len(rounded.n) <= MOST_DOTS
        shapes: list[Drawn] = [curve([plan.first, plan.last], truth, "ink", "Truth", 1.0)]
        for ends, name in ((rounded.low, "Envelope"), (rounded.high, "")):
            envelope = rounded.centre[index] + ends[index] / along
            shapes.append(curve(along, envelope, "muted", name, 1.0, True))
        colour = self.colours[1]
        shapes.append(curve(*_thinned(rounded.n, estimates), colour, "Estimate", 1.0 + few))
        if few:
            shapes.append(dots(rounded.n, estimates, colour))
        if 0 < rounded.exact.sum() <= MOST_EXACT_DOTS:
            exact = rounded.n[rounded.exact], estimates[rounded.exact], self.colours[0]
            style = (10, "diamond") if few else (6, "disc")
            shapes.append(dots(*exact, "No rounding error", *style))  # type: ignore[arg-type]
        return self._against_n(Axis(label, extent(estimates, truth)), *shapes)

    def rmse(self) -> Sketch:
        """Normal errors meet the goal where their RMSE is the margin over z."""
        results, plan, found = self.results, self.results.plan, self.results.sampled
        assert found
        values, margins = found.rmse[:, plan.parameter], found.rmse_margin[:, plan.parameter]
        bound, goal = found.bound[:, plan.parameter], plan.margin / normal_quantile(plan.level)
        low, high = np.maximum(values - margins, values / 4), values + margins
        shapes = self._banded(found.n, values, low, high)
        name = "Cramér–Rao" if results.outlook else "Groups known"
        shapes.append(curve(found.n, bound, "ink", name, 1.0, True))
        needed, last = results.needed, plan.last
        answer = needed.n if needed and needed.n and needed.basis != "beyond" else 0
        # A wide range is stretched a little to reach the answer, along the bound.
        if 10 * plan.first <= last < answer <= 20 * last:
            ends, last = np.array([found.n[-1], answer]), answer
            shapes.append(curve(ends, bound[-1] * np.sqrt(ends[0] / ends), "ink", "", 1.0, True))
        shapes.append(curve([plan.first, last], goal, self.colours[2], "Goal", 1.0))
        if plan.first <= answer <= last:
            shapes.append(dots(answer, goal, "ink", "Answer", 10, "diamond"))
        message = "" if found.samples.any() or np.isfinite(bound).any() else self.waiting
        if found.samples.all() and not (values > 0).any():
            message = (
                "The error is zero at every n." if (values == 0).any() else "No fit succeeded."
            )
        span = extent(values, high, bound, goal, scale=LOG)
        return self._against_n(
            Axis(f"RMSE of {self._name}", span, LOG), *shapes, message=message, last=last
        )

    def bias(self) -> Sketch:
        found, index = self.results.sampled, self.results.plan.parameter
        assert found
        values, margins = found.bias[:, index], found.bias_margin[:, index]
        low, high = values - margins, values + margins
        # A bias far below the RMSE is nothing, and should look it.
        slight = np.fmax.reduce(found.rmse[:, index]) / 50
        return self._against_n(
            Axis(f"Bias of {self._name}", extent(low, high, [0, -slight, slight])),
            self._level(0, "Unbiased"),
            *self._banded(found.n, values, low, high),
            message="" if found.samples.any() else self.waiting,
        )

    def coverage(self) -> Sketch:
        plan, found, outlook = self.results.plan, self.results.sampled, self.results.outlook
        assert found
        values, margins = (
            100 * np.array([found.coverage, found.coverage_margin])[..., plan.parameter]
        )
        low, high = (values - margins).clip(0), (values + margins).clip(max=100)
        message = "" if found.samples.any() else self.waiting
        if outlook and not outlook.identified[plan.parameter]:
            message = f"{self._name} is not identifiable, so it has no interval."
        return self._against_n(
            Axis("Coverage (%)", extent(low, [100 * plan.level - 5, 100])),
            self._level(100 * plan.level, f"Promised {confidence(plan.level)}"),
            *self._banded(found.n, values, low, high),
            message=message,
        )

    def rand(self) -> Sketch:
        found = self.results.recovery
        assert found
        low, high = found.rand - found.rand_margin, (found.rand + found.rand_margin).clip(max=1)
        return self._against_n(
            Axis("Adjusted Rand index", extent(low, [found.best_rand - 0.05, 1])),
            *self._banded(found.n, found.rand, low, high),
            self._level(found.best_rand, "True parameters"),
            message="" if found.samples.any() else self.waiting,
        )

    def right_k(self) -> Sketch:
        found, level = self.results.recovery, self.results.plan.level
        assert found
        share, low, high = 100 * np.array([found.right_k, found.right_k_low, found.right_k_high])
        return self._against_n(
            Axis("Right K (%)", extent([0, 100])),
            *self._banded(found.n, share, low, high, "BIC"),
            self._level(100 * level, confidence(level)),
            message="" if found.samples.any() else self.waiting,
        )

    def error_sources(self) -> Sketch:
        found, index = self.results.error_sources, self.results.plan.parameter
        label = f"Error of {self._name}"
        if not found:
            return chart(Axis("Iterations", scale=WHOLE), Axis(label), message=self.waiting)
        errors, enough = found.iteration[:, index], found.enough_for_all
        sampling, rounding = found.sampling[index], found.rounding[index]
        largest = np.fmax.reduce(errors)
        levels = [level for level in (sampling, rounding) if level > np.fmax(1e-9 * largest, 0)]
        floor = min(levels, default=largest * 1e-4) * NEGLIGIBLE**2
        last = max(np.flatnonzero(errors > floor).max(initial=0) + 1, (enough or 0) + 2, 4)
        steps = np.arange(min(last + 1, len(errors)))
        shown = np.maximum(errors[steps], floor / 100)
        shapes: list[Drawn] = [
            curve([0, last], sampling, self.colours[0], "Sampling"),
            curve([0, last], rounding, self.colours[1], "Rounding"),
            *self._by_iteration(steps, shown, "Iteration"),
        ]
        if enough is not None:
            shapes.append(dots(enough, max(shown[enough], floor), "ink", size=10, symbol="diamond"))
        message = "There is no error here." if floor == 0 else "The fit degenerates at this n."
        y = Axis(label, extent(shown.clip(floor), levels, floor, scale=LOG), LOG)
        return chart(
            _whole("Iterations", [0, last]), y, *shapes, message="" if floor > 0 else message
        )

    def bits(self) -> Sketch:
        bits = self.results.convergence.bits if self.results.convergence else ()
        exact = f"Exact from iteration {bits.index(math.inf)}." if math.inf in bits else ""
        return self._counting("Iterations", "Accurate bits", np.array(bits), exact)

    def steps(self) -> Sketch:
        steps = self.results.convergence.iterations if self.results.convergence else ()
        return self._counting("Accurate bits", "Iterations", np.array(steps, float))

    @property
    def _name(self) -> str:
        name = self.results.names[self.results.plan.parameter]
        return MIXTURE_NAMES[name] if self.results.of_mixture else name

    def _against_n(self, y: Axis, *shapes: Drawn, message: str = "", last: int = 0) -> Sketch:
        plan = self.results.plan
        scale = LOG if plan.logarithmic else WHOLE
        span = extent([plan.first, last or plan.last], scale=scale, share=0.035)
        return chart(Axis("Sample size n", span, scale), y, *shapes, message=message)

    def _level(self, height: float, name: str) -> Drawn:
        plan = self.results.plan
        return curve([plan.first, plan.last], height, "ink", name, 1.0, True)

    def _banded(
        self, n: Ints, values: Floats, low: Floats, high: Floats, name: str = "EM"
    ) -> list[Drawn]:
        colour = self.colours[0]
        return [band(n, low, high, colour), curve(n, values, colour, name), dots(n, values, colour)]

    def _by_iteration(self, x: Ints, y: Floats, name: str = "") -> list[Drawn]:
        every = len(x) // MOST_VERTICES + 1
        line = curve(x[::every], y[::every], self.colours[2], name)
        return [line, dots(x, y, self.colours[2])] if len(x) <= 40 else [line]

    def _counting(self, x_label: str, y_label: str, y: Floats, message: str = "") -> Sketch:
        """`y` against 0, 1, 2, …"""
        if not (message or np.isfinite(y).any()):
            known = self.results.convergence
            message = "EM reaches no limit from this start." if known else self.waiting
        axes = _whole(x_label, [0, max(len(y) - 1, 1)]), _whole(y_label, np.append(y, [0, 1]))
        return chart(*axes, *self._by_iteration(np.arange(len(y)), y), message=message)


def _whole(label: str, values: ArrayLike) -> Axis:
    return Axis(label, extent(values), WHOLE)


def _thinned(n: Ints, values: Floats) -> tuple[Ints, Floats]:
    """A saw-tooth finer than the screen, as the lowest and highest value of each stretch."""
    if len(n) <= MOST_VERTICES:
        return n, values
    starts = np.linspace(0, len(n), MOST_VERTICES // 2, endpoint=False).astype(int)
    ends = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return n[starts].repeat(2), np.column_stack(ends).ravel()
