"""The second paper's two experiments, through the API and the window."""

import time
import warnings
from dataclasses import replace

from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from threadpoolctl import threadpool_limits

from engine.data.scenes import Scene, generate
from engine.studies.starts.cases import trial_seed
from engine.studies.starts.paper import reported
from engine.studies.starts.records import MAX_ROWS, METHODS, Design
from engine.studies.starts.statistics import tally
from engine.studies.starts.trials import studying
from engine.work import finish
from engine.work.replicates import random_stream
from gui.clustering.starts.panel import StartsPanel
from gui.session import Session
from tests.benchmarks.measure import Figure, best_time
from tests.benchmarks.windows import Gaps, cancelling, own_home
from tests.gui.impatient import pump, wait_for

EXPERIMENTS = [Design(Scene(dimensions)) for dimensions in (2, 3)]


def with_scikit_learn(design):
    """Less work than ours: it has no k-medoids, and stops sooner. Ten starts stand in for auto."""
    for index in range(design.trials):
        seed = trial_seed(random_stream(design.scene.seed, index))
        points = generate(replace(design.scene, seed=seed)).points
        KMeans(4, n_init=1, random_state=index).fit(points)
        for start, count in (("random_from_data", 1), ("kmeans", 1), ("kmeans", 10)):
            model = GaussianMixture(4, init_params=start, n_init=count, random_state=index)
            model.fit_predict(points)


def through_the_window():
    session = Session()
    panel = StartsPanel(session)
    panel.resize(1350, 630)
    panel.show()
    wait_for(lambda: session.runner.idle)
    gaps = Gaps()
    panel.controls.run.click()
    seconds = wait_for(lambda: panel.study and panel.study.progress == 1)
    yield Figure("One experiment in the window", seconds)
    yield gaps.longest("during it")
    for name, value in (("clusters", 10), ("size", MAX_ROWS)):
        panel.controls.fields[name].setValue(value)
    pump(1)
    yield cancelling(f"a study of {MAX_ROWS:,} points", session.runner)
    panel.close()
    wait_for(lambda: session.runner.idle)


def figures():
    ours = best_time(lambda: [finish(studying(design)) for design in EXPERIMENTS], 2)
    with warnings.catch_warnings(action="ignore"), threadpool_limits(1):
        began = time.perf_counter()
        for design in EXPERIMENTS:
            with_scikit_learn(design)
        peer = time.perf_counter() - began
    yield Figure("Both 50-trial experiments", ours, "s", "scikit-learn", peer, "3 s")

    with own_home():
        yield from through_the_window()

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
