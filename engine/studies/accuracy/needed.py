"""The sample size at which a parameter is within a margin of the truth, with a given chance."""

import math
from dataclasses import replace

import numpy as np

from engine.intervals import normal_quantile, wilson
from engine.studies.accuracy.plans import round_up
from engine.studies.accuracy.records import Basis, Needed, Outlook, Plan
from engine.studies.accuracy.sampled import sweep_sampled
from engine.studies.accuracy.truth import Truth
from engine.work import Work, silently
from engine.work.processes import ProcessPool

# The check at the answer draws this many times the plan's samples, if it can afford them.
CHECK_FACTOR = 4
MOST_DRAWS = 3_000_000
FEWEST_SAMPLES = 30


def by_bound(outlook: Outlook, plan: Plan) -> Needed:
    """The large-sample answer, which takes no time; it is not `settled` until it has been tried."""
    index = plan.parameter
    if outlook.stuck:
        return Needed(None, "stuck")
    if not outlook.identified[index]:
        return Needed(None, "unidentified")
    if not abs(outlook.unlimited - outlook.truth)[index] < plan.margin:
        curable = abs(outlook.limit - outlook.truth)[index] < plan.margin
        return Needed(None, "too few iterations" if curable else "wrong limit")
    if np.isnan(deviation := outlook.deviations[index]):
        return Needed(None, "measured", settled=False)
    n = _size_for(deviation, plan)
    return Needed(n, "bound", n, settled=False)


def unchecked(promised: Needed) -> Needed:
    """The bound's answer where sampling would take too long: a little more, to be safe."""
    return replace(promised, n=promised.n and round_up(1.01 * promised.n), settled=True)


def checking_bound(truth: Truth, outlook: Outlook, plan: Plan, pool: ProcessPool) -> Work[Needed]:
    """The bound's answer unless sampling shows it to be too small; then a size that is not.

    The RMSE at a size, with its Monte Carlo band, gives an interval for the answer.
    """
    promised, index = by_bound(outlook, plan), plan.parameter
    largest = MOST_DRAWS // FEWEST_SAMPLES // truth.width(1)
    if promised.settled or (promised.n or 0) > largest:
        return unchecked(promised)
    n = round_up(max(promised.n or plan.at, truth.effort.smallest_n))
    basis: Basis = "bound" if promised.n else "measured"
    while True:
        samples = max(
            min(CHECK_FACTOR * plan.samples, MOST_DRAWS // truth.width(n)), FEWEST_SAMPLES
        )
        sweep = sweep_sampled(truth, outlook, np.array([n]), replace(plan, samples=samples), pool)
        found = yield from silently(sweep)
        share, rmse = float(found.within[0, index]), found.rmse[0, index]
        low, middle, high = (
            _size_for(max(rmse + side * found.rmse_margin[0, index], 0) * math.sqrt(n), plan)
            for side in (-1, 0, 1)
        )
        interval = min(round_up(low), n), max(round_up(high), n)
        answer = Needed(n, basis, promised.n, share, None, samples, interval)
        too_many_misses = wilson(share * samples, samples)[1] < plan.level
        if not (too_many_misses or (low > n and share < plan.level)):
            return answer
        if n >= largest:
            return replace(answer, basis="beyond", interval=None)
        n, basis = min(round_up(np.clip(middle, 1.2 * n + 1, 4 * n)), largest), "measured"


def _size_for(deviation: float, plan: Plan) -> int:
    """For normal errors whose standard deviation is `deviation` over √n."""
    root = normal_quantile(plan.level) * float(deviation) / plan.margin
    return max(1, math.ceil(np.fmin(root, 1e9) ** 2))
