"""Whether EM converges from every start."""

import numpy as np
import sympy as sp

from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.steps.style import claim, equation, step
from engine.symbolic.steps.work import Work

EVERY_START = "EM converges from every start in the valid range."
HIGHEST_SHOWN_DEGREE = 8


def convergence_step(work: Work) -> Step:
    return step(
        "EM never lowers the likelihood, but that alone does not make its iterates converge.",
        claims=[_climbs(work), _converges(work)],
    )


def _climbs(work: Work) -> Claim:
    heights = (work.opening if work.orbit or not work.run else work.run).log_likelihoods
    heights = heights[np.isfinite(heights)]
    falls = np.diff(heights) < -1e-11 * (1 + abs(heights[1:]))
    return Claim(
        "The log-likelihood never falls along this run.",
        "not established" if falls.any() else "checked numerically",
        f"{'Rounding lowered it within' if falls.any() else 'Up to rounding, it held at each of'} "
        f"the first {len(falls):,} steps. In general it follows from Jensen's inequality.",
    )


def _converges(work: Work) -> Claim:
    proof, ratio = work.proof, work.rational_map
    if proof is None or ratio is None:
        cause = (
            "has several parameters"
            if work.parameters[1:]
            else "is not rational, or is of too high a degree"
        )
        evidence = f"The exact proof covers rational maps of one parameter, and this map {cause}."
        return Claim(EVERY_START, "not established", evidence)
    if proof.route is None:
        return Claim(EVERY_START, "not established", f"The proof fails because {proof.obstacle}.")
    kept = (
        "clipping keeps it in the range" if ratio.may_leave() else "it maps the range into itself"
    )
    opening = (
        f"Exact isolation of real roots shows that the map has no pole in the range, {kept}, and "
    )
    if proof.route == "no 2-cycles":
        reason = (
            "two steps return a point to itself only if one does. By Coppel's theorem, a "
            "continuous map of an interval with no 2-cycle converges from every start."
        )
        return claim(EVERY_START, True, opening + reason)
    reason = (
        "its derivative is nowhere negative. So the iterates move one way, cannot pass a fixed "
        "point or run off, and must converge."
    )
    formulas: tuple[Formula, ...] = ()
    if ratio.slope.degree() <= HIGHEST_SHOWN_DEGREE:
        slope = sp.factor(ratio.slope.as_expr() / ratio.bottom.as_expr() ** 2)
        shown = equation(f"M'({work.style.theta})", work.style.plain, slope)
        formulas = (Formula((*shown.symbols, r"\ge 0")),)
    return claim(EVERY_START, True, opening + reason, *formulas)
