"""Derivations made in this process, and a likelihood that shares no code with the engine."""

import json
import re
from fractions import Fraction
from functools import cache
from pathlib import Path

import numpy as np
from scipy import optimize, special

from engine.families.gaussian.theory import theory
from engine.symbolic.model_file import read_model
from engine.symbolic.steps.plan import outline, work_through
from engine.symbolic.steps.theory import derivation as explained

FOLDER = Path(__file__).parent / "models"
ANSWERS = json.loads((FOLDER / "expected.json").read_text())


def reference(name):
    return read_model(FOLDER / f"{name}.toml")


@cache
def derived(spec, bits=24):
    *_, last = work_through(spec, True, outline(spec, True, bits, 6)[1])
    return last


def gaussian(code):
    return explained(theory(code), code)


def step_of(derivation, key):
    return next(step for step in derivation.steps if step.key == key)


def statuses(derivation, key):
    return [claim.status for claim in step_of(derivation, key).claims]


def exactly(formula, **values):
    """One of the tests' own formulas, or the engine's, in fractions."""
    code = re.sub(r"\b\d+\b", r"Fraction(\g<0>)", formula)
    return eval(code, {"Fraction": Fraction, "Max": max, "Min": min}, values)


def _binomial(n, p):
    def mass(x):
        return special.binom(n, x) * p**x * (1 - p) ** np.maximum(n - x, 0)

    return (0 <= p <= 1), mass, lambda c: special.bdtrc(c, n, p)


def _poisson(r):
    return r >= 0, lambda x: r**x * np.exp(-r) / special.factorial(x), lambda c: special.pdtrc(c, r)


def _normal(m, s):
    def density(x):
        return np.exp(-(((x - m) / s) ** 2) / 2) / s / np.sqrt(2 * np.pi)

    return s > 0, density, lambda c: special.ndtr((m - c) / s)


FAMILIES = {
    "Binomial": _binomial,
    "Bernoulli": lambda p: _binomial(1, p),
    "Poisson": _poisson,
    "Normal": _normal,
    "Geometric": lambda p: (
        0 < p <= 1,
        lambda x: (x >= 1) * p * (1 - p) ** np.maximum(x - 1, 0),
        lambda c: (1 - p) ** c,
    ),
    "Geometric0": lambda p: (0 < p <= 1, lambda x: p * (1 - p) ** x, lambda c: (1 - p) ** (c + 1)),
    "Exponential": lambda r: (r > 0, lambda x: r * np.exp(-r * x), lambda c: np.exp(-r * c)),
    "PointMass": lambda at: (True, lambda x: 1.0 * (x == at), lambda c: 1.0 * (c < at)),
}


def log_likelihood(spec):
    """As a function of the parameters; minus infinity outside the valid range."""
    slots = {row.name: f"theta[{index}]" for index, row in enumerate(spec.parameters)}

    def compiled(formulas):
        code = re.sub(r"[^\W\d]\w*", lambda w: slots.get(w[0], w[0]), ", ".join(formulas))
        return eval(f"lambda theta: [{code.replace('^', '**')}]", dict(FAMILIES))

    low = [float(Fraction(row.min)) if row.min else -np.inf for row in spec.parameters]
    high = [float(Fraction(row.max)) if row.max else np.inf for row in spec.parameters]
    parts = compiled([c.probability for c in spec.cells] or [c.weight for c in spec.components])
    laws = compiled(component.distribution for component in spec.components)
    members = np.array([[c.name in row.cells for c in spec.cells] for row in spec.observed])
    values, censored = (np.array(v, float) for v in (spec.data.values, spec.data.right_censored))
    counts = np.array([row.count for row in spec.observed] or spec.data.counts or 1, float)

    @np.errstate(all="ignore")
    def height(theta):
        theta = np.asarray(theta, float)
        chances = np.array(parts(theta), float)
        if (theta < low).any() or (theta > high).any() or not (chances >= -1e-15).all():
            return -np.inf
        if spec.cells:
            return special.xlogy(counts, members @ abs(chances)).sum()
        valid, densities, tails = zip(*laws(theta), strict=True)
        if not all(valid):
            return -np.inf
        seen = special.xlogy(counts, chances @ [density(values) for density in densities]).sum()
        return seen + np.log(chances @ [tail(censored) for tail in tails]).sum()

    return height


def direct_maximum(height, start):
    options = {"xatol": 1e-9, "fatol": 1e-12, "maxfev": 3000}
    with np.errstate(invalid="ignore"):
        found = optimize.minimize(
            lambda t: -height(t), start, method="Nelder-Mead", options=options
        )
    return found.x, -found.fun


def direct_errors(height, point, rough):
    """Standard errors from second differences, in steps of a small part of `rough`."""
    steps = np.diag(rough) / 300
    hessian = [
        [
            height(point + a + b)
            - height(point + a - b)
            - height(point - a + b)
            + height(point - a - b)
            for a in steps
        ]
        for b in steps
    ]
    return np.sqrt(np.linalg.inv(-np.array(hessian) / 4).diagonal()) * steps.diagonal()
