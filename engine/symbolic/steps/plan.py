"""The order of a derivation's steps, and the work of taking them one after another."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from engine.symbolic.algebra.build import build
from engine.symbolic.blocks.cells import Cells
from engine.symbolic.blocks.components import Components
from engine.symbolic.blocks.statements import StatementBlock
from engine.symbolic.checking.question import check_targets
from engine.symbolic.results import Derivation, Step, Supremum, Working
from engine.symbolic.spec import ModelSpec
from engine.symbolic.steps import limit, maximisation
from engine.symbolic.steps.cells import CellsExplained
from engine.symbolic.steps.checks import checks_step
from engine.symbolic.steps.closed_form import closed_form_step
from engine.symbolic.steps.convergence import convergence_step
from engine.symbolic.steps.errors import bits_step, error_step
from engine.symbolic.steps.estimate import estimate_step
from engine.symbolic.steps.explanation import Explanation
from engine.symbolic.steps.fit import fit_step
from engine.symbolic.steps.fixed_points import fixed_points_step
from engine.symbolic.steps.identifiability import identifiability_step
from engine.symbolic.steps.information import errors_step, information_step
from engine.symbolic.steps.mixture import MixtureExplained
from engine.symbolic.steps.statements import StatementsExplained
from engine.symbolic.steps.supremum import top
from engine.symbolic.steps.valid_range import range_step
from engine.symbolic.steps.work import Work

# The only place that names the kinds of block.
EXPLANATIONS: dict[type, Callable[[Work, Any], Explanation]] = {
    Cells: CellsExplained,
    Components: MixtureExplained,
    StatementBlock: StatementsExplained,
}
TITLES = {
    "model": "The model",
    "range": "Valid range",
    "complete": "Complete data",
    "observed": "Observed data",
    "conditional": "Conditional distribution",
    "e-step": "E-step",
    "q": "The function Q",
    "score": "Score",
    "m-step": "M-step",
    "map": "EM map",
    "closed-form": "The k-th iterate",
    "iterations": "The first iterations",
    "limit": "Limit",
    "rate": "Rate of convergence",
    "error": "Error after k steps",
    "bits": "Bits and iterations",
    "convergence": "Convergence",
    "identifiability": "Identifiability",
    "fixed-points": "Fixed points",
    "estimate": "Estimate",
    "information": "Information",
    "errors": "Standard errors and intervals",
    "fit": "Fitted against observed",
    "checks": "Formulas checked",
}


def plan(work: Work) -> dict[str, Callable[[], Step]]:
    """The blocks explain their own steps. The others are the whole model's."""
    explanations = [EXPLANATIONS[type(block)](work, block) for block in work.model.blocks]
    shared: dict[str, Callable[[Work], Step]] = {
        "iterations": limit.iterations_step,
        "limit": limit.limit_step,
        "rate": limit.rate_step,
        "bits": bits_step,
        "estimate": estimate_step,
        "information": partial(information_step, explanations=explanations),
        "errors": errors_step,
        "fit": partial(fit_step, explanations=explanations),
    }
    if work.model.is_exact:
        shared |= {
            "range": range_step,
            "q": partial(maximisation.q_step, explanations=explanations),
            "score": maximisation.score_step,
            "m-step": maximisation.m_step,
            "map": partial(maximisation.map_step, explanations=explanations),
            "closed-form": closed_form_step,
            "error": error_step,
            "convergence": convergence_step,
            "identifiability": identifiability_step,
            "fixed-points": fixed_points_step,
        }
    if work.model.spec.checks:
        shared["checks"] = checks_step
    steps = {key: partial(take, work) for key, take in shared.items()}
    steps |= {key: partial(_joined, work, explanations, key) for key in explanations[0].steps}
    return {key: steps[key] for key in TITLES if key in steps}


def _joined(work: Work, explanations: Sequence[Explanation], key: str) -> Step:
    """Each block's part after its name. What they say alike is said once."""
    parts = [explanation.steps[key]() for explanation in explanations]
    whole, is_same = parts[0], len({part.sentence for part in parts}) == 1
    if parts[1:]:
        formulas, workings = [], list[Working]()
        for block, part in zip(work.model.blocks, parts, strict=True):
            for place, formula in enumerate(part.formulas):
                words = (f"Sample {block.name}.", part.sentence * (not is_same), formula.caption)
                formulas.append(
                    formula if place else replace(formula, caption=" ".join(filter(None, words)))
                )
            workings += (own for own in part.workings if own not in workings)
        whole = replace(
            whole,
            sentence=whole.sentence
            if is_same
            else "The samples are independent, and are taken in turn.",
            formulas=tuple(formulas),
            remarks=tuple(dict.fromkeys(remark for part in parts for remark in part.remarks)),
            claims=tuple(dict.fromkeys(claim for part in parts for claim in part.claims)),
            workings=tuple(workings),
        )
    if key == "model" and work.model.is_exact:
        formulas, remarks = work.style.definition, work.style.legend
        whole = replace(
            whole, formulas=(*whole.formulas, *formulas), remarks=(*whole.remarks, *remarks)
        )
    return whole


def outline(spec: ModelSpec, closed_forms: bool, bits: int, digits: int) -> tuple[bool, Derivation]:
    """Checks the model. Every step is pending."""
    work = Work(build(spec, closed_forms), Derivation(spec.title), closed_forms)
    return closed_forms, Derivation(
        spec.title,
        work.names,
        pending=tuple(Step(key, TITLES[key], "") for key in plan(work)),
        check_targets=check_targets(work.built),
        bits=bits,
        digits=digits,
        background=spec.background,
        citation=spec.citation,
    )


def work_through(spec: ModelSpec, closed_forms: bool, so_far: Derivation) -> Iterator[Derivation]:
    """A snapshot after each of the steps still pending."""
    steps = plan(work := Work(build(spec, closed_forms), so_far, closed_forms))
    while so_far.pending:
        first, *pending = so_far.pending
        done = replace(steps[first.key](), key=first.key, title=first.title)
        so_far = replace(
            so_far, steps=(*so_far.steps, done), pending=tuple(pending), findings=work.findings
        )
        yield so_far


def supremum(spec: ModelSpec, closed_forms: bool) -> Supremum:
    return top(Work(build(spec, closed_forms), Derivation(spec.title), closed_forms)).supremum
