"""Deriving each gallery model in a waiting child, and `derive` and `iterate` as whole processes."""

import os
import subprocess
import sys
import time
from pathlib import Path

from engine.iteration.driver import run_em
from engine.symbolic import jobs
from engine.symbolic.gallery import NAMES, example
from engine.work import finish
from tests.benchmarks.measure import Figure, best_time

MAIN = Path(__file__).parents[2] / "main.py"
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


def whole_process(*words):
    command = [sys.executable, MAIN, *words, "--json"]
    return best_time(lambda: subprocess.run(command, check=True, capture_output=True))


def figures():
    for name in NAMES:
        seconds = min(first_derivation(name) for _ in range(REPEATS))
        target = "within 0.5 s" if name.startswith("moon") else "within 2 s"
        yield Figure(f"Derive {name}", seconds, target=target)
    for words in (("derive", "moon"), ("derive", "hasselblad"), ("iterate", "hasselblad")):
        name = f"`{' '.join(words)}`, whole process"
        yield Figure(name, whole_process(*words), target="within 2 s")
    problem = finish(jobs.compile_model(jobs.shared_service(), example("hasselblad"))).problem()
    plain, fast = (
        int(finish(run_em(problem, problem.start, accelerate=way)).evaluations[-1])
        for way in (False, True)
    )
    name = "SQUAREM on Hasselblad's deaths"
    yield Figure(name, fast, "map evaluations", "plain EM", plain, "at least 20x fewer")
