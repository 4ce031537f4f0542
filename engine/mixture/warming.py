"""Compile or load the kernels ahead of need."""

from collections.abc import Iterable

import numpy as np

from engine.families.registry import FAMILIES
from engine.mixture import em, starts
from engine.mixture.dataset import prepare
from engine.work import finish

# Families whose kernels have little code in common, and so can be compiled side by side.
APART = (("t",), ("gaussian", "categorical", "poisson"))


def warm_up(names: Iterable[str] = FAMILIES) -> None:
    """After this nothing compiles for these families. The first call on a machine takes about a
    minute, and holds the GIL for much of it, so a window should make that call in other processes;
    later ones load the stored code in a fraction of a second."""
    data = prepare(np.arange(12.0).reshape(6, 2) ** 2)
    for name in names:
        kernel = FAMILIES[name].kernel(data)
        variant = kernel.family.variant("VVV", data.table)
        finish(kernel.run(kernel.start(np.ones((1, data.n)), variant), variant).pursue(0.0, 1))
        if name == "gaussian":
            em.log_likelihood(data, starts.start(data, 2, "kmedoids"))
