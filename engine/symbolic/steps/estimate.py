"""The estimate, its standard errors, and how it stands to the limit from the start."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats
from engine.em.information import standard_errors
from engine.numerals import latex, plain, significant
from engine.symbolic.analysis.candidates import Candidate, of_fixed_point, resolution
from engine.symbolic.analysis.limit import same_place
from engine.symbolic.analysis.search import STARTS
from engine.symbolic.results import Claim, Formula, Step, Table
from engine.symbolic.steps.fixed_points import all_found
from engine.symbolic.steps.style import claim, step
from engine.symbolic.steps.supremum import SPURIOUS_SIZE, Top, is_limit, top
from engine.symbolic.steps.work import Work

HIGHEST_SHOWN_DEGREE = 8
EVIDENCE = {
    "candidates": "Every root of the likelihood's derivative was isolated exactly. Interval "
    "arithmetic then compared the log-likelihood there with its limits at both ends of the range.",
    "concave": "Each observed probability is a product of linear functions, so the log-likelihood "
    "is concave. In exact fractions, its slope and curvature here put the global maximum within "
    "two billionths of a standard error.",
    "exact fit": "Here each category's probability is exactly its observed share. By Gibbs' "
    "inequality no probabilities do better.",
}


def estimate_step(work: Work) -> Step:
    found = top(work)
    best, supremum = found.best, found.supremum
    work.report(supremum=supremum)
    notes = [work.warn(sentence) for sentence in _warnings(work, found)]
    claims = list(_claims(work, found))
    if best is None:
        return step("There is no estimate.", remarks=notes, claims=claims)
    height = supremum.log_likelihood if found.escape is None else float(best.height)
    work.report(log_likelihood=height)
    notes += _comparisons(work, found, best)
    left = rf"\ell(\hat{{{work.style.theta}}})" if best.attained else r"\sup \ell"
    shown = Formula((left, rf"\approx {latex(height, 12)}"))
    if not best.attained:
        sentence = "There is no estimate, since no valid point has the highest likelihood."
        return step(sentence, [shown], notes, claims)
    if work.findings.identifiable is False:
        sentence = "There is no single estimate. This is the highest log-likelihood found."
        return step(sentence, [shown], notes)
    errors = _errors(work, best)
    work.report(
        estimate=tuple(best.at.tolist()),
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
            significant(best.at[row], 12),
            significant(None if errors is None else errors[row], 7),
        )
        for row, symbol in enumerate(work.parameters)
    ]
    meaning = "the point of highest likelihood in the valid range, its boundary included"
    return step(
        f"The estimate is {meaning if found.escape is None else 'the best regular maximum'}. Its "
        "standard errors come from the observed information.",
        [*_exactly(work, found), shown],
        notes,
        claims,
        Table(("Parameter", "Estimate", "Standard error"), tuple(rows)),
    )


@np.errstate(all="ignore")
def _errors(work: Work, best: Candidate) -> Floats | None:
    if best.on_boundary:
        return None
    observed = work.problem.observed_information(best.at)
    complete = work.problem.complete_information(best.at)
    errors = standard_errors(observed)
    # Where a parameter's curvature is 0, rounding leaves a trace of the complete information.
    curved = observed.diagonal() > 1e-13 * complete.diagonal()
    return errors if np.isfinite(errors).all() and curved.all() else None


def _warnings(work: Work, found: Top) -> Iterator[str]:
    if found.escape is not None:
        ending = "The estimate is the best regular maximum, not the highest point."
        yield (
            f"The likelihood is unbounded: it grows without limit as {work.towards(found.escape)}, "
            "where a component shrinks onto one value. "
            + (ending if found.best else "No regular maximum was found.")
            + f" Higher maxima with a narrow component on fewer than {SPURIOUS_SIZE} values were "
            "set aside as spurious; they are among the fixed points." * bool(found.spurious)
        )
    elif found.best and not found.best.attained:
        why = ", where the formulas have no value" * bool(np.isfinite(found.best.at).all())
        yield (
            "The likelihood has no maximum. The log-likelihood approaches its supremum, "
            f"{plain(found.supremum.log_likelihood, 9)}, as {work.towards(found.best.at)}"
            f"{why}, but does not attain it."
        )


def _comparisons(work: Work, found: Top, best: Candidate) -> Iterator[str]:
    limit, floor = work.limit, best.height - 1e3 * resolution(work.problem, best.height)
    place = f"{work.where(best.at)}, with log-likelihood {plain(float(best.height), 9)}"
    reached = is_limit(work, best.at) or (
        limit is not None and of_fixed_point(work.problem, limit).height >= floor
    )
    lower = [
        one.rest
        for one in all_found(work)
        if one.rest.stability == "stable"
        and not any(
            same_place(work.problem, one.rest.point, t.at)
            for t in (best, *found.tied)
            if t.attained
        )
        and of_fixed_point(work.problem, one.rest).height < floor
    ]
    if not reached and "limit" not in work.skipped and (best.attained or limit):
        fate = "does not lead to the highest likelihood"
        if limit and work.findings.limit_kind != "saddle":
            gap = float(best.height - of_fixed_point(work.problem, limit).height)
            fate = f"leads to a worse maximum, whose log-likelihood is {plain(gap, 4)} lower"
        yield work.warn(f"This start {fate}." + f" The best found is at {place}." * best.attained)
    elif lower:
        yield work.note(
            f"Other starts lead to a lower maximum, at {work.where(lower[0].point)}, with "
            f"log-likelihood {plain(lower[0].log_likelihood, 9)}."
        )
    others = [t for t in found.tied if t.attained and not same_place(work.problem, t.at, best.at)]
    if others and work.findings.identifiable is not False:
        swapped = ", as when two labels are swapped" * (_errors(work, best) is not None)
        yield work.note(
            f"Another point fits as well, at {work.where(others[0].at)}: the data cannot tell "
            f"the two apart{swapped}."
        )


def _exactly(work: Work, found: Top) -> Iterator[Formula]:
    root, write = found.root, work.style.plain
    if root and root.expression is not None:
        yield Formula((rf"\hat{{{work.style.theta}}}", f"= {write(root.expression)}"))
    elif root and root.polynomial.degree() <= HIGHEST_SHOWN_DEGREE:
        whole = root.polynomial.clear_denoms()[1].as_expr(work.parameters[0])
        yield Formula((*write.pieces(whole), "= 0"), caption="The estimate is a root of:")


def _claims(work: Work, found: Top) -> Iterator[Claim]:
    statement = "No point in the valid range has a higher likelihood."
    if found.escape is not None:
        evidence = "Towards that limit it was seen to grow like a logarithm."
        yield Claim("The likelihood is unbounded.", "checked numerically", evidence)
        if found.best:
            evidence = f"It was compared with the limits from {STARTS} seeded random starts."
            statement = "The estimate is the highest regular maximum that was found."
            yield Claim(statement, "checked numerically", evidence)
    elif found.proof:
        yield claim(statement, True, EVIDENCE[found.proof])
    else:
        evidence = (
            f"It is the highest of the limits of EM from {STARTS} seeded starts, and of climbs "
            "from all over the range that can also reach its boundary and infinity."
        )
        if found.root or (work.likelihood and len(work.parameters) == 1):
            evidence = "It is the highest of the stationary points and ends, in high precision."
        yield Claim(statement, "checked numerically", evidence)
