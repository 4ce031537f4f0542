"""Find the clusters in a table with a Gaussian mixture, choosing their number and shape by BIC."""

import math
import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

import numpy as np

from engine.cli import Answer
from engine.cli.table_argument import add_table_options, as_written, chosen_selection, chosen_table
from engine.cli.text import aligned, watched
from engine.data.results import check_folder, check_result_path, write_results
from engine.data.selection import Observations, Selection, observe
from engine.data.table import Table
from engine.errors import InputError
from engine.families.gaussian.structures import NAMES, STRUCTURES, structure_code
from engine.mixture.dataset import MAX_COMPONENTS
from engine.mixture.records import START_METHODS, Fit, Mixture, Search, Settings
from engine.studies.clustering import Clustering, concluding, searching
from engine.studies.saved_model import applying, read_model, saved_model, selection_for, write_model
from engine.work import finish

RUNNERS_UP = 3
FITTING_OPTIONS = (
    "k", "covariance", "init", "keep_outliers", "columns", "ignore", "log", "save_model",
)  # fmt: skip


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", metavar="TABLE", type=Path, help="a CSV, TSV, text, xlsx, xls or ods file")
    add("--k", type=_counts, metavar="3|1-9", help="the numbers of clusters to try (default: 1-9)")
    add(
        "--covariance",
        metavar="CODE|all",
        help=f"{', '.join(STRUCTURES)}, full, tied, diag, spherical, or a list (default: all)",
    )
    add("--init", choices=START_METHODS, help="where EM starts (default: auto)")
    add("--seed", type=int, default=0, metavar="S")
    add("--keep-outliers", action="store_true", help="fit gross outliers too")
    add("--out", type=Path, metavar="F", help="write the labelled rows as .csv, .tsv or .xlsx")
    add("--save-model", type=Path, metavar="F", help="write the parameters as JSON")
    add("--model", type=Path, metavar="F", help="fit nothing: label the rows by this saved model")
    add_table_options(parser)


def run(arguments: Namespace) -> Answer:
    table = chosen_table(arguments)
    _check_outputs(arguments, table)
    answer, result = (_apply if arguments.model else _fit)(arguments, table)
    if arguments.out:
        write_results(arguments.out, table, result.labels, result.probabilities)
    written = [f"Wrote {path}." for path in (arguments.out, arguments.save_model) if path]
    return Answer(answer.fields, "\n\n".join(filter(None, [answer.summary, "\n".join(written)])))


def _counts(text: str) -> tuple[int, ...]:
    counts: list[int] = []
    for part in text.split(","):
        ends = re.fullmatch(r"\s*([0-9]{1,9})\s*(?:[-–:]\s*([0-9]{1,9})\s*)?", part)
        first, last = (int(ends[1]), int(ends[2] or ends[1])) if ends else (0, 0)
        if not 1 <= first <= last <= MAX_COMPONENTS:
            raise ArgumentTypeError(
                f"“{text}” is not a number from 1 to {MAX_COMPONENTS}, nor a range such as 1-9"
            )
        counts += range(first, last + 1)
    return tuple(counts)


def _check_outputs(arguments: Namespace, table: Table) -> None:
    if arguments.out:
        check_result_path(arguments.out, table)
    taken = [path for path in (arguments.table, arguments.model) if path]
    for path in filter(None, (arguments.out, arguments.save_model)):
        check_folder(path)
        if any(path.resolve() == other.resolve() for other in taken):
            raise InputError(f"Writing {path} would replace a file in use. Choose another name.")
        taken.append(path)


def _settings(arguments: Namespace) -> Settings:
    codes = (arguments.covariance or "all").split(",")
    everything = "all" in map(str.lower, codes)
    return Settings(
        ks=arguments.k or Settings.ks,
        structures=STRUCTURES if everything else tuple(structure_code(c.strip()) for c in codes),
        start=arguments.init or Settings.start,
        seed=arguments.seed,
        keep_outliers=arguments.keep_outliers,
    )


