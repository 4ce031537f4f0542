"""A fit in words and tables, for the screen and the report alike."""

from collections.abc import Callable, Sequence
from functools import cache, partial

import numpy as np

from engine.arrays import Floats
from engine.columns import Variable
from engine.editing.document import Document
from engine.families.mixture import Mixture
from engine.mixture import parameters
from engine.mixture.records import Fit, Search
from engine.numerals import ABSENT, Estimate, counted, fixed, percent, significant, to_scale
from engine.plots import criteria
from engine.plots.cutoffs import cutoffs, measured_spans, shares_below
from engine.plots.histogram import cutoff_text
from engine.plots.items import level_probabilities
from engine.plots.scales import values_at
from gui.export.blocks import Grid

# A heading, and each group's cell under it.
Measure = tuple[str, Callable[[int], str]]
MEANS = {"linear": "Mean", "log": "Geometric mean", "arcsinh": "Typical"}
MOST_PARAMETERS = 5000
UNMEASURED_SHARE = 0.9


def model_name(fit: Fit) -> str:
    form = criteria.form(fit)
    code = f" ({fit.structure})" * (fit.structure.isupper() and fit.structure not in form)
    return f"{fit.title}: {form}{code}" if form else fit.title


def size_name(fit: Fit) -> str:
    joined = f" from {fit.components} components" * (fit.components > fit.k)
    return counted(fit.k, "group") + joined


def fit_name(fit: Fit) -> str:
    return f"{size_name(fit)}; {model_name(fit)}"


def variables(document: Document) -> list[Variable]:
    assert document.fit
    return [document.data.observations.columns.variables[c] for c in document.fit.columns]


def column_name(variable: Variable) -> str:
    return variable.column or variable.name


def notes(document: Document) -> list[str]:
    read = document.data.observations.notes
    found = document.tally.notes[len(read) :] if document.tally else ()
    found = found or (document.fit.notes if document.fit else ())
    # What the fit noticed matters more than how the file was read.
    return [*found, *["Points were edited by hand."] * document.data.edited, *read]


def stopped_at_the_top(document: Document) -> bool:
    """Whether the best fit has the most groups that were tried."""
    search = document.search
    if not (search and search.done and search.best):
        return False
    return search.ks[0] < search.ks[-1] == search.best.components


def shares(document: Document) -> list[tuple[str, str, str]]:
    """The name, rows and share of each group, of the background and of the rows set aside.
    Together they account for every row. An empty row says nothing, and so has no share."""
    fit, tally, observations = document.fit, document.tally, document.data.observations
    assert fit
    blank = np.flatnonzero(np.isnan(observations.values[:, fit.columns[0]]))
    for column in fit.columns[1:]:
        blank = blank[np.isnan(observations.values[blank, column])]
    empty = float(len(blank) if observations.weights is None else observations.weights[blank].sum())
    total = document.data.total - empty
    aside = max(total - tally.sizes.sum() - tally.background, 0.0) if tally else 0.0
    fitted, ends = 1 - aside / total, document.intervals.weights if document.intervals else None
    weights = fitted * fit.mixture.by_group(fit.mixture.weights)
    lines: list[tuple[str, str, str]] = []
    for k, name in enumerate(document.group_names):
        share = _share(weights[k], None if ends is None else fitted * ends[:, k])
        lines.append((name, _count(tally.sizes[k]) if tally else "", share))
    if noise := fit.mixture.noise:
        lines.append(
            ("Background", _count(tally.background) if tally else "", _share(fitted * noise))
        )
    if aside > 1e-9 * total:
        lines.append(("Set aside", _count(aside), _share(aside / total)))
    if empty and tally:
        lines.append(("Empty", _count(empty), ""))
    return lines


def measures(document: Document) -> list[Measure]:
    """What is typical of each group in each column, in the table's units, and then the spreads."""
    assert document.fit
    mixture, ends = document.fit.mixture, document.intervals
    groups = mixture.group_moments()
    deviations = groups.deviations
    sizes = 3 * groups.weights @ deviations
    unmeasured = cache(partial(_unmeasured, mixture, variables(document), measured_spans(mixture)))

    def mean(column: int, variable: Variable, k: int) -> str:
        if beyond := unmeasured(column).get(k):
            return beyond
        numbers = np.array([groups.means[k, column], *(ends.means[:, k, column] if ends else ())])
        if variable.scale.kind != "linear":
            return _estimate(values_at(variable.scale, numbers), partial(significant, digits=3))
        return _lined_up(numbers, sizes[column])

    def deviation(column: int, k: int) -> str:
        if k in unmeasured(column):
            return ABSENT
        interval = ends.deviations[:, k, column] if ends else ()
        return _lined_up(np.array([deviations[k, column], *interval]), sizes[column])

    def second(column: int, levels: tuple[float, ...], k: int) -> str:
        means = [groups.means[k, column], *(ends.means[:, k, column] if ends else ())]
        chances = np.interp(means, levels, (0, 1))
        return _share(chances[0], chances[1:] if ends else None)

    def commonest(column: int, variable: Variable, k: int) -> str:
        chances = level_probabilities(mixture, column, variable.levels)[k]
        return f"{_answers(variable)[chances.argmax()]} ({percent(chances.max(), 0)})"

    typical, spreads = list[Measure](), list[Measure]()
    for column, variable in enumerate(variables(document)):
        name = column_name(variable)
        if len(variable.levels) == 2:
            typical.append(
                (f"{name} = {_answers(variable)[1]}", partial(second, column, variable.levels))
            )
        elif variable.type == "category" and variable.levels:
            typical.append((f"Commonest {name}", partial(commonest, column, variable)))
        else:
            typical.append(
                (f"{MEANS[variable.scale.kind]} {name}", partial(mean, column, variable))
            )
            spreads.append((f"SD {variable.name}", partial(deviation, column)))
    return typical + spreads


