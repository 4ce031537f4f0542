"""The best maximum found, its standard errors, and how it stands to the limit from the start."""

from collections.abc import Iterator

import numpy as np

from engine.em.information import standard_errors
from engine.symbolic.algebra.factors import degree
from engine.symbolic.algebra.families import M, N
from engine.symbolic.algebra.model import CellModel, MixtureModel
from engine.symbolic.algebra.notation import decimal
from engine.symbolic.analysis.limit import Rest, same_height, same_place, sharpened
from engine.symbolic.analysis.search import STARTS
from engine.symbolic.numeric.columns import columns
from engine.symbolic.results import Claim, Formula, Step, Table
from engine.symbolic.steps.fixed_points import all_found, census
from engine.symbolic.steps.style import number, step
from engine.symbolic.steps.work import Work

HIGHEST_SHOWN_DEGREE = 8
# A normal component this much narrower than the widest, on this few values, fits only chance.
SPURIOUS_WIDTH = 0.1
SPURIOUS_SIZE = 5


def estimate_step(work: Work) -> Step:
    maxima = [one.rest for one in all_found(work) if one.rest.stability in ("stable", "neutral")]
    spurious = [r for r in maxima if _is_spurious(work, r) and not _is_limit(work, r)]
    maxima = [rest for rest in maxima if not any(rest is other for other in spurious)]
    best = _best(work, maxima)
    if best is None:
        cause = "No maximum was found: the likelihood keeps rising as the fit degenerates."
        return step(work.note(cause))
    tied = [rest for rest in maxima if same_height(rest.log_likelihood, best.log_likelihood)]
    work.report(log_likelihood=best.log_likelihood)
    height = Formula(
        (rf"\ell(\hat{{{work.style.theta}}})", rf"\approx {decimal(best.log_likelihood, 12)}")
    )
    notes = [work.note(sentence) for sentence in _comparisons(work, best, maxima, tied, spurious)]
    if work.findings.identifiable is False:
        sentence = "There is no single estimate. This is the highest log-likelihood found."
        return step(sentence, [height], notes)
    spreads = standard_errors(work.problem.observed_information(best.point))
    regular = best.stability == "stable" and not best.on_boundary and np.isfinite(spreads).all()
    errors = spreads if regular else None
    work.report(
        estimate=tuple(best.point.tolist()),
        standard_errors=None if errors is None else tuple(errors.tolist()),
    )
    if errors is None:
        where = (
            "lies on the boundary of the valid range"
            if best.on_boundary
            else "is where the likelihood is flat in some direction"
        )
        notes.append(work.note(f"The estimate {where}, so standard errors have no meaning."))
    rows = [
        (
            work.name(symbol),
            number(best.point[row], 12),
            number(None if errors is None else errors[row]),
        )
        for row, symbol in enumerate(work.parameters)
    ]
    return step(
        "The estimate is the highest maximum of the likelihood that was found. Its standard "
        "errors come from the observed information.",
        [*_exactly(work, best), height],
        notes,
        [_global_claim(work, best)],
        Table(("Parameter", "Estimate", "Standard error"), tuple(rows)),
    )


def _is_limit(work: Work, rest: Rest) -> bool:
    return work.limit is not None and same_place(work.problem, rest.point, work.limit.point)


def _best(work: Work, maxima: list[Rest]) -> Rest | None:
    """Of the highest, the limit from the start; or else the one nearest to the start."""
    if not maxima or _is_beaten_at_infinity(work, maxima[0]):
        return None
    tied = [rest for rest in maxima if same_height(rest.log_likelihood, maxima[0].log_likelihood)]
    if any(_is_limit(work, rest) for rest in tied):
        return work.limit
    start, unit = work.problem.start, work.problem.units
    nearest = min(tied, key=lambda rest: (((rest.point - start) / unit) ** 2).sum())
    return nearest if census(work) else sharpened(work.problem, nearest.point) or nearest


def _is_beaten_at_infinity(work: Work, best: Rest) -> bool:
    """Whether the run from the start goes off for ever, to as high a likelihood."""
    if work.limit is not None or work.run is None or work.run.stop == "degenerate":
        return False
    flat = best.stability == "neutral" and sharpened(work.problem, best.point) is None
    return flat or bool(work.run.log_likelihoods[-1] > best.log_likelihood)


def _free_normals(work: Work) -> list[int]:
    """The normal components of a mixture whose width is a parameter of their own."""
    if not isinstance(work.model, MixtureModel):
        return []
    if sum(not c.distribution.support.discrete for c in work.model.components) < 2:
        return []
    widths = [c.distribution.deviation for c in work.model.components]
    return [
        row
        for row, component in enumerate(work.model.components)
        if M in component.statistics
        and component.distribution.mean.free_symbols
        and widths[row].free_symbols
        - set().union(*(w.free_symbols for w in widths[:row] + widths[row + 1 :]))
    ]


