"""Sweeps against a plain loop over data sets, and the Accuracy tab under load."""

import time
from dataclasses import replace

import numpy as np

from engine.em.driver import run_em
from engine.studies.accuracy.rounded import rounded_data, sweep_rounded
from engine.work import finish
from engine.work.processes import ProcessPool
from tests.benchmarks import peers
from tests.benchmarks.measure import Figure, best_time
from tests.benchmarks.windows import Gaps, cancelling, shown_window
from tests.engine.studies.accuracy_models import at_truth, sampled, subject
from tests.engine.studies.subjects import fitted_table
from tests.gui.impatient import pump, wait_for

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
        with ProcessPool(sweep_rounded.__module__) as pool:
            finish(sweep_rounded(moon, outlook, n, None, pool))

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
    with shown_window("accuracy") as window:
        yield from window_figures(window)


def window_figures(window):
    session, tab = window.session, window.pages.tab

    def measured(name, action):
        pump(0.1)
        gaps = Gaps()
        action()
        yield Figure(f"Window: {name}", wait_for(window.settled))
        pump(0.3)
        yield gaps.longest(name)

    def opened(problem, kind):
        return lambda: (session.publish(problem), session.choose(kind))

    def ask(**changes):
        tab.form.show_plan(replace(tab.results.plan, **changes))
        tab.form.entered.emit()

    def cancelled(name, samples):
        ask(samples=samples)
        pump(1)
        return cancelling(name, session.runner)

    for name in ("abo", "hasselblad", "censored-lifetimes", "moon"):
        problem = subject(name)
        yield from measured(f"default study of {name}", opened(problem, "model"))
        if name == "hasselblad":
            yield cancelled("sampling", 100_000)
    yield from measured(
        "Moon, every n to 100,000", lambda: ask(first=1, last=100_000, logarithmic=False)
    )
    problem = fitted_table()
    study, gap = measured("default study of 3 groups in 2 columns", opened(problem, "table"))
    older = peers.older("accuracy")
    yield replace(study, peer="474ca9d", peer_value=older and older[0], target="3x")
    yield gap
    session.withdraw_mixture()
    opened(problem, "table")()
    seconds = wait_for(lambda: tab.results and tab.results.needed.settled)
    yield Figure("Window: its answer", seconds)
    yield cancelled("a mixture's study", 1000)
