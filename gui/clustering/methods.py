"""The report's methods paragraph: what was fitted, to which rows, and how it was chosen."""

from collections.abc import Iterator

import numpy as np

from engine.data.table import listed
from engine.editing.document import Document
from engine.mixture.parameters import simulate
from engine.mixture.records import Fit, Search
from engine.numerals import counted, significant
from engine.plots.criteria import distinct_fits, is_same
from engine.studies.references import cited_in
from engine.studies.specification import specification
from gui.clustering import grids
from gui.clustering.player import START_NAMES
from gui.export.blocks import Methods

PROBED_ROWS = 500


def methods(document: Document) -> Methods:
    assert document.fit
    text = " ".join([*_data(document, document.fit), *_fitting(document, document.fit)])
    return Methods(text, cited_in(text))


def _data(document: Document, fit: Fit) -> Iterator[str]:
    data, observations, variables = (
        document.data,
        document.data.observations,
        grids.variables(document),
    )
    weights, gaps = observations.weights, np.isnan(observations.values)[:, fit.columns]
    used = np.asarray(~gaps.all(axis=1) & (weights is None or weights > 0))
    idle = int(np.sum(~used))
    used[list(fit.set_aside)] = False
    names = listed((variable.name for variable in variables), 30)
    yield (
        "A finite mixture (McLachlan and Peel 2000) was fitted by the EM algorithm (Dempster et "
        f"al. 1977) to {counted(used.sum(), 'row')} of {data.table.name} ({names})."
    )
    if weights is not None and observations.survey_weights:
        yield f"Survey weights ({data.selection.weight}) were scaled to the effective sample size."
    elif weights is not None:
        total = f"{weights[used].sum():,.10g}"
        yield f"Each row counted as often as {data.selection.weight} says, {total} times in all."
    if data.edited:
        yield "Points had been added, erased or moved by hand."
    if idle:
        yield f"{counted(idle, 'row', 'rows')} with no value or no weight did not enter the fit."
    if fit.set_aside:
        yield f"{counted(len(fit.set_aside), 'outlier was', 'outliers were')} set aside first."
    if partial := int(gaps[used].any(axis=1).sum()):
        yield f"Missing values, in {counted(partial, 'row')}, were taken as missing at random."
    if observations.bounds is not None:
        lower, upper = observations.bounds[:, used][:, :, fit.columns]
        if cells := int(np.sum(lower < upper)):
            yield (
                f"{counted(cells, 'value was', 'values were')} known only to lie in an interval "
                "(censored or binned), and entered the likelihood by its probability."
            )
    elif simulate(fit.mixture, PROBED_ROWS)[0].bounds is not None:
        yield "Values that pile up at a limit, or are coarsely rounded, were fitted as intervals."


def _fitting(document: Document, fit: Fit) -> Iterator[str]:
    if history := document.history:
        start = history.start
        origin = "components placed by hand" if start.method == "hand" else "the example's start"
        if start.method in START_NAMES:
            origin = f"a {START_NAMES[start.method]} start (seed {start.seed})"
        ending = "until it converged" if fit.converged else "and stopped before it converged"
        steps = counted(fit.iterations, "iteration")
        yield f"Plain EM was run from {origin} for {steps}, {ending}."
    elif document.search:
        yield from _search(document, document.search, fit)
    yield f"The fit reported has {grids.size_name(fit)}."
    yield specification(fit.mixture, fit.structure, [v.name for v in grids.variables(document)])
    if document.regrouped:
        yield "Which components form a group was decided by hand."
    elif fit.components > fit.k:
        yield "Components that together form a single mode were merged into one group."
    if fit.mixture.noise:
        yield "The background is a uniform component, and is not counted as a group."
    if document.locked:
        locked = listed(document.group_names[group] for group in document.locked)
        yield f"The mean and covariance were held fixed for {locked}."
    yield "Each row was assigned to its most probable group."
    if intervals := document.intervals:
        yield (
            f"Intervals are {intervals.level:.0%} percentile intervals from {intervals.done} "
            f"bootstrap resamples (Efron 1979; seed {document.settings.seed}), and take the model "
            "as given."
        )


def _search(document: Document, search: Search, fit: Fit) -> Iterator[str]:
    settings, fits = document.settings, distinct_fits(search)
    fewest, most = (end(each.components for each in fits) for end in (min, max))
    ks = f"{fewest} to {most} components" if fewest < most else counted(most, "component")
    kinds = listed(dict.fromkeys(each.title for each in search.fits), 30)
    starts = "many starts" if settings.start == "auto" else f"a {START_NAMES[settings.start]} start"
    yield (
        f"The search fitted {counted(len(fits), 'distinct model')} with {ks} ({kinds}), from "
        f"{starts} with seed {settings.seed}"
        + ("." if search.done else ", and was stopped before its end.")
    )
    if not is_same(fit, search.best):
        yield "The fit reported was picked by hand from these, and is not the search's choice."
    elif len(fits) > 1:
        lower = sum(each.bic < fit.bic - 1e-6 for each in fits)
        passed = (
            f", after passing over {counted(lower, 'fit')} with a lower BIC, for a degenerate "
            "component or a lead too slight to decide"
        )
        yield f"The fit was chosen by BIC (Schwarz 1978){passed * bool(lower)}."
    if fit.converged and is_same(fit, search.best):
        tolerance = significant(settings.tolerance)
        yield f"It was run until its log-likelihood could rise by less than {tolerance} a row."
