"""Deriving each gallery model in a waiting child."""

import os
import time

from engine.symbolic import jobs
from engine.symbolic.gallery import NAMES, example
from engine.work import finish
from tests.benchmarks.measure import Figure

REPEATS = 3


def first_derivation(name):
    """In a child that has loaded SymPy but derived nothing, so that no cache helps."""
    service = jobs.symbolic_service()
    try:
        finish(service.call(os.getpid))
        began = time.perf_counter()
        finish(jobs.derive(service, example(name)))
        return time.perf_counter() - began
    finally:
        service.close()


def figures():
    for name in NAMES:
        seconds = min(first_derivation(name) for _ in range(REPEATS))
        target = "within 0.5 s" if name.startswith("moon") else "within 2 s"
        yield Figure(f"Derive {name}", seconds, target=target)
