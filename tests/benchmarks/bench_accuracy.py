"""Sweeps against a plain loop over data sets, and the Accuracy tab under load."""

import os
import time
from dataclasses import replace
from itertools import pairwise

import numpy as np
from PySide6.QtCore import Qt, QTimer

from engine.iteration.driver import run_em
from engine.studies.accuracy.crew import Crew
from engine.studies.accuracy.rounded import rounded_data, sweep_rounded
from engine.symbolic.service import finish
from gui.application import application
from gui.problems import MixtureProblem, ModelProblem
from gui.window import Window
from tests.benchmarks.bench_iteration import seconds_until
from tests.benchmarks.measure import Figure, best_time
from tests.engine.studies.accuracy_models import at_truth, sampled, spec_and_model
from tests.engine.studies.subjects import fitted
from tests.gui.impatient import pump

LOOP = "one run at a time (scaled from 200)"
LOOPED = 200


def looped(model, data, sets):
    """What `sets` fits would take through the single-run driver."""

    def fit_each():
        for row in range(LOOPED):
            problem = model.problem(data.select(row))
            finish(run_em(problem, problem.start))

    return best_time(fit_each, 1) * sets / LOOPED


def engine_figures():
    moon, outlook = at_truth("moon", "1/2")
    n = np.arange(1, 100_001)

    def rounded():
        with Crew() as crew:
            finish(sweep_rounded(moon, outlook, n, None, crew))

    loop = looped(moon.model, rounded_data(moon, n[::500]), len(n))
    yield Figure("Moon, rounded, n = 1…100,000", best_time(rounded), "s", LOOP, loop, "at most 1 s")

    texts = ("0.2136", "0.05015")
    abo = at_truth("abo", *texts)[0]
    data = abo.model.problem().sample(abo.point, 521, np.random.default_rng(0), LOOPED)
    seconds = best_time(lambda: sampled("abo", texts, [521], 10_000, None))
    loop = looped(abo.model, data, 10_000)
    yield Figure("10,000 sampled ABO fits", seconds, "s", LOOP, loop, "at most 2 s")

    def slow(workers):
        began = time.perf_counter()
        sampled("hasselblad", ("0.36", "1.256", "2.663"), [500, 1000, 2000], 10_000, workers)
        return time.perf_counter() - began

    yield Figure("30,000 sampled Hasselblad fits, all cores", slow(None), "s", "one core", slow(1))


def figures():
    yield from engine_figures()
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    application()
    window = Window(["accuracy"])
    window.show()
    window.show_tab("accuracy")
    seconds_until(lambda: window.pages.ready)
    session, tab = window.session, window.pages.tabs["accuracy"]
    ticks = []
    timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
    timer.timeout.connect(lambda: ticks.append(time.perf_counter()))
    timer.start()

    def measured(name, action):
        pump(0.3)
        ticks.clear()
        pump(0.02)
        action()
        seconds = seconds_until(window.settled)
        pump(0.4)
        gap = 1000 * max(later - earlier for earlier, later in pairwise(ticks))
        yield Figure(f"Window: {name}", seconds)
        yield Figure(f"Longest event-loop gap, {name}", gap, "ms", target="at most 50 ms")

    def opened(problem, kind):
        return lambda: (session.publish(problem), session.choose(kind))

    def ask(**changes):
        tab.form.show_plan(replace(tab.results.plan, **changes))
        tab.form.entered.emit()

    def cancelled(name, samples):
        ask(samples=samples)
        pump(2)
        session.runner.cancel_visible()
        seconds = seconds_until(lambda: session.runner.idle)
        return Figure(
            f"Cancel {name}, until the workers have left", seconds, target="at most 0.2 s"
        )

    for name in ("abo", "hasselblad", "censored-lifetimes", "moon"):
        problem = ModelProblem(name, *spec_and_model(name))
        yield from measured(f"default study of {name}", opened(problem, "model"))
        if name == "hasselblad":
            yield cancelled("sampling", 100_000)
    yield from measured(
        "Moon, every n to 100,000", lambda: ask(first=1, last=100_000, logarithmic=False)
    )
    values, names, fit = fitted()
    problem = MixtureProblem("Table", names, values, None, "VVV", fit)
    yield from measured("default study of 3 groups in 2 columns", opened(problem, "table"))
    yield cancelled("a Gaussian study", 1000)
    timer.stop()
    window.deleteLater()
    pump(0)
