"""Models from the EM literature on seeded data, each with a likelihood written for it alone."""

from tests.engine.symbolic.statements.literature import (
    chains,
    classes,
    mixtures,
    numbers,
    responses,
)
from tests.engine.symbolic.statements.literature.common import CASES

__all__ = ["CASES", "chains", "classes", "mixtures", "numbers", "responses"]
