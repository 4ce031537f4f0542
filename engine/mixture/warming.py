"""Compile or load the kernels ahead of need."""

import numpy as np

from engine.families.registry import FAMILIES
from engine.mixture import em, starts
from engine.mixture.dataset import prepare
from engine.work import finish


def warm_up() -> None:
    """After this nothing compiles. The first call on a machine takes about half a minute, and
    holds the GIL for much of it, so a window should make that call in another process; later
    ones load the stored code in a fraction of a second."""
    data = prepare(np.arange(12.0).reshape(6, 2) ** 2)
    em.log_likelihood(data, starts.start(data, 2, "kmedoids"))
    for family in FAMILIES.values():
        kernel, variant = family.kernel(data), next(iter(family.variants(data.table)))
        start = kernel.start(np.ones((1, data.n)), variant)
        finish(kernel.run(start, variant).pursue(0.0, 1))
