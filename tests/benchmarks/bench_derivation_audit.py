"""Seeded random models against independent answers. All 2,000 take about 20 minutes of one core.

The environment variable AUDITED_MODELS asks for fewer.
"""

import os

from tests.benchmarks.measure import Figure
from tests.engine.symbolic.audit import faults


def figures():
    count, faulty = int(os.environ.get("AUDITED_MODELS", "2000")), 0
    for seed in range(count):
        if found := faults(seed):
            faulty += 1
            print(f"Model {seed}: {'; '.join(found)}")
    yield Figure(f"Random models with any fault, of {count:,}", faulty, unit="", target="0")
