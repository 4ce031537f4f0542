"""Show how the estimate of a model, or of a saved mixture, depends on the sample size n."""

import argparse
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from engine.cli import Answer
from engine.cli.model_argument import add_model_argument
from engine.cli.text import aligned, watched
from engine.errors import InputError
from engine.numerals import plain, read_number, read_whole, shortened
from engine.symbolic.gallery import load_model
from engine.symbolic.jobs import compile_model, shared_service
from engine.work import finish

if TYPE_CHECKING:
    from engine.studies.accuracy.records import Plan, Results
    from engine.studies.accuracy.truth import Truth
    from engine.studies.subject import Subject

MOST_SIZES = {"rounded": 1_000_000, "sampled": 10_000}
MOST_ROWS_SHOWN = 60


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    add = parser.add_argument
    add(
        "--truth", action="extend", nargs="+", default=[], metavar="NAME=VALUE",
        help="the true parameters, such as p=1/2,q=0.1 (default: the estimate from the data)",
    )  # fmt: skip
    add("--n", required=True, metavar="FIRST:LAST", help="sample sizes, both ends included")
    add("--iterations", metavar="K", help="study the K-th iterate (default: the limit)")
    add(
        "--counts",
        choices=MOST_SIZES,
        help="default: rounded; sampled for statements or a saved mixture",
    )
    add("--points", metavar="P", help="only P sizes from the range (default: every n)")
    add("--log", action="store_true", help="space the --points logarithmically")
    add("--samples", metavar="S", help="Monte Carlo samples at each n")
    add("--seed", default="0", help="default: %(default)s")
    add("--within", metavar="MARGIN", help="also find the n that gives ±MARGIN")
    add("--level", default="0.95", help="for coverage and --within (default: %(default)s)")
    add("--out", type=Path, metavar="F", help="write the results as tidy CSV")


def run(arguments: argparse.Namespace) -> Answer:
    subject = _subject(arguments)
    # Imported here, so that the child process is started before NumPy is loaded.
    from engine.studies.accuracy import sentences, study
    from engine.studies.accuracy.export import write_csv
    from engine.studies.accuracy.model_truth import ModelTruth
    from engine.studies.accuracy.records import Results
    from engine.studies.accuracy.rounded import sweep_rounded
    from engine.studies.accuracy.sampled import sweep_sampled
    from engine.work.processes import ProcessPool

    truth = _truth(subject, arguments.truth)
    counts = arguments.counts or ("rounded" if isinstance(truth, ModelTruth) else "sampled")
    plan = _plan(truth, arguments)
    n = _sizes(plan, counts, arguments)
    if arguments.out and not arguments.out.parent.is_dir():
        raise InputError(f"Cannot write {arguments.out}: its folder does not exist.")
    outlook = finish(truth.looking_ahead(plan.iterations))
    needed, intervals, answers = {}, {}, []
    with ProcessPool(type(truth).__module__, compiled=bool(outlook.hardest)) as pool:
        if counts == "sampled":
            sweep: Iterator[Any] = sweep_sampled(truth, outlook, n, plan, pool)
        elif isinstance(truth, ModelTruth):
            sweep = sweep_rounded(truth, outlook, n, plan.iterations, pool)
        else:
            raise InputError("This model has no rounded counts. Use --counts sampled.")
        part = watched(sweep, lambda found: f"{found.progress if found else 0:.0%} done")
        results = Results(plan, truth.names, truth.fields, outlook, **{counts: part})
        for index, name in enumerate(truth.names if arguments.within else ()):
            goal = replace(plan, parameter=index)
            found = finish(study.finding_needed(truth, outlook, goal, pool))
            needed[name] = None if found.basis == "beyond" else found.n
            intervals[name] = found.interval
            answers.append(" ".join(sentences.answer(replace(results, plan=goal, needed=found))))
    if arguments.out:
        finish(write_csv(arguments.out, results))

    columns, more, remarks = _findings(results)
    notes = [*remarks, *outlook.notes, *answers]
    fields = {
        "n": n,
        "truth": (
            dict(zip(truth.fields, truth.texts, strict=True))
            if results.of_mixture
            else dict(zip(truth.names, outlook.truth.tolist(), strict=True))
        ),
        "counts": counts,
        "iterations": plan.iterations,
        **{key: dict(zip(truth.names, rows.T, strict=True)) for key, rows in columns.items()},
        **more,
        **({"needed": needed, "needed_intervals": intervals} if needed else {}),
        "notes": notes,
    }
    title = f"Truth {sentences.typed_truth(results)}; {counts} counts; {sentences.estimator(plan)}."
    return Answer(fields, "\n".join([title, "", _table(n, truth.names, columns), "", *notes]))


