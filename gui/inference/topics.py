"""The page's five questions: the work behind each, and the tables and pictures that answer it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal

from engine.plots.sketch import Sketch
from engine.studies.inference import sketches, tables
from engine.studies.inference.analysis import Analysis, Study
from engine.studies.inference.comparisons import Comparison, comparing
from engine.studies.inference.goodness import TOGETHER, binning
from engine.studies.inference.group_count import GroupCounts, counting_groups
from engine.studies.inference.samples import SampleShares, sharing_out
from engine.studies.inference.shares import estimating_shares
from engine.studies.inference.stability import assessing_stability
from gui.theme import SERIES

Key = Literal["shares", "count", "compare", "samples", "stability"]
Texts = Sequence[str]


@dataclass(frozen=True)
class Answer:
    """`pictures` are to choose among, by name."""

    summaries: Sequence[tables.Summary]
    caption: str
    pictures: dict[str, Callable[[], Sketch]] = field(default_factory=dict)


@dataclass(frozen=True)
class Topic:
    """`study` also takes the number of resamples for a test, and `answer` the groups' names and
    colours. A topic that `needs` a part of the observations says what is `missing` without it.
    Where it is `expected`, the report has it unasked."""

    title: str
    picture: str
    study: Callable[[Analysis, int], Study[Any]]
    answer: Callable[[Any, Texts, Texts], Answer]
    needs: str = ""
    missing: str = ""
    remedy: str = ""
    expected: Callable[[Analysis], bool] = lambda analysis: True

    def applies(self, analysis: Analysis) -> bool:
        return not self.needs or getattr(analysis.observations, self.needs) is not None


def _estimating_shares(analysis: Analysis, _: int) -> Study[Any]:
    found = yield from estimating_shares(analysis)
    histograms = (yield from binning(analysis)) if found.thresholds else ()
    return found, histograms, analysis.first_column


def _shares(result: Any, names: Texts, colours: Texts) -> Answer:
    found, histograms, column = result
    summaries = [tables.shares(found, names)]
    if not found.thresholds:
        picture = partial(sketches.shares, found, names, colours)
        return Answer(summaries, "Each group's share, with its 95% interval.", {"": picture})
    summaries.append(tables.thresholds(found, names, column))
    cut = partial(sketches.histogram, histograms[0], found.thresholds)
    return Answer(
        summaries, "The data, the fit, and each cut-off with its 95% interval.", {"": cut}
    )


def _count(found: GroupCounts, names: Texts, colours: Texts) -> Answer:
    picture = partial(sketches.criteria, found, SERIES)
    return Answer([tables.group_counts(found)], "BIC, AIC and ICL for each K.", {"": picture})


def _compare(found: Sequence[Comparison], names: Texts, colours: Texts) -> Answer:
    pictures: dict[str, Callable[[], Sketch]] = {
        each.variable.name: partial(sketches.comparison, each, names, colours) for each in found
    }
    caption = "The groups compared, allowing for uncertain membership."
    return Answer([tables.comparisons(found, names)], caption, pictures)


def _samples(found: Sequence[SampleShares], names: Texts, colours: Texts) -> Answer:
    picture = partial(sketches.samples, found, names, colours)
    return Answer([tables.samples(found, names)], "Each sample's shares.", {"": picture})


def _assessing_stability(analysis: Analysis, _: int) -> Study[Any]:
    histograms = yield from binning(analysis)
    return (yield from assessing_stability(analysis)), histograms


def _stability(result: Any, names: Texts, colours: Texts) -> Answer:
    found, histograms = result
    pictures: dict[str, Callable[[], Sketch]] = {
        "All columns together" if each.axis.label == TOGETHER else each.axis.label: partial(
            sketches.histogram, each
        )
        for each in histograms
    }
    caption = "The data against the fit. If the fit is right, 95% of the bars end in the band."
    return Answer([tables.stability(found, names)], caption, pictures)


def _has_one_column(analysis: Analysis) -> bool:
    return len(analysis.fit.columns) == 1 < analysis.fit.k


def _is_questionnaire(analysis: Analysis) -> bool:
    variables = analysis.observations.columns.variables
    return all(variables[column].levels for column in analysis.fit.columns)


TOPICS: dict[Key, Topic] = {
    "shares": Topic(
        "Shares and cut-offs", "Estimates", _estimating_shares, _shares, expected=_has_one_column
    ),
    "count": Topic(
        "Number of groups",
        "Criteria for each K",
        counting_groups,
        _count,
        expected=_is_questionnaire,
    ),
    "compare": Topic(
        "Compare the groups",
        "Differences between the groups",
        lambda analysis, _: comparing(analysis),
        _compare,
        "compared",
        "Groups can be compared on columns that were not used to find them, such as age or "
        "outcome. No column is marked for comparison yet.",
        "Choose columns…",
    ),
    "samples": Topic(
        "Samples",
        "Shares by sample",
        lambda analysis, _: sharing_out(analysis),
        _samples,
        "samples",
        "With several files, or a column that names each row's sample, one model is fitted to all "
        "and each sample gets its own shares. This table is a single sample.",
        "Open several files…",
    ),
    "stability": Topic(
        "Stability and fit",
        "Data against the fit",
        _assessing_stability,
        _stability,
        expected=lambda analysis: False,
    ),
}
