"""The second paper's two experiments, through the API, the command and the window."""

import os
import subprocess
import sys
import time
import warnings
from dataclasses import replace
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from engine.data.scenes import Scene, generate
from engine.mixture.work import finish
from engine.studies.starts.cases import trial_seed
from engine.studies.starts.paper import reported
from engine.studies.starts.records import METHODS, Design
from engine.studies.starts.statistics import tally
from engine.studies.starts.trials import studying
from tests.benchmarks.measure import Figure, best_time

EXPERIMENTS = [Design(Scene(dimensions)) for dimensions in (2, 3)]


def with_scikit_learn(design):
    """Less work than ours: it has no k-medoids, and stops sooner. Ten starts stand in for auto."""
    for index in range(design.trials):
        points = generate(replace(design.scene, seed=trial_seed(design, index))).points
        KMeans(4, n_init=1, random_state=index).fit(points)
        for start, count in (("random_from_data", 1), ("kmeans", 1), ("kmeans", 10)):
            model = GaussianMixture(4, init_params=start, n_init=count, random_state=index)
            model.fit_predict(points)


def through_the_window():
    """The time until the study is shown, the event loop's longest gap, and the time to cancel."""
    os.environ.setdefault("QT_QPA_PLATFORM", "offscreen")
    from PySide6.QtCore import QEventLoop, Qt, QTimer

    from gui.application import application
    from gui.clustering.starts.panel import StartsPanel
    from gui.session import Session

    application()
    session = Session()
    panel = StartsPanel(session)

    def ticks_until(condition):
        loop, ticks = QEventLoop(), [time.perf_counter()]
        timer = QTimer(interval=5, timerType=Qt.TimerType.PreciseTimer)
        timer.timeout.connect(
            lambda: (ticks.append(time.perf_counter()), condition() and loop.quit())
        )
        timer.start()
        loop.exec()
        timer.stop()
        return np.diff(ticks)

    panel.resize(1350, 630)
    panel.show()
    ticks_until(lambda: session.runner.idle)
    panel.controls.run.click()
    gaps = ticks_until(lambda: panel.study and panel.study.progress == 1)
    panel.controls.fields["size"].setValue(20_000)
    ticks_until(lambda: panel.study and panel.study.trials)
    panel.finish()
    session.runner.cancel_all()
    cancelling = ticks_until(lambda: session.runner.idle)
    panel.close()
    return gaps.sum(), gaps.max(), cancelling.sum()


def figures():
    ours = best_time(lambda: [finish(studying(design)) for design in EXPERIMENTS], 2)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        began = time.perf_counter()
        for design in EXPERIMENTS:
            with_scikit_learn(design)
        peer = time.perf_counter() - began
    yield Figure("Both 50-trial experiments", ours, "s", "scikit-learn", peer, "3 s")

    command = [sys.executable, str(Path(__file__).parents[2] / "main.py"), "compare"]
    whole = best_time(lambda: subprocess.run(command, check=True, capture_output=True), 1)
    yield Figure("`compare` as a whole process", whole)

    seconds, gap, cancelling = through_the_window()
    yield Figure("One experiment in the window", seconds)
    yield Figure("Longest pause of the window meanwhile", 1000 * gap, "ms", target="50 ms")
    yield Figure("Cancelling a study of 20,000 points", cancelling, target="0.2 s")

    for design in EXPERIMENTS:
        trials, theirs = finish(studying(design)).trials, reported(design)
        for method, name in METHODS.items():
            yield Figure(
                f"{design.scene.dimensions}-D: {name} performs well",
                tally(trials, method).successes,
                "of 50",
                "the paper",
                theirs[method].em if method in theirs else None,
            )
