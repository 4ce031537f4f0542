"""A statement model's run, its estimate, and the information behind its standard errors."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
import sympy as sp

from engine.arrays import Floats
from engine.em.information import inverse_information
from engine.intervals import Z_95
from engine.numerals import latex, percent, plain, significant
from engine.symbolic.analysis.accuracy import progress
from engine.symbolic.analysis.limit import Rest
from engine.symbolic.analysis.statements import Maximum, is_spurious, maxima, starts_for
from engine.symbolic.results import Claim, Formula, LimitKind, Step, Supremum, Table
from engine.symbolic.steps.errors import measured_bits
from engine.symbolic.steps.limit import KINDS, MOST_COLUMNS, NO_LIMIT
from engine.symbolic.steps.statement_work import StatementWork
from engine.symbolic.steps.style import step

# The least share of the complete information that differences can tell from none.
FLAT = 1e-6


def iterations_step(work: StatementWork) -> Step:
    trace, shown = work.run, min(len(work.names), MOST_COLUMNS - 2)
    pairs = zip(trace.iterates[:13], trace.log_likelihoods, strict=False)
    rows = [
        (str(k), *(f"{v:#.7g}" for v in (*work.entries(p)[:shown], h)))
        for k, (p, h) in enumerate(pairs)
    ]
    heights = trace.log_likelihoods[np.isfinite(trace.log_likelihoods)]
    falls = bool((np.diff(heights) < -1e-9 * (1 + abs(heights[1:]))).any())
    what = "log posterior" if work.model.priors else "log-likelihood"
    evidence = (
        f"{'Rounding lowered it within' if falls else 'Up to rounding, it held at each of'} the "
        f"first {len(heights) - 1:,} steps."
    )
    status = "not established" if falls else "checked numerically"
    return step(
        "The algorithm run from the start."
        + f" The first {shown} parameters are shown." * (shown < len(work.names)),
        claims=[Claim(f"The {what} never falls along this run.", status, evidence)],  # type: ignore[arg-type]
        table=Table(("k", *work.names[:shown], what), tuple(rows)),
    )


@lru_cache(maxsize=1)
def _rest(work: StatementWork) -> Rest | None:
    if not (limit := work.limit):
        return None
    slope = work.problem.jacobian(limit.point)
    return Rest(limit.point, limit.point, limit.height, slope, limit.on_boundary)


def limit_step(work: StatementWork) -> Step:
    limit, rest = work.limit, _rest(work)
    if not limit or not rest:
        work.report(limit_kind="degenerate" if work.run.stop == "degenerate" else "unknown")
        cause = (
            "From this start EM does not settle: a component collapses, or a parameter runs off "
            "to infinity."
        )
        reached = (
            f"After {len(work.run.iterates) - 1:,} steps it stood at "
            f"{work.where(work.run.iterates[-1])}."
        )
        return step(work.note(f"{cause} {reached}"))
    # Differences give the rate to about six places.
    rate = round(float(np.nan_to_num(rest.moduli[-1])), 6)
    kind: LimitKind = (
        "saddle"
        if rate > 1.001
        else "boundary"
        if limit.on_boundary
        else "ridge"
        if rate > 0.99999
        else "interior"
    )
    work.report(
        limit=work.entries(limit.at),
        limit_kind=kind,
        limit_log_likelihood=work.likelihood(limit),
        rate=rate,
    )
    told = KINDS.get(kind, "EM goes to {}.").format(work.where(limit.at))
    evidence = "EM was followed from the start, and then accelerated until it stood still."
    return step(
        work.note(told) if kind in KINDS else told,
        [
            Formula(
                (r"\rho", rf"\approx {latex(rate, 6)}"),
                caption="Near there each step multiplies the error by the rate:",
            )
        ],
        claims=[Claim("EM goes to this point.", "checked numerically", evidence)],
    )


def bits_step(work: StatementWork) -> Step:
    rest = _rest(work)
    return (
        measured_bits(work, progress(work.problem, work.run, rest, work.bits))
        if rest
        else step(NO_LIMIT)
    )


def _can_collapse(work: StatementWork) -> bool:
    """Whether a component has a place and a spread of its own, with nothing to hold them."""
    model = work.model
    held = {s for value, _ in model.parameters.priors for s in value.free_symbols}
    held |= {
        s
        for s, ends in model.parameters.limits.items()
        if any(e.is_finite and e != 0 for e in ends)
    }
    hidden = any(
        line.role == "finite" and line.column is None and not line.per for line in model.lines
    )
    for index, line in enumerate(model.lines):
        if (
            hidden
            and line.role == "leaf"
            and line.column is not None
            and (model.sheet.low == model.sheet.high)[line.column].any()
        ):
            laws = [
                p.call.law
                for p in model.pieces
                if p.line == index and p.call and not p.call.law.whole
            ]
            for law in laws if len(set(laws)) > 1 else ():
                others = sp.Tuple(*(other.deviation for other in laws if other != law)).free_symbols
                own = (law.deviation.free_symbols & set(model.parameters.free)) - others - held
                if own and (law.mean / law.deviation).has(*model.parameters.free):
                    return True
    return False


@lru_cache(maxsize=1)
def _found(work: StatementWork) -> list[Maximum]:
    found, collapses = maxima(work.problem, work.limit), _can_collapse(work)
    return [
        one
        for one in found
        if not (collapses and one is not work.limit and is_spurious(work.problem, one.point))
    ]


def supremum(work: StatementWork) -> Supremum:
    """Its height includes any prior."""
    best = next(iter(_found(work)), None)
    point = tuple(best.point.tolist()) if best else None
    if best is None or _can_collapse(work):
        return Supremum("unbounded" if _can_collapse(work) else "not attained", np.inf, (), point)
    return Supremum("attained", best.height, work.entries(best.at), point)


@lru_cache(maxsize=1)
@np.errstate(all="ignore")
def _information(work: StatementWork) -> tuple[Floats, Floats, Floats] | None:
    """At the estimate: complete, observed, and the observed as shares of the complete."""
    found = _found(work)
    if not found or found[0].on_boundary:
        return None
    complete, observed = (
        f(found[0].point)
        for f in (work.problem.complete_information, work.problem.observed_information)
    )
    inverse, regular = inverse_information(complete)
    usable = regular.all() and np.isfinite(observed).all()
    return (
        complete,
        observed,
        np.sort(np.linalg.eigvals(inverse @ observed).real) if usable else np.zeros(1),
    )


def _covariance(work: StatementWork) -> Floats | None:
    information = _information(work)
    if information is None or information[2][0] < FLAT:
        return None
    return work.matrix[:, :-1] @ inverse_information(information[1])[0] @ work.matrix[:, :-1].T


def estimate_step(work: StatementWork) -> Step:
    found, information = _found(work), _information(work)
    if not found:
        return step(
            work.note("No maximum was found: from every start tried, EM degenerates or runs off.")
        )
    best, covariance = found[0], _covariance(work)
    work.report(supremum=supremum(work), log_likelihood=work.likelihood(best))
    notes = list(_comparisons(work, found))
    height = Formula((r"\ell(\hat{\theta})", rf"\approx {latex(work.likelihood(best), 12)}"))
    if information is not None and covariance is None:
        work.report(identifiable=False if abs(information[2][0]) < FLAT else None)
        cause = (
            "The likelihood is flat or still rising in some direction at the best point found, so "
            f"there is no single estimate. That point is {work.where(best.at)}."
        )
        return step(work.note(cause), [height], notes)
    values, errors = (
        work.entries(best.at),
        None if covariance is None else np.sqrt(abs(covariance.diagonal())),
    )
    work.report(
        estimate=values,
        standard_errors=None if errors is None else tuple(errors.tolist()),
        identifiable=None if errors is None else True,
    )
    if errors is None:
        notes.append(
            work.note(
                "The estimate lies on the boundary of the valid range, so standard errors "
                "have no meaning."
            )
        )
    rows = [
        (
            name,
            significant(value, 9),
            significant(error, 4),
            "–"
            if errors is None
            else (
                f"{significant(value - Z_95 * error, 4)} to {significant(value + Z_95 * error, 4)}"
            ),
        )
        for name, value, error in zip(
            work.names,
            values,
            np.full(len(values), np.nan) if errors is None else errors,
            strict=True,
        )
    ]
    evidence = (
        f"It was compared with the limits of EM from {starts_for(work.problem)} seeded random "
        "starts, which can miss a maximum."
    )
    what = "posterior mode" if work.model.priors else "maximum of the likelihood"
    return step(
        f"The estimate is the highest {what} that was found. Each interval is 1.96 standard "
        "errors either side.",
        [height],
        notes,
        [
            Claim(
                "The estimate is the highest regular maximum that was found.",
                "checked numerically",
                evidence,
            )
        ],
        Table(("Parameter", "Estimate", "Standard error", "95% interval"), tuple(rows)),
    )


def _comparisons(work: StatementWork, found: list[Maximum]) -> Iterator[str]:
    best, *lower = found
    if work.limit and best is not work.limit:
        gap = plain(best.height - work.limit.height, 4)
        yield work.warn(
            f"This start leads to a worse point, whose log-likelihood is {gap} lower. The best "
            f"found is at {work.where(best.at)}."
        )
    elif lower:
        yield work.note(
            "Other starts stop lower, at a log-likelihood of "
            f"{plain(work.likelihood(lower[0]), 9)} or less."
        )
    if _can_collapse(work):
        yield work.warn(
            "The likelihood is unbounded, since a component can shrink onto one value. The "
            "estimate is the best regular maximum, not the highest point."
        )


def information_step(work: StatementWork) -> Step:
    information, covariance = _information(work), _covariance(work)
    if information is None or covariance is None:
        return step("There are no standard errors here, so there is nothing to derive.")
    complete, observed, shares = information
    missing = max(0.0, round(1 - float(shares[0]), 7))
    work.report(missing_information=missing)
    errors = np.sqrt(abs(covariance.diagonal()))
    with np.errstate(all="ignore"):
        correlations = np.nan_to_num(covariance / np.outer(errors, errors))
    rows, free = [], work.problem.model.parameters
    columns = [work.names.index(name) for name in free]
    for row, (name, place) in enumerate(zip(free, columns, strict=True)):
        other = max(
            (c for c in columns if c != place),
            key=lambda c: abs(correlations[place, c]),
            default=None,
        )
        strongest = (
            "–"
            if other is None
            else f"{significant(round(correlations[place, other], 3))} with {work.names[other]}"
        )
        parts = (
            complete[row, row],
            round(1 - observed[row, row] / complete[row, row], 7) * complete[row, row],
            observed[row, row],
        )
        rows.append((name, *(significant(part, 5) for part in parts), strongest))
    return step(
        "By Louis' identity, the observed information is what complete data would hold, less what "
        "is missing. Its inverse is the estimate's covariance. The table has each matrix's "
        "diagonal.",
        [
            Formula((r"I_{\mathrm{complete}}", r"= -\frac{\partial^{2} Q}{\partial \theta^{2}}")),
            Formula(
                (
                    r"I_{\mathrm{observed}}",
                    r"= I_{\mathrm{complete}} - I_{\mathrm{missing}}",
                    r"= -\frac{\partial^{2} \ell}{\partial \theta^{2}}",
                )
            ),
            Formula(
                (
                    r"I_{\mathrm{missing}}",
                    r"= \mathrm{Var}\left[\text{complete score} \mid \text{data}\right]",
                )
            ),
        ],
        [
            f"In the worst direction, {percent(missing)} of the information is missing.",
            "The observed information is found by differencing the exact score, and the missing "
            "information by subtraction."
            + " Both include the prior's curvature."
            * bool(work.model.priors),
        ],
        table=Table(
            ("Parameter", "Complete", "Missing", "Observed", "Strongest correlation"), tuple(rows)
        ),
    )
