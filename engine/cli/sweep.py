"""Show how a model's estimate depends on the sample size n."""

import argparse
import time
from collections.abc import Generator, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import Answer, report_progress
from engine.cli.model_argument import add_model_argument, numeric_model
from engine.errors import InputError
from engine.symbolic.spec import shortened
from engine.work import finish

if TYPE_CHECKING:
    from engine.studies.accuracy.records import Plan, Results
    from engine.symbolic.numeric.model import NumericModel

MOST_SIZES = {"rounded": 1_000_000, "sampled": 10_000}
MOST_ROWS_SHOWN = 60
SECONDS_BETWEEN_REPORTS = 2.0


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add(
        "--truth", action="extend", nargs="+", default=[], metavar="NAME=VALUE",
        help="the true parameters, such as p=1/2,q=0.1 (default: the estimate from the data)",
    )  # fmt: skip
    add("--n", required=True, metavar="FIRST:LAST", help="sample sizes, both ends included")
    add("--iterations", metavar="K", help="study the K-th iterate (default: the limit)")
    add("--counts", choices=MOST_SIZES, default="rounded", help="default: %(default)s")
    add("--points", metavar="P", help="only P sizes from the range (default: every n)")
    add("--log", action="store_true", help="space the --points logarithmically")
    add("--samples", metavar="S", help="Monte Carlo samples at each n")
    add("--seed", default="0", help="default: %(default)s")
    add("--within", metavar="MARGIN", help="also find the n that gives ±MARGIN")
    add("--level", default="0.95", help="for coverage and --within (default: %(default)s)")
    add("--out", type=Path, metavar="F", help="write the results as tidy CSV")


def run(arguments: argparse.Namespace) -> Answer:
    model = numeric_model(arguments)
    # Imported here, so that the child process is started before NumPy is loaded.
    from engine.studies.accuracy import sentences
    from engine.studies.accuracy.crew import Crew
    from engine.studies.accuracy.needed import finding_needed
    from engine.studies.accuracy.records import Results
    from engine.studies.accuracy.rounded import sweep_rounded
    from engine.studies.accuracy.sampled import sweep_sampled
    from engine.studies.accuracy.tidy import write_csv
    from engine.studies.accuracy.truth import looking_ahead, named, preparing_truth

    plan = _plan(model, arguments)
    n = _sizes(plan, arguments)
    if arguments.out and not arguments.out.parent.is_dir():
        raise InputError(f"Cannot write {arguments.out}: its folder does not exist.")
    truth = finish(preparing_truth(model, plan.truth))
    outlook = finish(looking_ahead(truth, plan.iterations))
    results, needed, answers = Results(plan, model.parameters, outlook), {}, []
    with Crew() as crew:
        if arguments.counts == "rounded":
            rounded = _watch(sweep_rounded(truth, outlook, n, plan.iterations, crew))
            results = replace(results, rounded=rounded)
        else:
            results = replace(results, sampled=_watch(sweep_sampled(truth, outlook, n, plan, crew)))
        for index, name in enumerate(model.parameters if arguments.within else ()):
            goal = replace(plan, parameter=index)
            found = finish(finding_needed(truth, outlook, goal, crew))
            needed[name] = None if found.basis == "beyond" else found.n
            answers.append(" ".join(sentences.answer(replace(results, plan=goal, needed=found))))
    if arguments.out:
        finish(write_csv(arguments.out, results))

    columns, more, remarks = _findings(results)
    notes = [*remarks, *outlook.notes, *answers]
    fields = {
        "n": n,
        "truth": dict(zip(model.parameters, outlook.truth.tolist(), strict=True)),
        "counts": arguments.counts,
        "iterations": plan.iterations,
        **{key: dict(zip(model.parameters, rows.T, strict=True)) for key, rows in columns.items()},
        **more,
        **({"needed": needed} if needed else {}),
        "notes": notes,
    }
    method = f"{arguments.counts} counts; {sentences.estimator(plan)}"
    title = f"Truth {named(model, outlook.truth)}; {method}."
    return Answer(fields, "\n".join([title, "", *_table(n, model.parameters, columns), "", *notes]))


def _plan(model: "NumericModel", arguments: argparse.Namespace) -> "Plan":
    from engine.studies.accuracy import plans
    from engine.studies.accuracy.records import Plan
    from engine.studies.accuracy.sampled import default_samples

    def whole(option: str, least: int, most: int) -> int | None:
        text = getattr(arguments, option)
        return None if text is None else plans.read_whole(text, f"--{option}", option, least, most)

    low, colon, high = arguments.n.partition(":")
    first, last = plans.read_range(low, high if colon else low)
    level = float(plans.read_number(arguments.level, "--level", "level"))
    if not 0.5 <= level <= 0.9999:
        raise InputError(f"--level must be from 0.5 to 0.9999, not {level:g}.")
    return Plan(
        _truth(model, arguments.truth),
        first,
        last,
        at=first,
        samples=whole("samples", 2, plans.MOST_SAMPLES) or default_samples(model),
        logarithmic=arguments.log,
        iterations=whole("iterations", 0, plans.MOST_ITERATIONS),
        seed=whole("seed", 0, plans.MOST_SEED) or 0,
        margin=plans.read_margin(arguments.within or str(Plan.margin)),
        level=level,
    )


