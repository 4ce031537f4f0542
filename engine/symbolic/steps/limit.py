"""The run from the model's own start: its first steps, its limit and its rate there."""

import numpy as np
import sympy as sp

from engine.em.driver import Trace
from engine.numerals import latex, significant
from engine.symbolic.algebra.identities import vanishes
from engine.symbolic.algebra.notation import about
from engine.symbolic.algebra.orbit import Orbit
from engine.symbolic.algebra.reals import Real
from engine.symbolic.analysis.rest import Rest
from engine.symbolic.numeric.stability import NEUTRAL, is_ridge
from engine.symbolic.results import Claim, ErrorLaw, Formula, LimitKind, Step, Table
from engine.symbolic.steps.closed_form import general_law
from engine.symbolic.steps.style import chain, claim, listed, step
from engine.symbolic.steps.work import Work

MOST_COLUMNS = 7
MOST_LIMITS = 3
NO_LIMIT = "No limit was found from this start, so there is nothing to measure."
KINDS: dict[LimitKind, str] = {
    "boundary": "EM ends on the boundary of the valid range, at {}.",
    "saddle": "From this start EM stops at {}, which is a saddle or another fixed point that is "
    "not a maximum: a start slightly off it leads to a higher likelihood.",
    "sublinear": "Convergence to {} is sublinear: the rate there is 1, so the error shrinks like "
    "a power of the step number, and is far larger than the last step.",
    "ridge": "EM stops at {}, on a ridge of equally good values; where on it depends on the start.",
}


def iterations_step(work: Work) -> Step:
    model, trace, most = work.model, work.opening, MOST_COLUMNS - 2
    hidden = [row for row, cell in enumerate(model.statistics) if cell not in model.seen_counts]
    hidden = hidden if model.counts and len(hidden) + len(work.names) <= most else []
    columns = [np.array(list(map(work.entries, trace.iterates)))[:, :most]]
    columns += [work.problem.e_step(trace.iterates)[:, hidden]] if hidden else []
    rows = np.column_stack([*columns, trace.log_likelihoods])
    names = [*work.names[:most], *(work.name(model.statistics[row]) for row in hidden)]
    height = "log posterior" if model.has_prior else "log-likelihood"
    return step(
        "The algorithm run from the start."
        + " Each row's expected counts come from that row's parameters." * bool(hidden)
        + f" The first {most} parameters are shown." * (len(work.names) > most),
        claims=[] if model.is_exact else [_rises(work.run or trace, height)],
        table=Table(
            ("k", *names, height),
            tuple((str(k), *(f"{v:#.7g}" for v in row)) for k, row in enumerate(rows + 0)),
        ),
    )


def _rises(trace: Trace, height: str) -> Claim:
    heights = trace.log_likelihoods[np.isfinite(trace.log_likelihoods)]
    falls = bool((np.diff(heights) < -1e-9 * (1 + abs(heights[1:]))).any())
    how = "Rounding lowered it within" if falls else "Up to rounding, it held at each of"
    return Claim(
        f"The {height} never falls along this run.",
        "not established" if falls else "checked numerically",
        f"{how} the first {len(heights) - 1:,} steps.",
    )


def limit_kind(work: Work, rest: Rest) -> LimitKind:
    if not np.isfinite(rest.log_likelihood):
        return "degenerate"
    if rest.moduli[-1] > 1 + NEUTRAL:
        return "saddle"
    if rest.moduli[-1] > 1 - 1e-9 and not (rest.rough and rest.on_boundary):
        return "ridge" if rest.rough or _is_flat(work, rest) else "sublinear"
    return "boundary" if rest.on_boundary else "interior"


def _is_flat(work: Work, rest: Rest) -> bool:
    """At rate 1, a run that has nevertheless arrived stands on a continuum of fixed points."""
    if work.orbit:
        return False
    arrived = work.run is not None and work.run.remaining_error < 1e-8
    return is_ridge(work.problem, rest.point, rest.slope) or arrived


