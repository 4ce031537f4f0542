"""The estimate, its standard errors, and how it stands to the limit from the start."""

from collections.abc import Iterator

import numpy as np

from engine.em.information import inverse_information, standard_errors
from engine.numerals import latex, plain
from engine.symbolic.analysis.candidates import Candidate, of_fixed_point, resolution
from engine.symbolic.analysis.limit import same_place
from engine.symbolic.analysis.rest import SPURIOUS_SIZE
from engine.symbolic.analysis.search import start_count
from engine.symbolic.answer import estimates_table
from engine.symbolic.results import Claim, Formula, Step
from engine.symbolic.steps.fixed_points import all_found
from engine.symbolic.steps.information import Information, information_at_estimate, report_errors
from engine.symbolic.steps.lines import words
from engine.symbolic.steps.style import claim, step
from engine.symbolic.steps.supremum import Top, is_limit, top
from engine.symbolic.steps.work import Work

HIGHEST_SHOWN_DEGREE = 8
# The least share of the complete information that differences can tell from none.
FLAT = 1e-6
# Twice the log-likelihood that a step may still promise at a maximum.
STUCK = 1e-4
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
    if best is None and found.escape is None:
        cause = "No maximum was found: from every start tried, EM degenerates or runs off."
        return step(work.warn(cause))
    work.report(supremum=supremum)
    # Most mixtures of densities are unbounded, and an alarm for each would hide the rarer ones.
    tell = work.note if best and best.attained else work.warn
    notes = list(map(tell, _warnings(work, found)))
    claims = list(_claims(work, found))
    if best is None or supremum.point is None:
        return step("There is no estimate.", remarks=notes, claims=claims)
    height = supremum.log_likelihood if found.escape is None else float(best.height)
    work.report(log_likelihood=(height := work.likelihood_at(best.fine, height)))
    information = information_at_estimate(work)
    has_errors = information is not None and _is_curved(work, information)
    if information and not work.model.is_exact and _is_stuck(work, information):
        cause = (
            f"There is no estimate. At the best point found, {work.where(best.at)}, the likelihood "
            "is still rising but EM can go no further. Either parameters are running off to "
            "infinity, or an argument is at the end of its range in some row."
        )
        return step(work.warn(cause))
    notes += _comparisons(work, found, best, has_errors)
    left = rf"\ell(\hat{{{work.style.theta}}})" if best.attained else r"\sup \ell"
    shown = Formula((left, rf"\approx {latex(height, 12)}"))
    if not best.attained:
        sentence = "There is no estimate, since no valid point has the highest likelihood."
        return step(sentence, [shown], notes, claims)
    if information and not (work.model.is_exact or best.on_boundary):
        # With no formulas to take the rank of, the curvature is all that there is to go by.
        work.report(identifiable=has_errors or (False if abs(information.least) < FLAT else None))
        if not has_errors:
            cause = (
                "The likelihood is flat or still rising in some direction at the best point found, "
                f"so there is no single estimate. That point is {work.where(best.at)}."
            )
            return step(work.note(cause), [shown], notes)
    if work.findings.identifiable is False:
        sentence = "There is no single estimate. This is the highest log-likelihood found."
        return step(sentence, [shown], notes)
    work.report(estimate=work.entries(best.at))
    if information and has_errors:
        report_errors(work, information, best.at)
        if best.on_boundary:
            notes.append(work.note(_held(work, information)))
    else:
        where = (
            "lies on the boundary of the valid range"
            if best.on_boundary
            else "is where the likelihood is flat in some direction"
        )
        notes.append(work.note(f"The estimate {where}, so standard errors have no meaning."))
    meaning = "the point of highest likelihood in the valid range, its boundary included"
    if found.escape is not None:
        meaning = "the best regular maximum"
    elif not work.model.is_exact:
        meaning = f"the highest {'posterior mode' if work.model.has_prior else 'maximum'} found"
    return step(
        f"The estimate is {meaning}."
        + " The next two steps derive its standard errors." * has_errors,
        [*_exactly(work, found), shown],
        notes,
        claims,
        estimates_table(work.names, work.findings, 10 if work.model.is_exact else 8),
    )


def _held(work: Work, found: Information) -> str:
    held = [name for name, error in zip(work.names, found.errors, strict=True) if np.isnan(error)]
    return (
        "The estimate lies on the boundary of the valid range. The standard errors take it to be "
        "known that the truth lies there too, so they can be too small. "
        f"There is none for {words(held)}."
    )


def _is_stuck(work: Work, found: Information) -> bool:
    """Whether an M-step that met no obstacle would still gain."""
    score = found.face.axes @ work.problem.score(found.face.point)
    return bool(score @ inverse_information(found.complete)[0] @ score > STUCK)


def _is_curved(work: Work, found: Information) -> bool:
    if not work.model.is_exact:
        return found.least >= FLAT
    # Where a parameter's curvature is 0, rounding leaves a trace of the complete information.
    curved = found.observed.diagonal() > 1e-13 * found.complete.diagonal()
    return bool(curved.all() and np.isfinite(standard_errors(found.observed)).all())


def _warnings(work: Work, found: Top) -> Iterator[str]:
    if found.escape is not None:
        ending = "The estimate is the best regular maximum, not the highest point."
        where = f"as {work.towards(found.escape)}, where" if found.escape.size else "as"
        yield (
            f"The likelihood is unbounded: it grows without limit {where} "
            "a component shrinks onto one value. "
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


def _comparisons(work: Work, found: Top, best: Candidate, has_errors: bool) -> Iterator[str]:
    limit, floor = work.limit, best.height - 1e3 * resolution(work.problem, best.height)
    place = (
        f"{work.where(best.at)}, with log-likelihood "
        f"{plain(work.likelihood_at(best.fine, best.height), 9)}"
    )
    reached = is_limit(work, best.at) or (
        limit is not None and of_fixed_point(work.problem, limit).height >= floor
    )
    lower = [
        one.rest
        for one in all_found(work)
        if one.rest.attracts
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
            "log-likelihood "
            f"{plain(work.likelihood_at(lower[0].fine, lower[0].log_likelihood), 9)}."
        )
    others = [t for t in found.tied if t.attained and not same_place(work.problem, t.at, best.at)]
    if others and work.findings.identifiable is not False:
        swapped = ", as when two labels are swapped" * has_errors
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
    starts = start_count(work.problem)
    if found.escape is not None and found.escape.size:
        evidence = "Towards that limit it was seen to grow like a logarithm."
        yield Claim("The likelihood is unbounded.", "checked numerically", evidence)
    if found.escape is not None or not work.model.is_exact:
        if found.best:
            evidence = (
                f"It was compared with the limits from {starts} seeded random starts, which can "
                "miss a maximum."
            )
            statement = "The estimate is the highest regular maximum that was found."
            yield Claim(statement, "checked numerically", evidence)
    elif found.proof:
        yield claim(statement, True, EVIDENCE[found.proof])
    else:
        evidence = (
            f"It is the highest of the limits of EM from {starts} seeded starts, and of climbs "
            "from all over the range that can also reach its boundary and infinity."
        )
        if found.root or (work.likelihood and len(work.parameters) == 1):
            evidence = "It is the highest of the stationary points and ends, in high precision."
        yield Claim(statement, "checked numerically", evidence)
