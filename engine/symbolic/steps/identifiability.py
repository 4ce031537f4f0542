"""Whether different parameters give different probabilities."""

import numpy as np
import sympy as sp

from engine.symbolic.algebra.functions import slope
from engine.symbolic.analysis.rank import numerical_rank
from engine.symbolic.analysis.search import random_points
from engine.symbolic.results import Status, Step
from engine.symbolic.steps.style import claim, step
from engine.symbolic.steps.work import Work

TRIALS = 3
NUMERICAL: Status = "checked numerically"


def identifiability_step(work: Work) -> Step:
    model, size = work.model, len(work.parameters)
    random, inside = np.random.default_rng(0), np.array(work.built.numeric.inside, float)
    points = 0.6 * inside + 0.4 * random_points(work.problem, inside, random, TRIALS)
    rank = 0
    for point in points[np.broadcast_to(work.problem.is_valid(points), len(points))]:
        if rank < size:
            rank = max(rank, _rank(work, point))
    work.report(identifiable=rank == size)
    how, exact = "in 120-digit arithmetic", False
    if model.probabilities:
        free = len(model.probabilities) - len(model.blocks)
        how, exact = "in exact arithmetic", rank == size or free < size
    sentence = "Can the parameters be told apart by what is observed, given enough data?"
    if rank == size:
        evidence = (
            f"At a random point the derivative of the observed probabilities has full rank {size}, "
            f"{how}. Separate solutions, such as swapped labels, may still fit equally well."
        )
        statement = "The model is locally identifiable."
        return step(sentence, claims=[claim(statement, exact, evidence, otherwise=NUMERICAL)])
    cause = "what is observed does not depend on its parameters"
    if rank:
        combinations = f"{rank} combination{'s' * (rank > 1)}"
        cause = f"the data can determine only {combinations} of its {size} parameters"
    note = work.note(f"The model is not identifiable: {cause}, so there is no single estimate.")
    evidence = (
        f"At {TRIALS} random points the derivative of the observed probabilities has rank {rank}, "
        f"{how}."
    )
    if exact:
        evidence += " It can never be full: too few probabilities are free to vary."
    return step(
        sentence,
        remarks=[note],
        claims=[claim("The model is not identifiable.", exact, evidence, otherwise=NUMERICAL)],
    )


def _rank(work: Work, point: np.ndarray) -> int:
    model = work.model
    if not model.probabilities:
        return numerical_rank(work.built.numeric, point)
    at = {s: sp.Rational(f"{value:.9g}") for s, value in zip(model.parameters, point, strict=True)}
    slopes = [
        [slope(chance, symbol).xreplace(at) for symbol in model.parameters]
        for chance in model.probabilities.values()
    ]
    return int(sp.Matrix(slopes).to_DM().to_field().rank())