def _truth(model: "NumericModel", words: Sequence[str]) -> tuple[str, ...]:
    from engine.studies.accuracy.truth import estimating_truth

    given: dict[str, str] = {}
    for entry in (entry for word in words for entry in word.removesuffix(",").split(",")):
        name, equals, value = map(str.strip, entry.partition("="))
        if not equals:
            raise InputError(f"--truth takes NAME=VALUE, such as p=1/2, not “{shortened(entry)}”.")
        if name not in model.parameters:
            known = ", ".join(model.parameters)
            raise InputError(f"--truth names “{shortened(name)}”, but the parameters are {known}.")
        if name in given:
            raise InputError(f"--truth gives {name} twice.")
        given[name] = value
    if len(given) < len(model.parameters):
        given = dict(zip(model.parameters, finish(estimating_truth(model)), strict=True)) | given
    return tuple(given[name] for name in model.parameters)


def _sizes(plan: "Plan", arguments: argparse.Namespace) -> Any:
    from engine.studies.accuracy.plans import read_whole, sizes

    most = MOST_SIZES[arguments.counts]
    if arguments.points is not None:
        most = read_whole(arguments.points, "--points", "points", 2, most)
    elif arguments.log:
        raise InputError("--log spaces the --points; say how many there should be.")
    elif plan.last - plan.first >= most:
        raise InputError(
            f"--n {arguments.n} holds more than the limit of {most:,} sizes for "
            f"{arguments.counts} counts. Narrow it, or thin it with --points."
        )
    return sizes(plan.first, plan.last, plan.logarithmic, most)


def _watch(sweep: Generator[Any, None, Any]) -> Any:
    due = time.monotonic() + SECONDS_BETWEEN_REPORTS
    with closing(sweep):
        try:
            while True:
                if (snapshot := next(sweep)) and time.monotonic() > due:
                    report_progress(f"{snapshot.progress:.0%} done")
                    due = time.monotonic() + SECONDS_BETWEEN_REPORTS
        except StopIteration as end:
            return end.value


def _findings(results: "Results") -> tuple[dict[str, Any], dict[str, Any], list[str]]:
    """The table's columns, the other JSON fields, and sentences."""
    from engine.studies.accuracy import sentences

    def by_name(rows: Any) -> dict[str, Any]:
        return dict(zip(results.names, rows.T, strict=True))

    if rounded := results.rounded:
        envelope = {"centre": rounded.centre, "low": rounded.low, "high": rounded.high}
        more = {
            "exact_n": rounded.n[rounded.exact],
            "envelope": {key: by_name(ends) for key, ends in envelope.items()},
        }
        remarks = [
            f"{name}: {sentences.rounding(rounded, i)}" for i, name in enumerate(results.names)
        ]
        return {"estimate": rounded.estimates}, more, remarks
    sampled = results.sampled
    assert sampled
    columns = {
        "bias": sampled.bias,
        "rmse": sampled.rmse,
        "cramer_rao": sampled.bound,
        "coverage": sampled.coverage,
    }
    more = {
        "method": ["enumeration" if exact else "monte carlo" for exact in sampled.exact],
        **{key: getattr(sampled, key) for key in ("samples", "failed", "unsettled", "swapped")},
        **{
            key: by_name(getattr(sampled, key))
            for key in ("bias_margin", "rmse_margin", "coverage_margin")
        },
    }
    method = sentences.sampling_method(sampled, results.plan)
    return columns, more, [method, *sentences.sampling_caveats(sampled)]


def _table(n: Any, names: Sequence[str], columns: dict[str, Any]) -> list[str]:
    heads = [name if len(columns) == 1 else f"{key} {name}" for name in names for key in columns]

    def line(row: int) -> str:
        cells = (rows[row, index] for index in range(len(names)) for rows in columns.values())
        return f"{n[row]:>10}" + "".join(f" {cell:>14.7g}".replace("nan", "  -") for cell in cells)

    rows, half = range(len(n)), MOST_ROWS_SHOWN // 2
    if len(n) > MOST_ROWS_SHOWN:
        lines = [*map(line, rows[:half]), f"{'...':>10}", *map(line, rows[-half:])]
    else:
        lines = list(map(line, rows))
    return [f"{'n':>10}" + "".join(f" {head:>14}" for head in heads), *lines]