def _fit(arguments: Namespace, table: Table) -> tuple[Answer, Clustering]:
    settings, selection = _settings(arguments), chosen_selection(arguments, table)
    observations = observe(table, selection)
    search = watched(searching(observations, settings), _progress)
    fit = search.best
    assert fit is not None
    result = finish(concluding(observations, fit))
    if arguments.save_model:
        model = saved_model(selection, fit.mixture, fit.structure, fit.columns)
        write_model(arguments.save_model, model)
    fields = _shared_fields(fit.mixture, fit.structure, result, observations) | {
        **_scores(fit),
        "iterations": fit.iterations,
        "collapsed": fit.collapsed,
        "spurious": fit.spurious,
        "optima": [{"log_likelihood": o.log_likelihood, "count": o.count} for o in fit.optima],
        "search": [_scores(other) | {"sound": other.sound} for other in search.fits],
    }
    ending = "converged" if fit.converged else "not converged"
    lines = [
        f"Log-likelihood {fit.log_likelihood:.3f}, {fit.df} free parameters, "
        f"BIC {fit.bic:.3f} (lower is better), {ending}.",
        *_runners_up(search, fit),
    ]
    summary = _summary(table, selection, fit.mixture, fit.structure, result, lines)
    return Answer(fields, summary), result


def _apply(arguments: Namespace, table: Table) -> tuple[Answer, Clustering]:
    for option in (*FITTING_OPTIONS, "weights", "label"):
        if getattr(arguments, option):
            name = option.replace("_", "-")
            raise InputError(f"With --model nothing is fitted, so --{name} has no effect.")
    model = read_model(arguments.model)
    selection = as_written(arguments, selection_for(model, table))
    observations = observe(table, selection)
    result = finish(applying(model, observations))
    fields = _shared_fields(model.mixture, model.covariance, result, observations)
    lines = [f"Labelled by {arguments.model.name}; nothing was fitted."]
    summary = _summary(table, selection, model.mixture, model.covariance, result, lines)
    return Answer(fields, summary), result


def _progress(search: Search) -> str:
    leader = f"; best so far: K = {best.k}, {best.structure}" if (best := search.best) else ""
    return f"{search.progress:.0%} searched{leader}"


def _shared_fields(
    mixture: Mixture, structure: str, result: Clustering, observations: Observations
) -> dict[str, Any]:
    return {
        "k": mixture.k,
        "covariance": structure,
        "columns": result.columns,
        "weights": mixture.weights,
        "means": mixture.means,
        "covariances": mixture.covariances,
        "labels": result.labels,
        "set_aside_rows": observations.row_numbers[result.labels < 0],
        "adjusted_rand": result.agreement,
        "notes": result.notes,
    }


def _scores(fit: Fit) -> dict[str, Any]:
    names = ("k", "log_likelihood", "df", "bic", "icl", "aic", "converged")
    return {name: getattr(fit, name) for name in names} | {"covariance": fit.structure}


def _runners_up(search: Search, best: Fit) -> list[str]:
    # Codes that name the same model share one BIC.
    rivals = {fit.bic: fit for fit in reversed(search.fits) if fit.sound and fit.bic > best.bic}
    words = [
        f"K = {fit.k} {fit.structure} (+{bic - best.bic:.1f})"
        for bic, fit in sorted(rivals.items())[:RUNNERS_UP]
    ]
    return [f"Next best by BIC: {', '.join(words)}."] if words else []


def _summary(
    table: Table,
    selection: Selection,
    mixture: Mixture,
    structure: str,
    result: Clustering,
    lines: list[str],
) -> str:
    headline = (
        f"{table.name}: {mixture.k} cluster{'s' * (mixture.k > 1)} in {table.row_count:,} rows. "
        f"Covariance {structure}: {NAMES[structure]}."
    )
    if result.agreement is not None:
        lines = [*lines, f"Adjusted Rand index with {selection.label}: {result.agreement:.3f}."]
    sizes = np.bincount(result.labels[result.labels >= 0], minlength=mixture.k)
    deviations = np.sqrt(mixture.covariances.diagonal(axis1=1, axis2=2))
    rows = [
        ["", *(f"Cluster {k + 1}" for k in range(mixture.k))],
        ["label", *map(str, range(mixture.k))],
        ["rows", *(f"{size:,}" for size in sizes)],
        ["weight", *(f"{weight:.3f}" for weight in mixture.weights)],
        *(
            [name, *map(_mean_and_deviation, mixture.means[:, j], deviations[:, j])]
            for j, name in enumerate(result.columns)
        ),
    ]
    parts = [
        "\n".join([headline, *lines]),
        aligned(*rows) + "\n(mean ± standard deviation)",
        "\n".join(f"- {note}" for note in result.notes),
    ]
    return "\n\n".join(filter(None, parts))


def _mean_and_deviation(mean: float, deviation: float) -> str:
    """The deviation to three digits, and the mean to the same place."""
    places = 2 - math.floor(math.log10(deviation))
    if -6 <= places <= 6:
        return f"{mean:.{max(places, 0)}f} ± {deviation:.{max(places, 0)}f}"
    return f"{mean:.5g} ± {deviation:.3g}"
