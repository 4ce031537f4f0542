"""Fitted against observed, with a χ² test where the data are counts in classes."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy import special

from engine.numerals import counted, fixed, latex, significant
from engine.symbolic.answer import p_text
from engine.symbolic.results import FitTest, Formula, Step, Table
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.style import step
from engine.symbolic.steps.supremum import top
from engine.symbolic.steps.tallies import LEAST_EXPECTED, Tally
from engine.symbolic.steps.work import Work

MOST_ROWS = 64
POOR = 0.05


def fit_step(work: Work, explanations: Sequence[Explanation]) -> Step:
    if work.findings.estimate is None or not (best := top(work).best):
        return step("There is no estimate, so there is nothing to compare with the data.")
    point = np.array(top(work).supremum.point)
    found = [explanation.comparison(point) for explanation in explanations]
    tallies = [tally for one in found for tally in one.tallies]
    tallies = [t for t in tallies if np.isclose(t.expected.sum(), t.observed.sum(), 1e-4)]
    if not tallies or len(tallies) < sum(len(one.tallies) for one in found):
        return step(
            "The counts that the model expects in classes of these data could not be found."
        )
    untested = next((one.untested for one in found if one.untested), "")
    untested = (
        untested or "the prior holds the estimate back from the best fit" * work.model.has_prior
    )
    sentence = "The counts that the fitted model expects, beside those in the data."
    if untested:
        remarks = [f"No χ² test applies, since {untested}."]
        if any((tally.observed % 1).any() for tally in tallies):
            remarks.append(
                "A value known only to lie in an interval is shared among its classes as the fit "
                "would share it, which flatters the fit."
            )
        table, cut = _table(tallies, None)
        return step(sentence, remarks=[*remarks, cut], table=table)
    pools = [tally.pooled() for tally in tallies]
    table, cut = _table(tallies, pools)
    regular = work.findings.standard_errors and not best.on_boundary
    loose = any(one.binned for one in found) or not regular
    test = fit_test(tallies, pools, size := len(work.parameters), loose)
    remarks = [*_verdict(tallies, pools, size, test), _pooling(tallies, pools, size), cut]
    if test is None:
        return step(sentence, remarks=remarks, table=table)
    work.report(fit=test)
    has_gaps, is_poor = any(one.has_gaps for one in found), max(test.p, test.highest_p or 0) < POOR
    if has_gaps:
        told = (
            "The test of fit also asks whether cells are missing completely at random. The "
            "estimate needs less: gaps may depend on what was seen."
        )
        remarks.append(work.note(told) if is_poor else told)
    elif is_poor:
        work.note(
            f"The model fits the data poorly ({p_text(test)}), so its estimates and standard "
            "errors may mislead."
        )
    formulas = [
        Formula(
            (r"X^{2}", r"= \sum \frac{(O - E)^{2}}{E}", rf"\approx {latex(test.pearson, 5)}"),
            caption="Pearson's statistic and the deviance, over the observed and expected counts:",
        ),
        Formula((r"G^{2}", r"= 2 \sum O \log \frac{O}{E}", rf"\approx {latex(test.deviance, 5)}")),
    ]
    return step(sentence, formulas, remarks, table=table)


def fit_test(
    tallies: Sequence[Tally], pools: Sequence[list[list[int]]], parameters: int, loose: bool = False
) -> FitTest | None:
    """If the fit is `loose`, it may use up fewer degrees of freedom (Chernoff & Lehmann 1954)."""
    observed, expected = np.array(
        [
            (t.observed[g].sum(), t.expected[g].sum())
            for t, own in zip(tallies, pools, strict=True)
            for g in own
        ]
    ).T
    free = len(observed) - len(tallies)
    if free <= parameters or not expected.all():
        return None
    pearson = float(((observed - expected) ** 2 / expected).sum())
    deviance = max(0.0, float(2 * special.xlogy(observed, observed / expected).sum()))
    p, highest = (float(special.chdtrc(df, pearson)) for df in (free - parameters, free))
    return FitTest(
        pearson, deviance, len(observed), free - parameters, p, highest if loose else None
    )


def _verdict(
    tallies: Sequence[Tally],
    pools: Sequence[list[list[int]]],
    parameters: int,
    test: FitTest | None,
) -> Iterator[str]:
    pooled = any(len(group) > 1 for own in pools for group in own)
    sizes = (
        f"{counted(sum(map(len, pools)), 'class', 'classes')}{' after pooling' * pooled}, less "
        f"{counted(len(tallies), 'fixed total')} and {counted(parameters, 'parameter')},"
    )
    if test is None:
        yield f"No test is possible: {sizes} leave no degree of freedom."
        return
    verdict = "The data give no reason to doubt the model."
    if test.p < POOR:
        is_sure = (test.highest_p or 0) < POOR
        verdict = "The model fits poorly." if is_sure else "The test leaves the model in doubt."
    yield f"{sizes} leave {counted(test.df, 'degree')} of freedom: {p_text(test)}. {verdict}"
    if test.highest_p is not None:
        yield (
            "The parameters may use up fewer degrees of freedom than their number, since they were "
            "fitted before the values were put into bins, or lie on the boundary. So the p-value "
            "is known only to lie in a range."
        )


def _pooling(tallies: Sequence[Tally], pools: Sequence[list[list[int]]], parameters: int) -> str:
    if all(len(group) == 1 for own in pools for group in own):
        return ""
    apart = [[[place] for group in own for place in group] for own in pools]
    told = (
        "Classes with the same number under Pool are taken together, so that each is "
        f"expected at least {LEAST_EXPECTED} times."
    )
    if unpooled := fit_test(tallies, apart, parameters):
        told += (
            f" Without pooling, X² = {significant(unpooled.pearson, 4)} and G² = "
            f"{significant(unpooled.deviance, 4)} on {unpooled.df:,} df."
        )
    return told


def _table(tallies: Sequence[Tally], pools: Sequence[list[list[int]]] | None) -> tuple[Table, str]:
    """With a remark if it is cut short."""
    rows, number = [], 0
    for row, tally in enumerate(tallies):
        marks: dict[int, str] = {}
        for group in pools[row] if pools else ():
            number += len(group) > 1
            marks |= dict.fromkeys(group, str(number) if len(group) > 1 else "")
        for place in np.flatnonzero((tally.expected >= 0.005) | (tally.observed > 0)).tolist():
            observed, expected = tally.observed[place], tally.expected[place]
            label = ": ".join(filter(None, (tally.name, tally.labels[place])))
            residual = (observed - expected) / np.sqrt(expected) if expected else None
            rows.append(
                (
                    label,
                    fixed(observed, 2 * bool(observed % 1)),
                    fixed(expected, 2),
                    fixed(residual, 2),
                    marks.get(place, ""),
                )
            )
    header = ("Class", "Observed", "Expected", "Pearson residual", "Pool")[: 5 if number else 4]
    cut = f"The first {MOST_ROWS} of {len(rows):,} classes are shown." * (len(rows) > MOST_ROWS)
    return Table(header, tuple(row[: len(header)] for row in rows[:MOST_ROWS])), cut
