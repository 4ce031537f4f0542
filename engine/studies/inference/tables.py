"""The results as tables of text, each with how to read it and how it was made."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from engine.data.table import listed
from engine.numerals import (
    ABSENT,
    Estimate,
    counted,
    fixed,
    p_value,
    percent,
    significant,
    to_scale,
)
from engine.studies.inference.comparisons import Comparison
from engine.studies.inference.group_count import SIGNIFICANCE, GroupCounts
from engine.studies.inference.samples import SampleShares
from engine.studies.inference.shares import ConfidenceInterval, Shares
from engine.studies.inference.stability import DISSOLVED, DOUBTFUL, STABLE, Stability

Names = Sequence[str]


@dataclass(frozen=True)
class Summary:
    """`finding` is the table in a sentence, and `methods` goes into a paper."""

    title: str
    headers: Names
    rows: Sequence[Names]
    finding: str = ""
    methods: str = ""
    warning: bool = False


def shares(found: Shares, names: Names) -> Summary:
    rows = [(name, _ranged(each, percent)) for name, each in zip(names, found.groups, strict=True)]
    methods = (
        f"The intervals under “Shares” are from {found.resamples:,} bootstrap resamples, each "
        "fitted again (percentile method; Efron 1979)."
    )
    if found.rivals:
        rivals = counted(found.rivals, "freer model")
        methods += f" They also span the intervals of {rivals} that fitted nearly as well."
    finding = ""
    if len(found.groups) == 2 and found.thresholds:
        above = found.thresholds[0].above
        finding = f"The higher group, {names[above]}, is {rows[above][1]} of the rows."
    return Summary("Shares", ("Group", "Share (95% interval)"), rows, finding, methods)


def thresholds(found: Shares, names: Names, column: str) -> Summary:
    headers = ("Between", f"Cut-off for {column}", "Sensitivity", "Specificity")
    rows = [
        (
            f"{names[each.below]} and {names[each.above]}",
            _ranged(each.cutoff, _precise_enough(each.cutoff)),
            _ranged(each.sensitivity, percent),
            _ranged(each.specificity, percent),
        )
        for each in found.thresholds
    ]
    finding = "Sensitivity is the share of the higher group above the cut-off, and specificity "
    finding += "the share of the lower group at or below it."
    methods = (
        "Cut-offs minimise the expected share of misplaced rows, with the groups in the order of "
        "their medians. Sensitivity and specificity are those of the fitted groups at the cut-off."
    )
    return Summary("Cut-offs (95% intervals)", headers, rows, finding, methods)


def group_counts(found: GroupCounts) -> Summary:
    headers = ["K", "Log-likelihood", "Parameters", "BIC", "AIC", "ICL", "Entropy", "Smallest"]
    headers += ["Ratio", "p"] * bool(found.resamples)
    rows = [
        [
            Estimate(f"{each.k}{' *' * (each.k == found.chosen)}{' !' * (not each.sound)}", each.k),
            _number(each.log_likelihood, 2),
            _number(each.parameters, 0),
            *(_number(value, 1) for value in (each.bic, each.aic, each.icl)),
            _number(each.entropy, 3),
            Estimate(percent(each.smallest_share), each.smallest_share),
            _number(each.statistic, 2),
            _p(each.p),
        ][: len(headers)]
        for each in found.candidates
    ]
    sentences = ["* marks the present fit. Lower BIC, AIC and ICL are better."]
    if not all(each.sound for each in found.candidates):
        sentences.append("! marks a fit with a component that is collapsed or nearly empty.")
    lowest = min(found.candidates, key=lambda each: (not each.sound, each.bic))
    if lowest.sound and lowest.k != found.chosen:
        sentences.append(
            f"BIC is lowest at K = {lowest.k}, whose smallest {found.noun} has "
            f"{percent(lowest.smallest_share)} of the rows."
        )
    if found.joined:
        sentences.append("K counts components: the present fit joins several into one group.")
    methods = "Entropy is scaled so that 1 means certain membership (Ramaswamy et al. 1993)."
    if tested := [(each.k, each.p) for each in found.candidates if each.p is not None]:
        sentences.insert(0, _test_finding(tested, found.resamples, found.noun))
        sentences.append("Ratio is twice the log-likelihood that K + 1 gains.")
        methods += (
            " Each K was tested against K + 1 by the parametric bootstrap likelihood-ratio test "
            f"(McLachlan 1987), with {found.resamples:,} simulated tables."
        )
    title = f"Fits for each number of {found.noun}s"
    return Summary(title, headers, rows, " ".join(sentences), methods)


def _test_finding(tested: Sequence[tuple[int, float]], resamples: int, noun: str) -> str:
    if 1 / (resamples + 1) > SIGNIFICANCE:
        return "With fewer than 19 resamples the test cannot reach the 5% level."
    if enough := [k for k, p in tested if p > SIGNIFICANCE]:
        return f"At the 5% level, the test finds no need for more than {counted(enough[0], noun)}."
    return f"At the 5% level, the test finds more than {counted(tested[-1][0], noun)}."


def comparisons(found: Sequence[Comparison], names: Names) -> Summary:
    rows = []
    for each in found:
        labels = [each.variable.name]
        if each.of_shares:
            labels = [f"{each.variable.name}: {level}" for level in each.variable.level_names]
        for place, label in enumerate(labels):
            values, errors = each.estimates[:, place], each.standard_errors[:, place]
            scale = float(np.fmin.reduce(errors))
            write = percent if each.of_shares else partial(to_scale, scale=scale, digits=2)
            ends = each.ends[..., place]
            cells = [
                _ranged(ConfidenceInterval(*trio), write)
                for trio in zip(values, *ends, strict=True)
            ]
            rows.append((label, *cells, "" if place else _p(each.p)))
    finding = (
        "Means or shares, with 95% intervals, corrected for uncertain membership. "
        "A small p says that the groups differ."
    )
    methods = (
        "Groups were compared on columns that were not fitted by the BCH method with proportional "
        "assignment (Bolck et al. 2004; Vermunt 2010). Standard errors are sandwich estimates "
        "plus the bootstrap variance due to the fit. The p-values, and the intervals of shares, "
        "are from score tests."
    )
    return Summary("Groups compared", ("Column", *names, "p"), rows, finding, methods)


def samples(found: Sequence[SampleShares], names: Names) -> Summary:
    rest = any(each.unassigned > 1e-9 for each in found)
    rows = [
        (
            each.name + " !" * bool(each.warning),
            _number(each.rows, 0),
            *(Estimate(percent(s), s) for s in [*each.shares, *[each.unassigned] * rest]),
        )
        for each in found
    ]
    flagged = [f"{each.name}: {each.warning}" for each in found if each.warning]
    finding = "\n".join(flagged) or "The common model suits every sample."
    methods = (
        f"One mixture was fitted to all {len(found):,} samples. Each sample's shares were then "
        "estimated by maximum likelihood, with the groups held fixed."
    )
    headers = ("Sample", "Rows", *names, *["In no group"] * rest)
    return Summary("Shares in each sample", headers, rows, finding, methods, bool(flagged))


def stability(found: Stability, names: Names) -> Summary:
    touching = {group for heap in found.heaps for group in heap}
    verdicts = [_stability_verdict(mean, k in touching) for k, mean in enumerate(found.means)]
    rows = [
        (name, _number(mean, 2), Estimate(percent(lost, 0), lost), verdict)
        for name, mean, lost, verdict in zip(
            names, found.means, found.dissolved, verdicts, strict=True
        )
    ]
    weak = [name for name, mean in zip(names, found.means, strict=True) if not mean >= DOUBTFUL]
    finding = f"Not to be trusted: {', '.join(weak)}. " if weak else ""
    for heap in found.heaps:
        finding += f"No gap parts {listed(names[group] for group in heap)}. "
    finding += "Slices of a single cloud can be stable too. " * bool(found.heaps)
    finding += "An overlap of 1 means that every resample finds exactly the same rows in the group."
    methods = (
        f"A group's stability is its mean Jaccard index with the closest group of a new fit, over "
        f"{len(found.overlaps):,} bootstrap resamples (Hennig 2007). It counts as lost at "
        f"{DISSOLVED} or less."
    )
    headers = ("Group", "Overlap (Jaccard)", "Lost in", "Verdict")
    title = "Stability under resampling"
    return Summary(title, headers, rows, finding, methods, bool(weak))


def _stability_verdict(overlap: float, touching: bool) -> str:
    if overlap >= STABLE:
        return "Stable, but runs into a neighbour" if touching else "Stable"
    return "Found again, with uncertain members" if overlap >= DOUBTFUL else "Not to be trusted"


def _ranged(interval: ConfidenceInterval, write: Callable[[float], str]) -> Estimate:
    value, lower, upper = map(float, (interval.value, interval.lower, interval.upper))
    if math.isnan(value + lower + upper):
        return Estimate(write(value), value)
    return Estimate(f"{write(value)} ({write(lower)} to {write(upper)})", value, lower, upper)


def _precise_enough(interval: ConfidenceInterval) -> Callable[[float], str]:
    """Three digits, or more if the interval is narrow beside its value."""
    width = interval.upper - interval.lower
    more = math.log10(abs(interval.value) / width) if abs(interval.value) > width > 0 else 0
    return partial(significant, digits=3 + int(more))


def _number(value: float | None, places: int) -> str:
    return ABSENT if value is None or math.isnan(value) else Estimate(fixed(value, places), value)


def _p(p: float | None) -> str:
    return ABSENT if p is None or math.isnan(p) else Estimate(p_value(p), p)
