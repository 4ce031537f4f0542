"""A run in words: how it was made, and why it stopped."""

import math
from collections.abc import Sequence

import numpy as np

from engine.arrays import Floats
from engine.em.driver import EXPLANATIONS, STEP_LIMIT
from engine.studies.iteration.run import Run
from engine.studies.iteration.subject import HIGH_BITS, WORD_BITS, Origin, Precision, Subject

PRECISIONS: dict[Precision, str] = {
    "float64": "float64 (53 bits)",
    "float32": "float32 (24 bits)",
    "high": f"High ({HIGH_BITS} bits)",
    "exact": "Exact fractions",
}
ORIGINS: dict[Origin, str] = {
    "own": "The fit's own start",
    "near": "Near the fit",
    "random": "Random rows",
    "kmeans": "k-means centres",
    "kmedoids": "k-medoids centres",
}
MOST_NAMED = 4


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def method_name(run: Run) -> str:
    return "SQUAREM" if run.settings.accelerate else "Plain EM"


def run_name(run: Run) -> str:
    """The method, and the kind of number unless it is the usual one."""
    precision = run.settings.precision
    return method_name(run) + ("" if precision == "float64" else f", {precision}")


def start_text(subject: Subject, run: Run) -> str:
    settings = run.settings
    if len(subject.origins) == 1:
        named, parts = list(range(len(subject.parameters))), []
    else:
        seed = "" if settings.origin == "own" else f" (seed {settings.seed})"
        named, parts = list(settings.moved), [ORIGINS[settings.origin].lower() + seed]
    parts += [f"{subject.parameters[i]} = {run.points[0, i]:.6g}" for i in named[:MOST_NAMED]]
    return ", ".join(parts + ["…"] * (len(named) > MOST_NAMED))


def narration(subject: Subject, run: Run, step: int, expected: bool, shown: Sequence[int]) -> str:
    """What has just happened: the E-step at `step` if `expected`, else the move that led there."""
    names = [subject.parameters[index] for index in shown]
    values = _listed(names, run.points[step, list(shown)], len(subject.parameters))
    if not math.isfinite(run.log_likelihoods[step]):
        return f"At {values} the fit has degenerated, and there is no next step."
    if expected:
        counts = _listed(subject.statistics, run.counts[step], len(subject.statistics))
        return f"E-step: build a bound that touches here, from the expected {counts}"
    if not step:
        return f"Start at {values}. Next, the E-step shares out the data."
    gain = run.log_likelihoods[step] - run.log_likelihoods[step - 1]
    move = "SQUAREM: leap ahead" if run.settings.accelerate else "M-step: climb the bound"
    return f"{move}. Log-likelihood {gain:+.3g}, at {values}"


def ending_text(subject: Subject, run: Run) -> str:
    """Where the run has got to: its parameters if they are few, and its log-likelihood."""
    names = subject.parameters if len(subject.parameters) <= 2 * MOST_NAMED else ()
    lines = [f"{name} = {value:.7g}" for name, value in zip(names, run.points[-1], strict=False)]
    if math.isfinite(height := run.log_likelihoods[-1]):
        lines.append(f"Log-likelihood {height:.10g}")
    return "\n".join(lines)


def _listed(names: Sequence[str], values: Floats, total: int) -> str:
    texts = (f"{value:.0f}" if 1e4 < abs(value) < 1e10 else f"{value:.5g}" for value in values)
    parts = [f"{name} = {text}" for name, text in zip(names, texts, strict=True)]
    return ", ".join(parts[:MOST_NAMED] + ["…"] * (total > min(len(parts), MOST_NAMED)))


def falls_short(run: Run, best: float | None) -> bool:
    """Whether the run has settled clearly below the `best` log-likelihood known."""
    if best is None or run.stop not in ("converged", "boundary", "saddle"):
        return False
    rounding = abs(best) * 2.0 ** (6 - WORD_BITS[run.settings.precision])
    return run.remaining_error <= 1e-6 and best - run.log_likelihoods[-1] > 1e-3 + rounding


def verdict(run: Run, pins: Sequence[Run], best: float | None) -> str:
    """Why a run stopped, and how it compares with the best maximum and with the pins."""
    if not run.stop:
        return f"Cancelled after {counted(run.steps, 'step')}."
    settings, steps = run.settings, counted(run.steps, "step")
    if settings.accelerate:
        steps += f" ({counted(int(run.evaluations[-1]), 'map evaluation')})"
    sentences = [f"{steps}.", EXPLANATIONS[run.stop]]
    if run.stop == "step limit" and settings.steps is not None:
        sentences = [f"Stopped after {steps}, as asked, before converging."]
    elif run.stop == "converged" and settings.tolerance < 2.0 ** -WORD_BITS[settings.precision]:
        sentences[1] = (
            f"Converged as far as {WORD_BITS[settings.precision]}-bit numbers allow: "
            "rounding now hides the remaining steps."
        )
    if run.stop in ("step limit", "sublinear") and math.isfinite(run.bits[-1]):
        goal = "fit" if run.from_landmark else "limit"
        sentences.append(f"The {goal} is still {2 ** -run.bits[-1]:.2g} away.")
    if run.stop == "step limit" and settings.steps is None and run.steps < STEP_LIMIT:
        sentences.append("To go further, stop at a number of steps.")
    if best is not None and falls_short(run, best):
        gap = best - run.log_likelihoods[-1]
        sentences.append(f"The best maximum known has a log-likelihood higher by {gap:.4g}.")
    return " ".join(sentences + _comparison(run, pins))


def _comparison(run: Run, pins: Sequence[Run]) -> list[str]:
    for pin in pins:
        alike = pin.stop == run.stop == "converged" and np.array_equal(pin.points[0], run.points[0])
        same_goal = (pin.settings.tolerance, pin.settings.steps) == (run.settings.tolerance, None)
        if alike and same_goal and pin.settings.accelerate != run.settings.accelerate:
            plain, fast = (pin, run) if run.settings.accelerate else (run, pin)
            ratio = plain.evaluations[-1] / fast.evaluations[-1]
            return [f"Plain EM takes {ratio:.1f} times as many map evaluations as SQUAREM."]
    return []
