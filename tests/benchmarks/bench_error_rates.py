"""How often the tests reject a true hypothesis, and the intervals cover, on simulated tables."""

import numpy as np

from tests.benchmarks.measure import Figure
from tests.engine.studies.inference import simulations


def rate(name, outcomes, target):
    return Figure(f"{name}, {len(outcomes)} tables", 100 * np.mean(outcomes), "%", target=target)


def figures():
    yield rate("A true K rejected at 5%", simulations.null_p_values(300, 300, 2, 2) <= 0.05, "5")
    covered = simulations.serology_coverage(100).T
    for name, outcomes in zip(("prevalence", "cut-off", "sensitivity"), covered, strict=False):
        yield rate(f"95% intervals that cover the {name}", outcomes, "95")
    _, covered, p = simulations.comparisons(150)
    yield rate("95% intervals that cover a BCH mean or share", covered, "95")
    yield rate("Equal groups called different at 5%", p < 0.05, "5")