def _is_spurious(work: Work, rest: Rest) -> bool:
    if not (rows := _free_normals(work)):
        return False
    assert isinstance(work.model, MixtureModel)
    widths = np.array(work.problem.formulas.deviations(columns(rest.point)), float)
    sums = dict(zip(work.model.statistics, work.problem.e_step(rest.point), strict=True))
    return any(
        widths[row] < SPURIOUS_WIDTH * widths.max()
        and sums[work.model.components[row].statistics[N]] < SPURIOUS_SIZE
        for row in rows
    )


def _comparisons(
    work: Work, best: Rest, maxima: list[Rest], tied: list[Rest], spurious: list[Rest]
) -> Iterator[str]:
    limit, lower = work.limit, [rest for rest in maxima if not any(rest is top for top in tied)]
    lower = [rest for rest in lower if rest.stability == "stable"]
    reached = limit is not None and same_height(limit.log_likelihood, best.log_likelihood)
    if not reached and "limit" not in work.skipped:
        fate = "does not lead to the best maximum"
        if limit and work.findings.limit_kind != "saddle":
            fate = (
                f"leads to a worse maximum, with log-likelihood {number(limit.log_likelihood, 9)}"
            )
        yield (
            f"This start {fate}. The best found is at {work.where(best.point)}, with "
            f"log-likelihood {number(best.log_likelihood, 9)}."
        )
    elif lower:
        yield (
            f"Other starts lead to a lower maximum, at {work.where(lower[0].point)}, with "
            f"log-likelihood {number(lower[0].log_likelihood, 9)}."
        )
    others = [rest for rest in tied if not same_place(work.problem, rest.point, best.point)]
    if others and work.findings.identifiable is not False:
        yield (
            f"Another maximum fits exactly as well, at {work.where(others[0].point)}: the data "
            "cannot tell the two apart, as when two labels are swapped."
        )
    if _free_normals(work):
        higher = sum(rest.log_likelihood > best.log_likelihood for rest in spurious)
        yield (
            "The likelihood is unbounded, since a normal component can shrink onto one value; the "
            "estimate is the best proper maximum."
            + f" Higher maxima with a narrow component on fewer than {SPURIOUS_SIZE} values were "
            "set aside as spurious; they are among the fixed points." * bool(higher)
        )


def _exactly(work: Work, best: Rest) -> Iterator[Formula]:
    exact = census(work)
    root = exact and exact.root_at(best)
    if not root:
        return
    write, left = work.style.plain, rf"\hat{{{work.style.theta}}}"
    if root.polynomial.degree() <= 2:
        yield Formula((left, f"= {write(root.value)}"))
    elif root.polynomial.degree() <= HIGHEST_SHOWN_DEGREE:
        whole = root.polynomial.clear_denoms()[1].as_expr()
        yield Formula((*write.pieces(whole), "= 0"), caption="The estimate is a root of:")


def _global_claim(work: Work, best: Rest) -> Claim:
    statement = "No point in the valid range has a higher likelihood."
    bounded = all(end.is_finite for end in work.interval)
    if census(work) and (bounded or (work.proof and work.proof.route)):
        evidence = (
            "A maximum is a fixed point of EM, and every fixed point was found exactly; their "
            "log-likelihoods were then compared in high precision."
        )
        return Claim(statement, "proved", evidence)
    if _is_concave(work) and best.stability == "stable":
        evidence = (
            "Each observed probability is a product of linear functions, so the log-likelihood "
            "is concave, and a local maximum is the global one."
        )
        return Claim(statement, "proved", evidence)
    if _free_normals(work):
        statement = "No proper maximum has a higher likelihood."
    how = "the fixed points" if census(work) else f"the limits from {STARTS} seeded random starts"
    return Claim(statement, "checked numerically", f"It is the highest of {how}.")


def _is_concave(work: Work) -> bool:
    model, region = work.model, work.model.region
    if not isinstance(model, CellModel) or any(degree(joint) > 1 for joint in region.joint):
        return False
    for count, chance in model.probabilities.items():
        for factor, power in region.factorise(chance)[1].items() if model.counts[count] else ():
            # A probability is never negative, so a factor with an odd power keeps its sign.
            signed = power % 2 or region.keeps_sign(factor, region.intervals)
            if not (power > 0 and degree(factor) == 1 and signed):
                return False
    return True
