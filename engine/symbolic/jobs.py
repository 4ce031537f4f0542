"""What a worker thread or a command asks of the symbolic engine, without importing SymPy.

Each job is a generator over a `Service`. It yields None as a heartbeat while it waits, so that
closing it cancels at once. `finish(job)` runs one to its end. Bad input raises `InputError`,
and a fault in the model the `ModelError` that has its place.

A finished `Derivation` becomes a LaTeX document by `engine.symbolic.document.latex_document`.
"""

import logging
from collections.abc import Generator
from contextlib import closing
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

from engine.errors import InputError
from engine.families.theory import Theory
from engine.symbolic.results import Derivation, Supremum, Verdict
from engine.symbolic.spec import CheckSpec, ModelSpec
from engine.work.service import ChildDiedError, Service, TimeLimitError

if TYPE_CHECKING:
    from engine.symbolic.numeric.model import NumericModel

BUILD = "engine.symbolic.algebra.build"
STEPS = "engine.symbolic.steps"
STEP_LIMIT = 15.0
MOST_BITS = 1000
MOST_DIGITS = 300


def symbolic_service() -> Service:
    """A new child process that is already loading SymPy."""
    return Service([BUILD])


@cache
def shared_service() -> Service:
    """The one child of a command or script."""
    return symbolic_service()


def compile_model(service: Service, spec: ModelSpec) -> Generator[None, None, "NumericModel"]:
    """Validate the model and return its numerical form: `model = yield from compile_model(...)`."""
    return (yield from _on_model(service, f"{BUILD}:numeric_model", spec))


def estimate(service: Service, spec: ModelSpec) -> Generator[None, None, Supremum]:
    """The top of the likelihood, as `derive` reports it, without the other steps."""
    return (yield from _on_model(service, f"{STEPS}.plan:supremum", spec))


def derive(
    service: Service,
    spec: ModelSpec,
    bits: int = 24,
    digits: int = 6,
    step_limit: float = STEP_LIMIT,
) -> Generator[Derivation | None, None, None]:
    """A snapshot for each step done; the first has every step pending, and the last has none.

    A fault in the model is raised before the first. A step that takes more than `step_limit`
    seconds is marked `timed_out`, and the others go on without it.
    """
    if not (1 <= bits <= MOST_BITS and 1 <= digits <= MOST_DIGITS):
        raise InputError(f"Ask for 1 to {MOST_BITS:,} bits and 1 to {MOST_DIGITS} digits.")
    latest = yield from _on_model(service, f"{STEPS}.plan:outline", spec, bits, digits)
    closed_forms, latest = latest
    yield latest
    while latest.pending:
        task = f"{STEPS}.plan:work_through"
        try:
            snapshots = service.stream(task, spec, closed_forms, latest, time_limit=step_limit)
            with closing(snapshots):
                for snapshot in snapshots:
                    latest = snapshot or latest
                    yield snapshot
        except TimeLimitError:
            latest = _skipping(latest, f"passed its time limit of {step_limit:g} s")
            yield latest
        except (ChildDiedError, RuntimeError) as error:
            logging.getLogger(__name__).warning("%s", error)
            latest = _skipping(latest, "could not be worked out for this model")
            yield latest


def explain(service: Service, theory: Theory, variant: str) -> Generator[None, None, Derivation]:
    """The general theory, then the steps of a fitted family in that variant."""
    return (yield from service.call(f"{STEPS}.theory:derivation", theory, variant))


def check_formula(
    service: Service, spec: ModelSpec, check: CheckSpec
) -> Generator[None, None, Verdict]:
    """Compare a typed formula with the derived one. `Derivation.check_targets` lists the choices.

    A fault in the formula is a `ModelError` whose place has the section "checks".
    """
    return (yield from _on_model(service, f"{STEPS}.checks:check_formula", spec, check))


def python_script(
    service: Service, spec: ModelSpec, derivation: Derivation
) -> Generator[None, None, str]:
    """A stand-alone script that runs the algorithm; `derivation` is the finished one of `spec`."""
    task = "engine.symbolic.script.writer:python_script"
    return (yield from _on_model(service, task, spec, derivation.findings))


def _on_model(
    service: Service, task: str, spec: ModelSpec, *arguments: Any
) -> Generator[None, None, Any]:
    """If the search for closed-form M-steps takes too long, the task gets numerical ones."""
    try:
        return (yield from service.call(task, spec, True, *arguments, time_limit=STEP_LIMIT))
    except TimeLimitError:
        return (yield from service.call(task, spec, False, *arguments))


def _skipping(derivation: Derivation, reason: str) -> Derivation:
    step, *pending = derivation.pending
    skipped = replace(step, sentence=f"This step {reason}.", timed_out=True)
    notes = (*derivation.findings.notes, f"The step “{step.title}” {reason}.")
    return replace(
        derivation,
        steps=(*derivation.steps, skipped),
        pending=tuple(pending),
        findings=replace(derivation.findings, notes=notes),
    )