def limit_step(work: Work) -> Step:
    rest, style, orbit = work.limit, work.style, work.orbit
    if rest is None:
        return _without_limit(work)
    kind = limit_kind(work, rest)
    work.report(
        limit=work.entries(rest.point),
        limit_kind=kind,
        limit_log_likelihood=work.likelihood_at(rest.fine, rest.log_likelihood),
    )
    remarks = [work.note(KINDS[kind].format(work.where(rest.point)))] if kind in KINDS else []
    lefts = [rf"\lim_{{{style.k} \to \infty}} {style.at(s, style.k)}" for s in work.parameters]
    if not orbit:
        assert work.run is not None
        steps = f"{len(work.run.iterates) - 1:,} plain steps"
        steps += " and then accelerated" * (not work.run.converged)
        digits = "60-digit" if rest.fine.dtype == object else "floating-point"
        found = f"Newton's method in {digits} arithmetic confirmed a fixed point there"
        places = 7 if rest.rough else 12
        formulas = [
            Formula((left, about(v, places))) for left, v in zip(lefts, rest.point, strict=True)
        ]
        if len(formulas) > MOST_LIMITS:
            pairs = zip(work.parameters, rest.point, strict=True)
            formulas = [Formula(listed([rf"{style.plain(s)} \to {latex(v, 7)}" for s, v in pairs]))]
        return step(
            "Where EM goes from the start.",
            formulas,
            remarks,
            [
                Claim(
                    "EM goes to this point.",
                    "checked numerically",
                    f"EM was followed for {steps}, and "
                    f"{'stood still there' if rest.rough else found}.",
                )
            ],
        )
    law, write = orbit.law, style.plain
    work.report(exact_limit=(work.text(orbit.limit),))
    general = general_law(work, law).fixed if orbit.limit == law.fixed else orbit.limit
    exact = chain(lefts[0], write.pieces(orbit.limit))
    approximate = () if orbit.limit.is_Integer else (about(orbit.limit, 12),)
    if orbit.limit == orbit.start:
        evidence = "The map takes the start to itself exactly."
    elif orbit.is_clipped:
        evidence = "The iterates move steadily towards a fixed point beyond this end of the range."
    elif law.kind == "constant":
        evidence = "The first step lands there."
    elif law.kind == "parabolic":
        evidence = "In the closed form, the denominator grows with k and never passes through 0."
    else:
        evidence = (
            f"The factor is {significant(float(law.rate))}, below 1, so its k-th power tends to 0."
        )
    return step(
        "Where EM goes from the start: let k grow in the closed form.",
        [Formula(chain(lefts[0], write.pieces(general)), (*exact, *approximate))],
        remarks,
        [claim("EM converges to this value.", _is_limit(work, orbit), evidence)],
    )


def _is_limit(work: Work, orbit: Orbit) -> bool:
    if ratio := work.rational_map:
        return ratio.leads_to(Real.of(orbit.start), Real.of(orbit.limit))
    # A constant map that is a surd has no rational form.
    return work.has_checked_map and vanishes(orbit.law.value - orbit.limit)


