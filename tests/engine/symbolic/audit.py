"""Everything that a derivation says of a random model, held against independent answers."""

import contextlib
import io
from fractions import Fraction

import numpy as np

from engine.symbolic.algebra.build import numeric_model
from engine.symbolic.numeric.arithmetic import precise
from engine.symbolic.script.writer import python_script
from engine.symbolic.steps.checks import check_formula
from tests.engine.symbolic.hard_models import hard_case
from tests.engine.symbolic.oracle import Oracle
from tests.engine.symbolic.shared import derived, exactly, statuses


def faults(seed, make=hard_case):
    """In words; none if all is right."""
    case = make(seed)
    centres = [3 if np.isinf(low) else 1 for low, _ in case.ranges]
    oracle, derivation = Oracle(case.spec, case.ranges, centres), derived.__wrapped__(case.spec)
    problem = numeric_model(case.spec).problem()
    with np.errstate(all="ignore"):
        return [
            *_estimate(case, oracle, derivation.findings),
            *_m_step(case, oracle, derivation, problem),
            *_dynamics(derivation, problem),
            *_script(case, oracle, derivation.findings, problem),
            *_verdicts(case),
        ]


def _slack(oracle, height):
    """What rounding a point to floats can cost."""
    return 1e-9 + 1e-13 * abs(height) + 4e-15 * sum(oracle.counts)


def _estimate(case, oracle, found):
    top = found.supremum
    if case.unbounded != (top.kind == "unbounded"):
        yield f"the supremum is called {top.kind}"
    if top.point is None:
        return
    own = oracle.height(top.point)
    slack = _slack(oracle, found.log_likelihood) + 1e-3 * (top.kind == "not attained")
    if top.kind != "not attained" if own is None else abs(own - found.log_likelihood) > slack:
        yield f"the log-likelihood at {top.point} is {own}, not {found.log_likelihood}"
    if case.unbounded:
        return
    height, point = oracle.highest()
    if height > found.log_likelihood + 1e-9 + 1e-15 * abs(height) + 1e-21 * sum(oracle.counts):
        yield f"{np.array(point, float)} has {float(height)}, above {top}"
    if top.kind == "not attained" and oracle.height(top.at) is not None:
        yield f"the supremum is attained at {top.at}"
    if (found.estimate is None) != (top.kind == "not attained" or not found.identifiable):
        yield f"the estimate is {found.estimate}"


def _m_step(case, oracle, derivation, problem):
    following = problem.update(problem.start)
    if case.spec.data.right_censored or not np.isfinite(following).all():
        return
    weights = oracle.expected(problem.start)
    before, after = (oracle.height(point, weights) for point in (problem.start, following))
    if after is None:
        return
    if after < before - _slack(oracle, before):
        yield "the first step lowers Q"
    claimed = statuses(derivation, "m-step")
    closed = all(block.method != "numerical" for block in problem.model.maximisations)
    if closed and claimed and oracle.highest(weights)[0] > after + _slack(oracle, after):
        yield "the M-step is not the maximum of Q"


def _dynamics(derivation, problem):
    found, fine = derivation.findings, problem.model.problem(arithmetic=precise())
    if found.closed_form and "sqrt" not in "".join(found.closed_form):
        point = problem.start
        for _ in range(30):
            point = problem.update(point)
        values = [float(exactly(formula, k=Fraction(30))) for formula in found.closed_form]
        if not np.allclose(values, point, 1e-7, 1e-10):
            yield f"the closed form gives {values}, and the run {point}"
    steps = found.iterations_for_bits
    if steps is not None and steps < 60 and found.limit_kind != "ridge":
        points = [fine.start]
        for _ in range(steps):
            points.append(fine.update(points[-1]))
        errors = abs(np.array(points, float) - found.limit).max(-1) * 2**24
        unique = found.standard_errors or all(
            b.method != "numerical" for b in fine.model.maximisations
        )
        # Floats hold the limit of a huge parameter to fewer than 24 bits after the point.
        unique = unique and abs(np.array(found.limit)).max() < 1e5
        if unique and (errors[-1] > 1.001 or errors[:-1].min(initial=2) < 0.999):
            yield f"24 bits do not need {steps} iterations"
    if statuses(derivation, "fixed-points")[:1] == ["proved"]:
        low, high = (float(end[0]) for end in problem.model.bounds)
        grid = np.linspace(low, min(high, 50), 500)[1:-1, None]
        moves = (problem.update(grid) - grid)[:, 0]
        small = (abs(moves[:-1]) + abs(moves[1:])) < 4 * (grid[1, 0] - grid[0, 0])
        for turn in grid[:-1, 0][(moves[:-1] * moves[1:] < -1e-24) & small]:
            if not any(
                abs(one.point[0] - turn) < 0.003 * min(high, 50) for one in found.fixed_points
            ):
                yield f"a fixed point near {turn} is not listed"


def run_script(text):
    """What it prints, and its names."""
    names = {"__name__": "__main__"}
    with contextlib.redirect_stdout(io.StringIO()) as printed:
        exec(text, names)
    return printed.getvalue().splitlines(), names


def _script(case, oracle, found, problem):
    lines, names = run_script(python_script(case.spec, True, found))
    start, ours = problem.start.tolist(), problem.update(problem.start)
    theirs = names["m_step"](*names["e_step"](*start), *start)
    if abs(ours).max() < 1e6 and not _is_same_step(oracle, start, theirs, ours):
        yield f"the script steps to {theirs}, and the engine to {ours}"
    top = found.supremum
    if top.kind == "not attained" or top.point is None:
        if "converged" in lines[-1] or "->" not in lines[0]:
            yield f"the script says {lines}"
        return
    values = [float(line.split(" = ")[1]) for line in lines[:-2]]
    if not np.allclose(values, top.point, 1e-7, 1e-9):
        height = oracle.height(values)
        # On a ridge, another point may be as good.
        if height is None or height < found.log_likelihood - 1e3 * _slack(oracle, height):
            yield f"the script says {lines}, not {top.point}"


def _is_same_step(oracle, start, first, second):
    """Where Q has a ridge, any point on it will do."""
    if np.allclose(first, second, 1e-7, 1e-9):
        return True
    heights = [oracle.height(point, oracle.expected(start)) for point in (first, second)]
    return None not in heights and abs(heights[0] - heights[1]) < _slack(oracle, heights[0])


def _verdicts(case):
    for check, expected in case.checks:
        verdict = check_formula(case.spec, True, check)
        statement = verdict.claim.statement
        found = (
            "these data" if "these data" in statement else "always" if verdict.equal else "never"
        )
        if found != expected:
            yield f"{check.formula}: {statement} {verdict.claim.evidence}"
