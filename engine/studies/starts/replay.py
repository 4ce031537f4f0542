"""One trial again, from its seed, with EM's steps kept."""

from dataclasses import replace

import numpy as np

from engine.mixture import em
from engine.mixture.parameters import match
from engine.studies.starts.cases import trial_case, trial_seed
from engine.studies.starts.records import Design, Replay, ReplayStep
from engine.studies.starts.trials import automatic, first_mixture, partition
from engine.work import Work
from engine.work.replicates import random_stream

# EM moves furthest at first. Later steps are kept once they are this share further on.
THINNING = 0.02


def replaying(design: Design, index: int, start: str, rival: str = "kmeans_alone") -> Work[Replay]:
    """It ends exactly where the study's trial `index` did. Clusters are put in the order of the
    reference's, so that they have the same colours in every picture."""
    design.validate()
    seed, frames = trial_seed(random_stream(design.scene.seed, index)), list[ReplayStep]()
    case, data = yield from trial_case(design, seed)
    beside = partition(case, rival.removesuffix("_alone"), seed)
    yield
    if start == "auto":
        fit = yield from automatic(case, seed)
        frames.append(ReplayStep(fit.iterations, fit.mixture, fit.log_likelihood))
    else:
        found = None if start == "random" else partition(case, start, seed)
        for step in em.steps(data, first_mixture(case, data, found, seed), case.variant):
            if step:
                if len(frames) > 1 and frames[-1].iteration < frames[-2].iteration * (1 + THINNING):
                    frames.pop()
                frames.append(ReplayStep(step.iteration, step.mixture, step.log_likelihood))
            yield
    order = match(case.reference, frames[-1].mixture)
    lined_up = tuple(replace(frame, mixture=frame.mixture.take(order)) for frame in frames)
    theirs = first_mixture(case, data, beside, seed)
    order = match(case.reference, theirs)
    labels = np.argsort(order)[beside.labels]
    return Replay(
        index, case, start, lined_up, rival, beside.centres[order], labels, theirs.take(order)
    )
