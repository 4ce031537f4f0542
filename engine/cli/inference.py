"""The options of `cluster` that say how far its groups can be trusted, and what follows."""

from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

from engine.cli import Answer
from engine.cli.text import aligned, paragraph, watched, whole_number
from engine.numerals import percent
from engine.studies.inference import tables
from engine.studies.inference.analysis import Analysis, Study, T
from engine.studies.inference.comparisons import Comparison, comparing
from engine.studies.inference.group_count import MOST_RESAMPLES, FitScores, counting_groups
from engine.studies.inference.samples import sharing_out
from engine.studies.inference.shares import ConfidenceInterval, Threshold, estimating_shares
from engine.studies.inference.stability import assessing_stability
from engine.work import Progress

OPTIONS = ("intervals", "test_k", "stability")
Part = tuple[dict[str, Any], tables.Summary]


def add_inference_options(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("--intervals", action="store_true", help="bootstrap intervals for shares and cut-offs")
    add(
        "--test-k",
        type=whole_number(1, MOST_RESAMPLES),
        metavar="B",
        help="a table for each K, with bootstrap likelihood-ratio tests on B resamples",
    )
    add("--stability", action="store_true", help="how well each group survives resampling")


def with_inference(answer: Answer, arguments: Namespace, analysis: Analysis) -> Answer:
    """The answer with all that the options, compared columns and several samples ask for."""
    fields, texts = dict(answer.fields), [answer.summary]
    for more, table in _parts(arguments, analysis):
        fields |= more
        finding = map(paragraph, table.finding.splitlines())
        texts.append("\n".join([table.title, aligned(table.headers, *table.rows), *finding]))
    return Answer(fields, "\n\n".join(texts).replace("−", "-"))  # Not every code page has it.


def _parts(arguments: Namespace, analysis: Analysis) -> Iterator[Part]:
    fit, observations = analysis.fit, analysis.observations
    names = [f"Group {group + 1}" for group in range(fit.k)]
    if arguments.intervals:
        found = _finished("Intervals", estimating_shares(analysis))
        fields: dict[str, Any] = {"weight_intervals": list(map(_ends, found.groups))}
        if len(fit.columns) == 1:
            fields["cutoffs"] = list(map(_cutoff, found.thresholds))
        yield fields, tables.shares(found, names)
        if found.thresholds:
            yield {}, tables.thresholds(found, names, analysis.first_column)
    if arguments.test_k:
        counts = _finished("Testing K", counting_groups(analysis, arguments.test_k))
        tested = [each for each in counts.candidates if each.p is not None]
        fields = {
            "lrt": [{"k": each.k, "statistic": each.statistic, "p": each.p} for each in tested],
            "by_k": list(map(_candidate, counts.candidates)),
        }
        yield fields, tables.group_counts(counts)
    if comparisons := _finished("Comparing", comparing(analysis)):
        compared = {each.variable.name: _comparison(each) for each in comparisons}
        yield {"comparisons": compared}, tables.comparisons(comparisons, names)
    if observations.samples is not None:
        samples = _finished("Shares by sample", sharing_out(analysis))
        yield {"samples": list(map(vars, samples))}, tables.samples(samples, names)
    if arguments.stability:
        stability = _finished("Stability", assessing_stability(analysis))
        yield {"stability": stability.means}, tables.stability(stability, names)


def _finished(title: str, study: Study[T]) -> T:
    results = []

    def progress() -> Study[None]:
        yield Progress(0.0)
        results.append((yield from study))

    watched(filter(None, progress()), lambda step: f"{title}: {percent(step.progress, 0)}")
    return results[0]


def _ends(interval: ConfidenceInterval) -> list[float]:
    return [interval.lower, interval.upper]


def _cutoff(threshold: Threshold) -> dict[str, Any]:
    fields = vars(threshold.cutoff) | {"below": threshold.below, "above": threshold.above}
    for name in ("sensitivity", "specificity"):
        rate = getattr(threshold, name)
        fields |= {name: rate.value, f"{name}_interval": _ends(rate)}
    return fields


def _candidate(candidate: FitScores) -> dict[str, Any]:
    names = ("k", "log_likelihood", "bic", "aic", "icl", "entropy", "smallest_share", "sound")
    return {name: getattr(candidate, name) for name in names} | {"df": candidate.parameters}


def _comparison(comparison: Comparison) -> dict[str, Any]:
    estimates, errors, p = comparison.estimates, comparison.standard_errors, comparison.p
    if comparison.of_shares:
        levels = comparison.variable.level_names
        return {"shares": estimates, "levels": levels, "standard_errors": errors, "p": p}
    return {"means": estimates[:, 0], "standard_errors": errors[:, 0], "p": p}
