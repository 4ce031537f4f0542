"""The order of a derivation's steps, and the work of taking them one after another."""

from collections.abc import Callable, Iterator

from engine.symbolic.algebra.build import build
from engine.symbolic.algebra.model import CellModel, Model
from engine.symbolic.checking.question import check_targets
from engine.symbolic.results import Derivation, Step, Supremum
from engine.symbolic.spec import ModelSpec
from engine.symbolic.steps import (
    cells,
    checks,
    closed_form,
    convergence,
    errors,
    estimate,
    fixed_points,
    identifiability,
    limit,
    maximisation,
    mixture,
    valid_range,
)
from engine.symbolic.steps.supremum import top
from engine.symbolic.steps.work import Work, bare, taking


def plan(model: Model) -> dict[str, tuple[str, Callable[[Work], Step]]]:
    own = cells if isinstance(model, CellModel) else mixture
    return {
        "model": ("The model", own.model_step),
        "range": ("Valid range", valid_range.range_step),
        "complete": ("Complete data", own.complete_step),
        "observed": ("Observed data", own.observed_step),
        "conditional": ("Conditional distribution", own.conditional_step),
        "e-step": ("E-step", own.e_step),
        "q": ("The function Q", maximisation.q_step),
        "score": ("Score", maximisation.score_step),
        "m-step": ("M-step", maximisation.m_step),
        "map": ("EM map", maximisation.map_step),
        "closed-form": ("The k-th iterate", closed_form.closed_form_step),
        "iterations": ("The first iterations", limit.iterations_step),
        "limit": ("Limit", limit.limit_step),
        "rate": ("Rate and missing information", limit.rate_step),
        "error": ("Error after k steps", errors.error_step),
        "bits": ("Bits and iterations", errors.bits_step),
        "convergence": ("Convergence", convergence.convergence_step),
        "identifiability": ("Identifiability", identifiability.identifiability_step),
        "fixed-points": ("Fixed points", fixed_points.fixed_points_step),
        "estimate": ("Estimate", estimate.estimate_step),
        "checks": ("Formulas checked", checks.checks_step),
    }


def outline(spec: ModelSpec, closed_forms: bool, bits: int, digits: int) -> tuple[bool, Derivation]:
    """Checks the model. Every step is pending."""
    built = build(spec, closed_forms)
    names, targets = built.numeric.parameters, check_targets(built)
    return closed_forms, bare(spec, names, plan(built.model), targets, bits, digits)


def work_through(spec: ModelSpec, closed_forms: bool, so_far: Derivation) -> Iterator[Derivation]:
    work = Work(build(spec, closed_forms), so_far, closed_forms)
    return taking(plan(work.model), work, so_far)


def supremum(spec: ModelSpec, closed_forms: bool) -> Supremum:
    return top(Work(build(spec, closed_forms), Derivation(spec.title), closed_forms)).supremum
