"""Statement models against direct maximisation: the literature's, then random combinations.

The environment variable COMBINED_MODELS asks for more than 26; each takes about two seconds.
"""

import os

import numpy as np

from tests.benchmarks.measure import Figure
from tests.engine.symbolic.statements.combinations import combination
from tests.engine.symbolic.statements.direct import examined
from tests.engine.symbolic.statements.literature import CASES


def figures():
    seeds = range(int(os.environ.get("COMBINED_MODELS", "26")))
    for kind, cases in (
        ("literature models", {name: make() for name, make in CASES.items()}),
        ("random combinations", dict(map(combination, seeds))),
    ):
        times, faulty = [], 0
        for name, case in cases.items():
            seconds, faults = examined(case)
            times.append(seconds)
            if faults:
                faulty += 1
                print(f"{name}: {'; '.join(faults)}")
        yield Figure(f"Of {len(cases)} {kind}, those with a fault", faulty, unit="", target="0")
        yield Figure(f"Deriving {kind}, median", float(np.median(times)))
        yield Figure(f"Deriving {kind}, slowest", max(times))
