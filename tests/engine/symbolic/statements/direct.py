"""Statement models beside likelihoods that are written with SciPy and maximised directly."""

import json
import re
import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import optimize, special

from engine.symbolic.model_file import parse_model
from engine.symbolic.spec import ModelSpec
from engine.symbolic.statements.build import build
from tests.engine.symbolic.shared import derived


def model(parameters, statements, weights="", **columns):
    """A start may be text, to add a prior. A statement may be a dict of its options."""

    def typed(value):
        if isinstance(value, dict):
            return f"{{ {', '.join(f'{key} = {typed(own)}' for key, own in value.items())} }}"
        return json.dumps(np.asarray(value, object).tolist(), default=float).replace("NaN", '""')

    lines = ["[parameters]", *(f"{n} = {{ start = {v} }}" for n, v in parameters.items())]
    lines += ["[model]", *(f"{name} = {typed(own)}" for name, own in statements.items())]
    lines += ["[data]", f'weights = "{weights}"', "[data.columns]"]
    lines += [f"{name} = {typed(own)}" for name, own in columns.items()]
    return parse_model("\n".join(lines).replace("Infinity", "inf"))


def cells(low, high):
    """Closed intervals as a table has them."""
    pairs = np.array([low, high], float).T.tolist()
    texts = ("" if a != a else repr(a) if a == b else f"{a} to {b}" for a, b in pairs)
    return [re.sub("(.+) to inf", r">=\1", text.replace("-inf to ", "<=")) for text in texts]


def chance(law, low, high=None):
    """Of a value, of a closed interval, or 1 for NaN."""
    whole = hasattr(law, "pmf")
    exact = law.pmf(low) if whole else law.pdf(low)
    if high is not None and np.any(low < high):
        below = law.cdf(low - whole)
        inside = np.where(below < 0.5, law.cdf(high) - below, law.sf(low - whole) - law.sf(high))
        exact = np.where(low < high, inside, exact)
    return np.where(np.isnan(low), 1, exact)


def normal_grid(count=121, reach=7.5):
    """A standard normal's values down a first axis, and their probabilities."""
    values = np.linspace(-reach, reach, count)
    return values[:, None], special.softmax(-(values**2) / 2)


def by_group(rows, size):
    """The product over each run of so many rows."""
    return rows.reshape(*rows.shape[:-1], -1, size).prod(-1)


def forward(first, moves, rows):
    """The log-likelihood of each sequence. `rows` is (..., steps, states); so may `moves` begin."""
    vector, total = np.asarray(first, float), 0
    for step in range(rows.shape[-2]):
        if step:
            vector = np.vecmat(vector, moves if np.ndim(moves) == 2 else moves[..., step, :, :])
        vector = vector * rows[..., step, :]
        total = total + np.log(vector.sum(-1))
        vector = vector / vector.sum(-1, keepdims=True)
    return total


@dataclass(frozen=True)
class Case:
    """`likelihood` takes the parameters by name and gives logarithms to add up; so does `prior`.

    `numerical` names the parameters whose M-step has no closed form.
    """

    spec: ModelSpec
    likelihood: Callable
    numerical: str | None = None
    prior: Callable = lambda **_: 0


def named(numeric, point):
    values = {}
    for name, value in numeric.entries(np.asarray(point)).items():
        head, *indices = re.findall(r"\w+", name)
        values.setdefault(head, ([], []))[0].append(value)
        values[head][1][:] = map(int, indices)
    return {name: np.reshape(own, shape)[()] for name, (own, shape) in values.items()}


def slopes(height, point, steps):
    """The gradient and the Hessian by central differences."""
    size, moves, middle = len(point), np.diag(steps), height(point)
    ahead, behind = (np.array([height(point + sign * move) for move in moves]) for sign in (1, -1))
    bends = ahead + behind - 2 * middle
    hessian = np.diag(bends)
    for i, j in zip(*np.triu_indices(size, 1), strict=True):
        both = height(point + moves[i] + moves[j]) + height(point - moves[i] - moves[j])
        hessian[i, j] = hessian[j, i] = (both - 2 * middle - bends[i] - bends[j]) / 2
    return (ahead - behind) / 2 / steps, hessian / np.outer(steps, steps)


def examined(case, searches=0):
    """The seconds that the derivation took, and where it differs from direct maximisation.

    That begins at the estimate, and also at so many of the start and points around it.
    """
    began = time.process_time()
    derivation = derived(case.spec)
    seconds = time.process_time() - began
    return seconds, list(_faults(case, derivation, searches))


def _faults(case, derivation, searches):
    built, found = build(case.spec, True), derivation.findings
    numeric, problem = built.numeric, built.numeric.problem()

    @np.errstate(all="ignore")
    def height(point):
        values = named(numeric, point)
        total = np.sum(case.likelihood(**values)) + np.sum(case.prior(**values))
        return total if problem.is_valid(point) and np.isfinite(total) else -1e9

    for step in derivation.steps:
        yield from (f"{step.key}: {c}" for c in step.claims if c.status == "not established")
    names = built.model.parameters.names
    numerical = {
        names[symbol].partition("[")[0]
        for phase in built.m_step.phases
        if phase.method == "numerical"
        for symbol in phase.unknowns
    }
    if case.numerical is not None and numerical != set(case.numerical.split()):
        yield f"the numerical M-steps are for {sorted(numerical)}"
    if found.estimate is None:
        yield "there is no estimate"
        return
    point = np.array(found.supremum.point)
    top = height(point)
    if abs(gap := found.log_likelihood + np.sum(case.prior(**named(numeric, point))) - top) > 1e-5:
        yield f"the log-likelihood is off by {gap:.1e}"
    if found.standard_errors is None or any("on the boundary" in note for note in found.notes):
        searches = max(searches, 1)
    else:
        errors = np.array(found.standard_errors)[
            list(map(numeric.entry_names.index, numeric.parameters))
        ]
        gradient, hessian = slopes(
            height, point, 0.003 * problem.observed_information(point).diagonal() ** -0.5
        )
        covariance = np.linalg.inv(-hessian)
        if (gap := abs(covariance @ gradient / errors).max()) > 1e-3:
            yield f"the estimate is off by {gap:.1e} standard errors"
        if not (gap := abs(np.sqrt(abs(covariance.diagonal())) / errors - 1).max()) < 0.01:
            yield f"a standard error is off by {gap:.1%}"
    random, unit = np.random.default_rng(0), problem.scale(problem.start)
    low, high = ((ends - problem.start) / unit for ends in numeric.bounds)
    for turn in range(searches):
        other = optimize.minimize(
            lambda move: -height(problem.start + move * unit),
            np.clip(random.normal(0, 0.4, len(point)) * bool(turn), 0.9 * low, 0.9 * high),
            bounds=np.transpose([low, high]) * (1 - 1e-9),
            options={"maxfun": 60 * len(point)},
        )
        widths = problem.widths(problem.start + other.x * unit)
        if -other.fun > top + 1e-5 and all(size > 5 for _, size in widths):
            yield f"direct maximisation gets {-other.fun - top:.2g} higher"
