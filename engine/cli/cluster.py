"""Find the groups in a table, choosing their number, family and shape."""

import re
from argparse import ArgumentParser, ArgumentTypeError, Namespace
from pathlib import Path
from typing import Any

from engine.cli import Answer
from engine.cli.cluster_summary import search_lines, summary
from engine.cli.inference import OPTIONS, add_inference_options, with_inference
from engine.cli.table_argument import (
    COLUMN_OPTIONS,
    add_table_options,
    as_written,
    chosen_selection,
    chosen_table,
)
from engine.cli.text import watched
from engine.data.results import check_folder, check_result_path, write_results
from engine.data.selection import Observations, observe
from engine.data.table import Table
from engine.errors import InputError
from engine.families.gaussian.structures import STRUCTURES
from engine.families.mixture import Mixture
from engine.families.registry import FAMILIES, family_of
from engine.mixture import parameters
from engine.mixture.dataset import MAX_COMPONENTS
from engine.mixture.records import START_METHODS, Fit, Search, Settings
from engine.studies.clustering import Clustering, concluding, searching
from engine.studies.inference.analysis import Analysis
from engine.studies.saved_model import applying, read_model, saved_model, selection_for, write_model
from engine.work import finish

FITTING_OPTIONS = ("k", "family", "covariance", "init", "keep_outliers", "save_model")


def configure(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("table", metavar="TABLE", type=Path, nargs="+", help="a table, or several for one model")
    add(
        "--k",
        type=_counts,
        metavar="3|1-9",
        help="the numbers of groups to try (default: 1-9, and more while that helps)",
    )
    add(
        "--family",
        choices=["auto", *FAMILIES],
        help="the groups' distribution (default: auto; gaussian with --covariance or --init)",
    )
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
    add_inference_options(parser)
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
    taken = [path for path in (*arguments.table, arguments.model) if path]
    for path in filter(None, (arguments.out, arguments.save_model)):
        check_folder(path)
        if any(path.resolve() == other.resolve() for other in taken):
            raise InputError(f"Writing {path} would replace a file in use. Choose another name.")
        taken.append(path)


def _settings(arguments: Namespace) -> Settings:
    gaussian_only = arguments.covariance or arguments.init
    family = arguments.family or ("gaussian" if gaussian_only else "auto")
    codes = tuple(code.strip() for code in (arguments.covariance or "all").split(","))
    return Settings(
        ks=arguments.k or Settings.ks,
        structures=Settings.structures if "all" in map(str.lower, codes) else codes,
        start=arguments.init or Settings.start,
        seed=arguments.seed,
        keep_outliers=arguments.keep_outliers,
        family=family,
        grow=not arguments.k and family != "gaussian",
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
        "reason": search.reason,
        "verdict": search.verdict,
        "caution": search.caution,
        "iterations": fit.iterations,
        "collapsed": fit.collapsed,
        "spurious": fit.spurious,
        "optima": [{"log_likelihood": o.log_likelihood, "count": o.count} for o in fit.optima],
        "search": [
            _scores(other)
            | {"sound": other.sound and not other.passed_over, "passed_over": other.passed_over}
            for other in search.fits
        ],
    }
    text = summary(
        table, selection, fit.mixture, result, observations.weights, search_lines(search)
    )
    analysis = Analysis(observations, fit, search.fits, settings.seed)
    return with_inference(Answer(fields, text), arguments, analysis), result


def _apply(arguments: Namespace, table: Table) -> tuple[Answer, Clustering]:
    for option in (*FITTING_OPTIONS, *OPTIONS, *COLUMN_OPTIONS):
        if getattr(arguments, option):
            name = option.replace("_", "-")
            raise InputError(f"With --model nothing is fitted, so --{name} has no effect.")
    model = read_model(arguments.model)
    selection = as_written(arguments, selection_for(model, table))
    observations = observe(table, selection, model.variables)
    result = finish(applying(model, observations))
    fields = _shared_fields(model.mixture, model.covariance, result, observations)
    fields["group_names"] = model.group_names
    family = family_of(model.mixture)
    lines = [
        f"{family.title}: {family.describe(model.mixture, model.covariance)}.",
        f"Labelled by {arguments.model.name}; nothing was fitted.",
    ]
    text = summary(table, selection, model.mixture, result, None, lines)
    return Answer(fields, text), result


def _progress(search: Search) -> str:
    leader = f"; best so far: K = {best.k}, {best.title}" if (best := search.best) else ""
    return f"{search.progress:.0%} searched{leader}"


def _shared_fields(
    mixture: Mixture, structure: str, result: Clustering, observations: Observations
) -> dict[str, Any]:
    groups, numeric = mixture.group_moments(), mixture.numeric_columns
    fields = {
        "k": groups.k,
        "family": mixture.family,
        "covariance": structure,
        "columns": result.columns,
        "numeric_columns": [result.columns[column] for column in numeric],
        "weights": groups.weights,
        "means": groups.means[:, numeric],
        "covariances": groups.covariances[:, numeric][:, :, numeric],
        "labels": result.labels,
        "shares": result.shares,
        "background_share": result.background,
        "set_aside_share": result.set_aside,
        "set_aside_rows": observations.row_numbers[result.labels < 0],
        "entropy": result.entropy,
        "adjusted_rand": result.agreement,
        "notes": result.notes,
    }
    if mixture.family != "gaussian" or mixture.groups:
        table = parameters.table(mixture, result.columns)
        fields["component_groups"] = mixture.group_of
        fields["parameters"] = {table.title(i): value for i, value in enumerate(table.values)}
    return fields


def _scores(fit: Fit) -> dict[str, Any]:
    names = ("k", "components", "family", "log_likelihood", "df", "bic", "icl", "aic", "converged")
    others = {"covariance": fit.structure, "background": fit.mixture.noise > 0}
    return {name: getattr(fit, name) for name in names} | others
