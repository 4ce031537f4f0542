"""A typed model's whole study, as the window shows it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from engine.arrays import Ints
from engine.studies.accuracy.budget import budgeting, measuring_convergence
from engine.studies.accuracy.crew import Crew
from engine.studies.accuracy.fitting import is_cheap
from engine.studies.accuracy.needed import by_bound, finding_needed
from engine.studies.accuracy.plans import LARGEST_N, PlanError, range_around, sizes
from engine.studies.accuracy.records import Plan, Results
from engine.studies.accuracy.rounded import sweep_rounded
from engine.studies.accuracy.sampled import (
    check_size,
    default_samples,
    largest_n,
    sweep_sampled,
)
from engine.studies.accuracy.stages import Stages
from engine.studies.accuracy.truth import as_typed, estimating_truth, looking_ahead, preparing_truth
from engine.symbolic.numeric.model import NumericModel
from engine.work import Work

SAMPLED_SIZES = 25
COSTLY_SAMPLED_SIZES = 9
LARGEST_DEFAULT_DRAWN = 1000


def default_plan(model: NumericModel, estimate: Sequence[float] | None = None) -> Work[Plan]:
    """Sizes about that of the model's own data. The truth is the `estimate`, or else EM's limit."""
    truth = as_typed(model, estimate) if estimate else (yield from estimating_truth(model))
    try:
        prepared = yield from preparing_truth(model, truth)
    except PlanError:
        # An estimate can be degenerate, as a rate of 0 is when every lifetime is censored.
        truth = as_typed(model, [float(value) for value in model.inside])
        prepared = yield from preparing_truth(model, truth)
    n = float(model.data.size)
    most = LARGEST_N if prepared.outcomes.countable else LARGEST_DEFAULT_DRAWN
    return Plan(
        truth,
        *range_around(n, most=most),
        at=min(max(round(n), 1), largest_n(prepared)),
        samples=default_samples(model),
        margin=float(prepared.margins[0]),
    )


def rounded_sizes(model: NumericModel, plan: Plan) -> Ints:
    most = (2000 if plan.logarithmic else 100_000) if is_cheap(model) else 500
    return sizes(plan.first, plan.last, plan.logarithmic, most)


def sampled_sizes(model: NumericModel, plan: Plan) -> Ints:
    most = SAMPLED_SIZES if is_cheap(model) else COSTLY_SAMPLED_SIZES
    return sizes(plan.first, plan.last, plan.logarithmic, most)


def study(
    model: NumericModel, plan: Plan, earlier: Results | None = None, workers: int | None = None
) -> Iterator[Results | None]:
    """Snapshots, the quickest parts first. Finished parts of `earlier` that still hold are kept."""
    truth = yield from preparing_truth(model, plan.truth)
    check_size(truth, plan.at, "at")
    outlook = yield from looking_ahead(truth, plan.iterations)
    stages = Stages(plan, model.parameters, earlier)
    stages.results = replace(
        stages.results, outlook=outlook, needed=stages.results.needed or by_bound(outlook, plan)
    )
    with Crew(workers) as crew:
        every_n = rounded_sizes(model, plan)
        sampled = sweep_sampled(truth, outlook, sampled_sizes(model, plan), plan, crew)
        # Its first snapshot holds the Cramér–Rao bound, which can be shown at once, and
        # asking for it refuses a sweep past the limits before anything is shown.
        stages.results = replace(stages.results, sampled=stages.results.sampled or next(sampled))
        yield from stages.run(
            rounded=(1, sweep_rounded(truth, outlook, every_n, plan.iterations, crew)),
            convergence=(0, measuring_convergence(truth)),
            budget=(1, budgeting(truth, outlook, plan, crew)),
            needed=(1, finding_needed(truth, outlook, plan, crew)),
            sampled=(7, sampled),
        )
