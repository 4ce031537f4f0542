"""What the `cluster` command prints."""

import math

import numpy as np

from engine.arrays import Floats
from engine.cli.text import aligned
from engine.data.selection import Selection
from engine.data.table import Table
from engine.families.interface import Marginals
from engine.families.mixture import Mixture, is_worded
from engine.families.registry import family_of
from engine.mixture.records import Fit, Search
from engine.numerals import counted, plain
from engine.studies.clustering import Clustering

RUNNERS_UP = 3


def search_lines(search: Search) -> list[str]:
    fit = search.best
    assert fit is not None
    ending = "converged" if fit.converged else "not converged"
    lines = [
        search.reason,
        search.caution,
        f"{_named(fit, fit)}: log-likelihood {fit.log_likelihood:.3f}, {fit.df} free parameters, "
        f"BIC {fit.bic:.3f} (lower is better), {ending}.",
    ]
    # Codes that name the same model share one BIC.
    rivals = {other.bic: other for other in reversed(search.fits) if other.sound}
    behind = sorted(bic for bic in rivals if bic > fit.bic)[:RUNNERS_UP]
    if behind:
        words = (f"{_named(rivals[bic], fit)} (+{bic - fit.bic:.1f})" for bic in behind)
        lines.append(f"Next best by BIC: {', '.join(words)}.")
    if passed := [other for other in search.fits if other.passed_over]:
        other = min(passed, key=lambda other: other.bic)
        lines.append(
            f"Passed over: {_named(other, fit)} ({other.bic - fit.bic:+.1f}). {other.passed_over}"
        )
    return list(filter(None, lines))


def _named(fit: Fit, best: Fit) -> str:
    return f"K = {fit.components} {fit.structure}" + f" {fit.title}" * (fit.title != best.title)


def summary(
    table: Table,
    selection: Selection,
    mixture: Mixture,
    result: Clustering,
    weights: Floats | None,
    lines: list[str],
) -> str:
    headline = f"{table.name}: {counted(mixture.group_count, 'group')} in {table.row_count:,} rows."
    if result.agreement is not None:
        lines = [*lines, f"Adjusted Rand index with {selection.label}: {result.agreement:.3f}."]
    parts = [
        "\n".join([headline, *lines]),
        _groups(mixture, result, weights),
        "\n".join(f"- {note}" for note in result.notes),
    ]
    return "\n\n".join(filter(None, parts))


def _groups(mixture: Mixture, result: Clustering, weights: Floats | None) -> str:
    groups = mixture.group_moments()
    sizes = np.bincount(result.labels + 1, minlength=groups.k + 1)
    rows = [
        ["", *(f"Group {k + 1}" for k in range(groups.k)), "No group"],
        ["label in files", *map(str, range(groups.k)), "-1"],
        ["rows", *(f"{size:,}" for size in np.roll(sizes, -1))],
        ["share", *(f"{s:.3f}" for s in (*result.shares, result.background + result.set_aside))],
    ]
    if weights is not None:
        totals = np.roll(np.bincount(result.labels + 1, weights, groups.k + 1), -1)
        rows.insert(3, ["weighted", *(plain(total) for total in totals)])
    family, numeric = family_of(mixture), mixture.numeric_columns
    for j, name in enumerate(result.columns):
        variable = mixture.variables[j] if mixture.variables else None
        if (
            variable
            and (variable.type == "category" or is_worded(variable))
            and isinstance(family, Marginals)
        ):
            parts = family.density(mixture, j, np.array(variable.levels)) * mixture.weights[:, None]
            chances = mixture.by_group(parts).T / groups.weights
            levels = list(zip(variable.level_names, chances, strict=False))
            for level, own in levels[len(levels) == 2 :]:
                rows.append([f"{name} = {level}", *(f"{chance:.0%}" for chance in own), ""])
        elif j in numeric:
            cells = map(_mean_and_deviation, groups.means[:, j], groups.deviations[:, j])
            rows.append([name, *cells, ""])
    shown = slice(None if sizes[0] or result.background else -1)
    key = "\n(mean ± standard deviation)" * any("±" in row[1] for row in rows)
    return aligned(*(row[shown] for row in rows)) + key


def _mean_and_deviation(mean: float, deviation: float) -> str:
    """The deviation to three digits, and the mean to the same place."""
    places = 2 - math.floor(math.log10(deviation)) if 0 < deviation < math.inf else 99
    if -6 <= places <= 6:
        return f"{mean:.{max(places, 0)}f} ± {deviation:.{max(places, 0)}f}"
    return f"{plain(mean, 5)} ± {plain(deviation, 3)}"
