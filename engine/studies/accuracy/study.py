"""A subject's whole study, part by part, as the window shows it."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from engine.numerals import plain
from engine.studies.accuracy import model_truth
from engine.studies.accuracy.error_sources import comparing_errors, measuring_convergence
from engine.studies.accuracy.guarantee import guaranteeing
from engine.studies.accuracy.model_truth import ModelTruth
from engine.studies.accuracy.needed import by_bound, checking_bound
from engine.studies.accuracy.plans import PlanError, round_up, sizes
from engine.studies.accuracy.records import Needed, Outlook, Plan, Results
from engine.studies.accuracy.rounded import sweep_rounded
from engine.studies.accuracy.sampled import sweep_sampled
from engine.studies.accuracy.truth import Truth
from engine.studies.accuracy.typed_truth import as_typed
from engine.studies.subject import Subject, TypedModel
from engine.symbolic.jobs import estimate, shared_service
from engine.symbolic.results import Supremum
from engine.work import Work
from engine.work.processes import ProcessPool

_SWEEP = ("first", "last", "logarithmic", "iterations")
# Each part of Results in the order it is found: its weight in the progress, and what it reads of
# the plan besides the truth.
PARTS = {
    "needed": (2, ("iterations", "samples", "seed", "parameter", "margin", "level")),
    "convergence": (0, ("at", "seed")),
    "error_sources": (1, ("at", "samples", "seed")),
    "rounded": (1, _SWEEP),
    "sampled": (6, (*_SWEEP, "samples", "seed", "level")),
    "recovery": (8, (*_SWEEP[:3], "samples", "seed")),
}
Works = dict[str, Generator[Any, None, Any]]


def preparing_truth(
    subject: Subject, texts: tuple[str, ...] = (), top: Supremum | None = None
) -> Work[Truth]:
    """The truth as typed, or without `texts` the estimate. `top` spares finding a model's again."""
    if not isinstance(subject, TypedModel):
        from engine.studies.accuracy import mixture_truth  # It loads Numba.

        return (yield from mixture_truth.preparing(subject, texts))
    model = subject.model
    if texts:
        return (yield from model_truth.preparing(model, texts))
    top = top or (yield from estimate(shared_service(), subject.spec))
    reason = "The likelihood has no maximum"
    if top.kind != "not attained" and top.point is not None:
        try:
            return (yield from model_truth.preparing(model, as_typed(model, top.point)))
        except PlanError:
            reason = "No data can be drawn at the estimate"
    truth = yield from model_truth.preparing(model, as_typed(model, list(map(float, model.inside))))
    truth.origin = (f"{reason}, so the truth is an arbitrary one.",)
    return truth


def default_plan(truth: Truth, outlook: Outlook) -> Plan:
    """Sizes from a tenth of the subject's own to ten times it, widened to the answer."""
    effort, parameter = truth.effort, int(bool(outlook.hardest) and len(truth.names) > 1)
    least, most = effort.smallest_default_n, effort.largest_default_n
    at = min(max(round(truth.own_n), effort.smallest_n), 10 * most, effort.largest_n)
    margin = float(outlook.margins[parameter])
    plan = Plan(truth.texts, at, at, at, effort.samples, parameter=parameter, margin=margin)
    answer = by_bound(outlook, plan).n or at
    first = int(float(plain(float(max(min(at / 10, answer / 2, most / 100), least)), 1)))
    last = min(max(100 * first, round_up(1.2 * answer, 1)), max(most, 10 * first), effort.largest_n)
    return replace(plan, first=min(first, last), last=last)


def study(
    subject: Subject,
    plan: Plan | None = None,
    earlier: Results | None = None,
    top: Supremum | None = None,
    workers: int | None = None,
) -> Iterator[Results | None]:
    """Snapshots, the answer first. Finished parts of `earlier` that still hold are kept."""
    truth = yield from preparing_truth(subject, plan.truth if plan else (), top)
    outlook = yield from truth.looking_ahead(plan.iterations if plan else None)
    plan = replace(plan, truth=truth.texts) if plan else default_plan(truth, outlook)
    truth.check_size(plan.at, "at")
    kept = _still_holding(earlier, plan)
    with ProcessPool(type(truth).__module__, workers, bool(outlook.hardest)) as pool:
        works = _works(truth, outlook, plan, pool)
        # The first snapshots hold what can be shown at once, such as the Cramér–Rao bound.
        parts: dict[str, Any] = {"needed": by_bound(outlook, plan)}
        parts |= {name: next(works[name]) for name in works.keys() & {"sampled", "recovery"}} | kept
        results = Results(plan, truth.names, truth.fields, outlook, **parts)
        yield results
        yield from _filling(results, {name: works[name] for name in works.keys() - kept.keys()})


def finding_needed(truth: Truth, outlook: Outlook, plan: Plan, pool: ProcessPool) -> Work[Needed]:
    if isinstance(truth, ModelTruth):
        return guaranteeing(truth, outlook, plan, pool)
    return checking_bound(truth, outlook, plan, pool)


def _works(truth: Truth, outlook: Outlook, plan: Plan, pool: ProcessPool) -> Works:
    n = sizes(plan.first, plan.last, plan.logarithmic, truth.effort.sizes)
    works: Works = {
        "needed": finding_needed(truth, outlook, plan, pool),
        "convergence": measuring_convergence(truth, plan),
        "error_sources": comparing_errors(truth, outlook, plan, pool),
        "sampled": sweep_sampled(truth, outlook, n, plan, pool),
    }
    if isinstance(truth, ModelTruth):
        most = (2000 if plan.logarithmic else 100_000) if model_truth.is_cheap(truth.model) else 500
        every_n = sizes(plan.first, plan.last, plan.logarithmic, most)
        works["rounded"] = sweep_rounded(truth, outlook, every_n, plan.iterations, pool)
    elif outlook.hardest:
        from engine.studies.accuracy.mixture_truth import MixtureTruth
        from engine.studies.accuracy.recovery import sweep_recovery

        assert isinstance(truth, MixtureTruth)
        works["recovery"] = sweep_recovery(truth, n, plan, pool)
    return works


def _still_holding(earlier: Results | None, plan: Plan) -> dict[str, Any]:
    if not (earlier and earlier.outlook):
        return {}
    return {
        name: part
        for name, (_, fields) in PARTS.items()
        if (part := getattr(earlier, name))
        and getattr(part, "progress", 1) == 1
        and all(
            getattr(plan, field) == getattr(earlier.plan, field) for field in ("truth", *fields)
        )
    }


def _filling(results: Results, works: Works) -> Iterator[Results | None]:
    weights = {name: weight for name, (weight, _) in PARTS.items() if name in works}
    total, done = sum(weights.values()) + 1e-6, 0.0
    for name, weight in weights.items():
        with closing(works[name]) as work:
            finished = False
            while not finished:
                try:
                    part = next(work)
                except StopIteration as end:
                    part, finished = end.value, True
                if part is None or part is getattr(results, name):
                    yield None
                    continue
                progress = (done + weight * getattr(part, "progress", 1)) / total
                results = replace(results, progress=progress, **{name: part})
                yield results
        done += weight
    yield replace(results, progress=1.0)
