"""The sample size at which a parameter is within a margin of the truth, with a given chance."""

import math
from dataclasses import replace

import numpy as np

from engine.studies.accuracy.crew import Crew, silently
from engine.studies.accuracy.plans import BAND, normal_quantile, round_up
from engine.studies.accuracy.records import Basis, Needed, Outlook, Plan
from engine.studies.accuracy.sampled import sweep_sampled
from engine.studies.accuracy.truth import Truth
from engine.work import Work

# The values drawn for one trial, where they are drawn one by one.
MOST_DRAWS = 2_000_000
FEWEST_SAMPLES = 200
LARGEST_TRIED = 10_000_000
# Counts are discrete, so the chance jumps about the level from one n to the next.
SLACK = 0.01


def by_bound(outlook: Outlook, plan: Plan) -> Needed:
    """The large-sample answer, which takes no time; it is not `settled` until it has been tried."""
    index = plan.parameter
    if not outlook.identified[index]:
        return Needed(None, "unidentified")
    offset = abs(outlook.unlimited[index] - outlook.truth[index])
    if not offset < plan.margin:
        return Needed(None, "biased")
    if np.isnan(deviation := outlook.deviations[index]):
        return Needed(None, "search", settled=False)
    n = max(1, math.ceil(min(normal_quantile(plan.level) * deviation / plan.margin, 1e9) ** 2))
    return Needed(n, "bound", n, settled=False)


def finding_needed(truth: Truth, outlook: Outlook, plan: Plan, crew: Crew) -> Work[Needed]:
    """The bound's answer if sampling bears it out; else the size that a search finds."""
    promised = by_bound(outlook, plan)
    largest = LARGEST_TRIED if truth.outcomes.countable else MOST_DRAWS // FEWEST_SAMPLES
    if promised.settled or (promised.n or 0) > largest:
        return replace(promised, settled=True)

    def trial(n: int) -> Work[tuple[bool, Needed]]:
        samples = plan.samples if truth.outcomes.countable else min(plan.samples, MOST_DRAWS // n)
        sweep = sweep_sampled(truth, outlook, np.array([n]), replace(plan, samples=samples), crew)
        found = yield from silently(sweep)
        share, exact = float(found.within[0, plan.parameter]), bool(found.exact[0])
        noise = 0 if exact else BAND * math.sqrt(plan.level * (1 - plan.level) / samples)
        basis: Basis = "bound" if n == promised.n else "search"
        slack = max(noise, SLACK * (1 - plan.level) / 0.05) if basis == "bound" else 0
        return share >= plan.level - slack, Needed(n, basis, promised.n, share, exact, samples)

    too_few, n = 0, promised.n or 10
    while not (outcome := (yield from trial(n)))[0]:
        if n == largest:
            return replace(outcome[1], basis="beyond")
        too_few, n = n, min(round_up(n * (2 if promised.n else 8)), largest)
    enough = outcome[1]
    while too_few and n > 1.2 * too_few and (middle := round_up(math.sqrt(too_few * n))) < n:
        met, found = yield from trial(middle)
        too_few, n, enough = (too_few, middle, found) if met else (middle, n, enough)
    return enough
