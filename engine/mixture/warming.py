"""Compile or load the kernels ahead of need."""

import numpy as np

from engine.mixture import em, starts
from engine.mixture.dataset import prepare


def warm_up() -> None:
    """After this nothing compiles. The first call on a machine takes about half a minute, and
    holds the GIL for much of it, so a window should make that call in another process; later
    ones load the stored code in a fraction of a second."""
    data = prepare(np.arange(12.0).reshape(6, 2) ** 2)
    start = starts.start(data, 2, "kmedoids")
    em.log_likelihood(data, em.step(data, start).following)
