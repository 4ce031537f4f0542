"""A run in words: how it was made, and why it stopped."""

import math
from collections.abc import Sequence

import numpy as np

from engine.em.driver import explanation
from engine.numerals import counted, significant
from engine.studies.iteration.algorithm import HIGH_BITS, WORD_BITS, Algorithm, Origin, Precision
from engine.studies.iteration.run import RecordedRun
from engine.symbolic.results import Supremum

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
LONGEST_LIST = 95


def method_name(run: RecordedRun) -> str:
    return "SQUAREM" if run.settings.accelerate else "Plain EM"


def run_name(run: RecordedRun) -> str:
    """The method, and the kind of number unless it is the usual one."""
    precision = run.settings.precision
    return method_name(run) + ("" if precision == "float64" else f", {precision}")


def start_text(algorithm: Algorithm, run: RecordedRun) -> str:
    settings = run.settings
    if len(algorithm.origins) == 1:
        named, parts = list(range(len(algorithm.parameters))), []
    else:
        seed = "" if settings.origin == "own" else f" (seed {settings.seed})"
        named, parts = list(settings.moved), [ORIGINS[settings.origin].lower() + seed]
    parts += [
        f"{algorithm.parameters[i]} = {algorithm.value_text(i, run.points[0, i])}"
        for i in named[:MOST_NAMED]
    ]
    return ", ".join(parts + ["…"] * (len(named) > MOST_NAMED))


def narration(algorithm: Algorithm, run: RecordedRun, step: int, expected: bool, axis: int) -> str:
    """What has just happened: the E-step at `step` if `expected`, else the move that led there."""
    count = len(algorithm.parameters)
    shown = range(count) if count <= MOST_NAMED else algorithm.siblings(axis)[1]
    names = [algorithm.parameters[index] for index in shown]
    texts = [algorithm.value_text(index, run.points[step, index], 5) for index in shown]
    values = _listed(names, texts, count)
    if not math.isfinite(run.log_likelihoods[step]):
        return f"At {values} the fit has degenerated, and there is no next step."
    if expected:
        texts = [significant(count, 5) for count in run.counts[step, :MOST_NAMED]]
        counts = _listed(algorithm.statistics, texts, len(algorithm.statistics))
        return f"E-step: build a bound that touches here, from the expected {counts}"
    if not step:
        return f"Start at {values}. Next, the E-step shares out the data."
    gain = run.log_likelihoods[step] - run.log_likelihoods[step - 1]
    move = "SQUAREM: leap ahead" if run.settings.accelerate else "M-step: climb the bound"
    return (
        f"{move}. {algorithm.objective} {'+' * bool(gain >= 0)}{significant(gain, 3)}, at {values}"
    )


def ending_text(algorithm: Algorithm, run: RecordedRun, axis: int) -> str:
    """Where the run has got to: its parameters and its log-likelihood."""
    names, lines = dict(enumerate(algorithm.parameters[: 2 * MOST_NAMED])), []
    if len(names) < len(algorithm.parameters):
        kind, names = algorithm.siblings(axis)
        lines = [f"{kind}:"] * (names[axis] != algorithm.parameters[axis])
    lines += [f"{n} = {algorithm.value_text(i, run.points[-1, i], 7)}" for i, n in names.items()]
    if math.isfinite(height := run.log_likelihoods[-1]):
        lines.append(f"{algorithm.objective} {significant(height, 10)}")
    return "\n".join(lines)


def _listed(names: Sequence[str], texts: Sequence[str], total: int) -> str:
    parts = [f"{name} = {text}" for name, text in zip(names, texts, strict=False)]
    lengths = np.cumsum([len(part) + 2 for part in parts[:MOST_NAMED]])
    count = max(int((lengths <= LONGEST_LIST).sum()), 1)
    return ", ".join(parts[:count] + ["…"] * bool(total > count))


def shortfall(run: RecordedRun, best: Supremum | None) -> str:
    """If the run has settled clearly below the top of the likelihood, a sentence that says so."""
    if best is None or run.stop not in ("converged", "boundary", "saddle"):
        return ""
    if best.kind == "unbounded":
        if best.point and np.allclose(best.point, run.points[-1], 1e-4, 1e-8):
            return "This is the best regular maximum; elsewhere the likelihood is unbounded."
        return "This is not the highest point: the likelihood is unbounded."
    gap = best.log_likelihood - run.log_likelihoods[-1]
    rounding = abs(best.log_likelihood) * 2.0 ** (6 - min(WORD_BITS[run.settings.precision], 53))
    if run.remaining_error > 1e-6 or not gap > 1e-3 + rounding:
        return ""
    if best.kind == "not attained":
        limit = "towards a limit that no valid point attains"
        return f"The log-likelihood rises higher by {significant(gap, 4)} {limit}."
    return f"The best maximum known has a log-likelihood higher by {significant(gap, 4)}."


def verdict(run: RecordedRun, pins: Sequence[RecordedRun], best: Supremum | None) -> str:
    """Why a run stopped, and how it compares with the best maximum and with the pins."""
    if not run.stop:
        return f"Cancelled after {counted(run.steps, 'step')}."
    settings, steps = run.settings, counted(run.steps, "step")
    if settings.accelerate:
        steps += f" ({counted(int(run.evaluations[-1]), 'map evaluation')})"
    sentences = [f"{steps}.", explanation(run.stop, run.remaining_error, settings.tolerance)]
    if run.stop == "step limit" and settings.steps is not None:
        sentences = [f"Stopped after {steps}, as asked, before converging."]
    if run.stop in ("step limit", "sublinear") and math.isfinite(run.bits[-1]):
        goal = "fit" if run.from_landmark else "limit"
        sentences.append(f"The {goal} is still {significant(2 ** -run.bits[-1], 2)} away.")
    return " ".join(filter(None, [*sentences, shortfall(run, best), *_comparison(run, pins)]))


def _comparison(run: RecordedRun, pins: Sequence[RecordedRun]) -> list[str]:
    for pin in pins:
        alike = pin.stop == run.stop == "converged" and np.array_equal(pin.points[0], run.points[0])
        same_goal = (pin.settings.tolerance, pin.settings.steps) == (run.settings.tolerance, None)
        if alike and same_goal and pin.settings.accelerate != run.settings.accelerate:
            plain, fast = (pin, run) if run.settings.accelerate else (run, pin)
            ratio = plain.evaluations[-1] / fast.evaluations[-1]
            return [f"Plain EM takes {ratio:.1f} times as many map evaluations as SQUAREM."]
    return []