def _subject(arguments: argparse.Namespace) -> "Subject":
    path = Path(arguments.model)
    if path.suffix.lower() != ".json":
        spec = load_model(arguments.model, arguments.data)
        model = finish(compile_model(shared_service(), spec))
        from engine.studies.subject import TypedModel

        return TypedModel(spec.title, spec, model)

    from engine.columns import Columns, Variable
    from engine.studies.saved_model import read_model
    from engine.studies.subject import FittedTable

    saved = read_model(path)
    variables = saved.variables or tuple(map(Variable, saved.columns))
    no_rows = Columns(variables, saved.mixture.means[:0])
    return FittedTable(path.stem, no_rows, saved.covariance, saved.mixture)


def _plan(truth: "Truth", arguments: argparse.Namespace) -> "Plan":
    from engine.studies.accuracy import plans, records

    def whole(option: str, least: int, most: int) -> int | None:
        text = getattr(arguments, option)
        return None if text is None else read_whole(text, f"--{option}", least, most)

    low, colon, high = arguments.n.partition(":")
    first, last = plans.read_range(low, high if colon else low)
    level = float(read_number(arguments.level, "--level"))
    if not 0.5 <= level <= 0.9999:
        raise InputError(f"--level must be from 0.5 to 0.9999, not {plain(level)}.")
    return records.Plan(
        truth.texts,
        first,
        last,
        at=first,
        samples=whole("samples", 2, records.MOST_SAMPLES) or truth.effort.samples,
        logarithmic=arguments.log,
        iterations=whole("iterations", 0, records.MOST_ITERATIONS),
        seed=whole("seed", 0, records.MOST_SEED) or 0,
        margin=plans.read_margin(arguments.within or str(records.Plan.margin)),
        level=level,
    )


def _truth(subject: "Subject", words: Sequence[str]) -> "Truth":
    from engine.studies.accuracy.study import preparing_truth
    from engine.studies.subject import TypedModel

    given: dict[str, str] = {}
    for entry in (entry for word in words for entry in word.removesuffix(",").split(",")):
        name, equals, value = map(str.strip, entry.partition("="))
        if not equals:
            raise InputError(f"--truth takes NAME=VALUE, such as p=1/2, not “{shortened(entry)}”.")
        if name in given:
            raise InputError(f"--truth gives {name} twice.")
        given[name] = value
    if isinstance(subject, TypedModel) and given.keys() == set(names := subject.model.parameters):
        return finish(preparing_truth(subject, tuple(given[name] for name in names)))
    default = finish(preparing_truth(subject))
    texts = dict(zip(default.fields, default.texts, strict=True))
    for name in given.keys() - texts.keys():
        known = ", ".join(texts)
        raise InputError(f"--truth names “{shortened(name)}”, but the parameters are {known}.")
    return finish(preparing_truth(subject, tuple((texts | given).values()))) if given else default


def _sizes(plan: "Plan", counts: str, arguments: argparse.Namespace) -> Any:
    from engine.studies.accuracy.plans import sizes

    most = MOST_SIZES[counts]
    if arguments.points is not None:
        most = read_whole(arguments.points, "--points", 2, most)
    elif arguments.log:
        raise InputError("--log spaces the --points; say how many there should be.")
    elif plan.last - plan.first >= most:
        raise InputError(
            f"--n {arguments.n} holds more than the limit of {most:,} sizes for "
            f"{counts} counts. Narrow it, or thin it with --points."
        )
    return sizes(plan.first, plan.last, plan.logarithmic, most)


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
        **({} if results.of_mixture else {"coverage": sampled.coverage}),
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


def _table(n: Any, names: Sequence[str], columns: dict[str, Any]) -> str:
    heads = [name if len(columns) == 1 else f"{key} {name}" for name in names for key in columns]

    def line(row: int) -> list[str]:
        cells = (rows[row, index] for index in range(len(names)) for rows in columns.values())
        return [str(n[row]), *(plain(float(cell), 7).replace("nan", "-") for cell in cells)]

    rows, half = range(len(n)), MOST_ROWS_SHOWN // 2
    if len(n) <= MOST_ROWS_SHOWN:
        return aligned(["n", *heads], *map(line, rows))
    gap = ["...", *[""] * len(heads)]
    return aligned(["n", *heads], *map(line, rows[:half]), gap, *map(line, rows[-half:]))