def answers_grid(document: Document) -> Grid:
    """Each answer's probability in each group."""
    assert document.fit
    rows = []
    for column, variable in enumerate(variables(document)):
        if variable.levels:
            chances = level_probabilities(document.fit.mixture, column, variable.levels).T
            for answer, each in zip(_answers(variable), chances, strict=True):
                rows.append([column_name(variable), answer, *map(_share, each)])
    return Grid(["Column", "Answer", *document.group_names], rows)


def known_grid(document: Document) -> Grid:
    """Each group's rows, by known label."""
    crossing = document.tally.crossing if document.tally else None
    lines = () if crossing is None else zip(document.group_names, crossing.T, strict=True)
    rows = [[name, *map(_count, counts)] for name, counts in lines]
    return Grid(["Group", *document.data.observations.known_names], rows)


def cutoff_grid(document: Document, column: int) -> Grid:
    """`column` is a place among the fitted ones."""
    assert document.fit
    mixture, names, variable = (
        document.fit.mixture,
        document.group_names,
        variables(document)[column],
    )
    rows = [
        [
            Estimate(
                cutoff_text(variable.scale, mixture, column, cut),
                float(values_at(variable.scale, cut.value)),
            ),
            names[cut.below],
            names[cut.above],
            Estimate(f"{percent(cut.rises)} of {names[cut.below]}", cut.rises),
            Estimate(f"{percent(cut.falls)} of {names[cut.above]}", cut.falls),
        ]
        for cut in cutoffs(mixture, column)[0]
    ]
    headers = ["Below", "Above", "Wrongly above", "Wrongly below"]
    return Grid([f"Cut-off in {column_name(variable)}", *headers], rows)


def fits_grid(search: Search, fits: Sequence[Fit]) -> Grid:
    assert search.best
    rows = [
        [
            str(fit.k) + f" ({fit.components} components)" * (fit.components > fit.k),
            model_name(fit),
            Estimate(fixed(fit.log_likelihood, 2), fit.log_likelihood),
            str(fit.df),
            Estimate(fixed(fit.bic, 2), fit.bic),
            Estimate(fixed(fit.bic - search.best.bic, 2), fit.bic - search.best.bic),
            criteria.objection(fit),
        ]
        for fit in fits
    ]
    headers = [
        "Groups",
        "Model",
        "Log-likelihood",
        "Parameters",
        "BIC",
        "Above the best",
        "Passed over because",
    ]
    width = len(headers) - (not any(row[-1] for row in rows))
    return Grid(headers[:width], [row[:width] for row in rows])


def parameters_grid(document: Document) -> Grid:
    """The family's own parameters, on the scales that the columns were fitted on."""
    assert document.fit
    mixture = document.fit.mixture
    table = parameters.table(mixture, [variable.name for variable in variables(document)])
    owners = [*parameters.component_names(mixture, document.group_names), "All"]
    rows = [
        [owners[owner], name, label, Estimate(significant(float(value)), value)]
        for owner, name, label, value in zip(
            table.components[:MOST_PARAMETERS],
            table.names,
            table.labels,
            table.values,
            strict=False,
        )
    ]
    return Grid(["Group", "Parameter", "Of", "Value"], rows)


def _unmeasured(
    mixture: Mixture, variables: Sequence[Variable], spans: Floats, column: int
) -> dict[int, str]:
    """The groups that lie almost wholly beyond a limit. No row says what their mean is."""
    weights, found = mixture.by_group(mixture.weights), dict[int, str]()
    for side, limit in enumerate(spans[column]):
        if np.isfinite(limit):
            below = shares_below(mixture, column, np.array([limit]))[:, 0] / weights
            text = significant(float(values_at(variables[column].scale, limit)), 3)
            beyond = np.flatnonzero(np.abs(side - below) > UNMEASURED_SHARE).tolist()
            found |= dict.fromkeys(beyond, f"{'above' if side else 'below'} {text}")
    return found


def _answers(variable: Variable) -> tuple[str, ...]:
    return variable.level_names or tuple(f"{level:g}" for level in variable.levels)


def _count(rows: float) -> Estimate:
    return Estimate(f"{rows:,.0f}" if rows >= 100 else significant(float(rows), 3), rows)


def _share(share: float, ends: Floats | None = None) -> Estimate:
    if ends is None or not np.ptp(ends):
        return Estimate(percent(share), share)
    low, high = (fixed(100 * end, int(np.ptp(ends) < 0.05)) for end in ends)
    return Estimate(f"{percent(share)}  ({low} to {high})", share, *ends)


def _lined_up(numbers: Floats, size: float) -> Estimate:
    """Rounded alike down a column whose values spread over about `size`."""
    size = min(size, 20 * np.ptp(numbers)) or size
    return _estimate(numbers, partial(to_scale, scale=size))


def _estimate(numbers: Floats, written: Callable[[float], str]) -> Estimate:
    """`numbers` are a value, and the ends of its interval if it has one."""
    value, *ends = (written(float(number)) for number in numbers)
    return Estimate(f"{value}  ({ends[0]} to {ends[1]})" if ends else value, *numbers)