def _without_limit(work: Work) -> Step:
    assert work.run is not None
    points = work.run.iterates
    halfway, last = abs(points[len(points) // 2]), abs(points[-1])
    runs_off = bool(
        (last > 1.01 * halfway)[np.isinf(np.subtract(*work.built.numeric.bounds))].any()
    )
    if work.run.stop == "degenerate" or runs_off or last.max() > 1e9 * (1 + abs(points[0]).max()):
        work.report(limit_kind="degenerate")
        cause = (
            "From this start the fit degenerates: a component collapses onto one value, or a "
            "parameter runs off to infinity."
        )
    else:
        cause = "EM did not settle from this start."
    reached = f"After {len(points) - 1:,} steps it stood at {work.where(points[-1])}."
    return step(work.note(f"{cause} {reached}"))


def rate_step(work: Work) -> Step:
    rest, orbit, style = work.limit, work.orbit, work.style
    if rest is None or rest.rate is None:
        return step(NO_LIMIT)
    rate = float(orbit.rate) if orbit else rest.rate
    # A conditional M-step slows EM by more than the missing information does.
    regular = work.model.is_exact and not rest.on_boundary and rate <= 1
    work.report(rate=rate, missing_information=rate if regular else None)
    rho, value = (
        style.letter(r"\rho"),
        about(orbit.rate if orbit else rate, 6 if rest.rough else 10),
    )
    formulas, claims = [], []
    if orbit:
        law, write = orbit.law, style.plain
        work.report(exact_rate=work.text(orbit.rate))
        if orbit.limit == law.fixed:
            work.report(error_law=ErrorLaw(float(law.fixed), rate, float(law.bend)))
        general = general_law(work, law).rate if orbit.limit == law.fixed else orbit.rate
        slope = (f"M'({style.star(law.symbol)})",)
        exact = (
            *chain(rho, slope, write.pieces(orbit.rate)),
            *[value] * (not orbit.rate.is_Integer),
        )
        formulas.append(Formula(chain(rho, slope, write.pieces(general)), exact))
        if not orbit.is_clipped:
            derivative = sp.diff(law.value, law.symbol).xreplace({law.symbol: orbit.limit})
            claims.append(
                claim(
                    "This is the map's derivative at the limit.",
                    work.has_checked_map and vanishes(derivative - orbit.rate),
                    "The two agree in exact arithmetic.",
                )
            )
    else:
        formulas.append(Formula((rho, value)))
    sizes = ", ".join(significant(round(size, 12), 6) for size in rest.moduli[::-1][:MOST_COLUMNS])
    which = "All the" if len(rest.moduli) <= MOST_COLUMNS else "The largest"
    if regular:
        formulas.append(_information(work, rest))
    return step(
        "Near the limit, each step multiplies the error by the rate: the derivative of the EM "
        "map there, or with several parameters its largest eigenvalue.",
        formulas,
        [
            f"{which} eigenvalues, in size: {sizes}." * (len(rest.moduli) > 1),
            _meaning(rate, rest),
        ],
        claims,
    )


def _information(work: Work, rest: Rest) -> Formula:
    observed, complete = r"I_{\mathrm{observed}}", r"I_{\mathrm{complete}}"
    left = f"M'({work.style.theta}^{{\\ast}})"
    caption = "Inside the valid range, the derivative is the fraction of missing information:"
    if len(work.parameters) > 1:
        return Formula((left, f"= I - {complete}^{{-1}} {observed}"), caption=caption)
    top = work.problem.observed_information(rest.point)[0, 0]
    bottom = work.problem.complete_information(rest.point)[0, 0]
    symbols = left, rf"= 1 - \frac{{{observed}}}{{{complete}}}"
    return Formula(
        symbols, (*symbols, rf"\approx 1 - \frac{{{latex(top)}}}{{{latex(bottom)}}}"), caption
    )


def _meaning(rate: float, rest: Rest) -> str:
    if rate > 1:
        return "A rate above 1 means that this point repels: a start slightly off it moves away."
    if rest.on_boundary and not rest.rough:
        return (
            "On the boundary the rate is not a fraction of missing information; it is the "
            "derivative of the map itself, taken from inside the range."
        )
    if rate == 1 and not rest.on_boundary:
        return "In some direction the observed data hold none of the complete data's information."
    gain = f" Each step gains {-np.log2(rate):.4g} bits." if 0 < rate < 1 else ""
    if rest.rough:
        return gain.strip()
    worst = ", in the worst direction" * (len(rest.point) > 1)
    return f"{100 * rate:.4g}% of the information is missing{worst}.{gain}"
