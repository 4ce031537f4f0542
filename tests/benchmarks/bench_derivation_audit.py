"""Seeded random models against independent answers. All 2,000 take about 20 minutes of one core.

The environment variable AUDITED_MODELS asks for fewer.
"""

import os

from tests.benchmarks.measure import Figure
from tests.engine.symbolic.audit import faults
from tests.engine.symbolic.hard_models import hard_case, sampled_case


def figures():
    count = int(os.environ.get("AUDITED_MODELS", "2000"))
    kinds = ("models", hard_case, count), ("models with several samples", sampled_case, count // 10)
    for title, make, seeds in kinds:
        faulty = 0
        for seed in range(seeds):
            if found := faults(seed, make):
                faulty += 1
                print(f"{make.__name__}({seed}): {'; '.join(found)}")
        yield Figure(f"Random {title} with any fault, of {seeds:,}", faulty, unit="", target="0")
