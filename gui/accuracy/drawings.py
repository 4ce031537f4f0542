"""What each plot shows of a study's results, for the parameter that the plan names."""

import math

import numpy as np

from engine.arrays import Floats, Ints
from engine.studies.accuracy.budget import NEGLIGIBLE
from engine.studies.accuracy.records import Results
from engine.studies.accuracy.sentences import percent
from gui.accuracy.graph import Graph, Scale
from gui.theme import SERIES

SAMPLING, ROUNDING, ITERATION = SERIES[:3]
SIZE = "Sample size n"
MOST_DOTS = 130
MOST_EXACT_DOTS = 400
MOST_VERTICES = 2400
GAUSSIAN_ERRORS = ("RMSE of weights", "RMSE of means (SD)", "Relative RMSE of SDs")


def _against_n(graph: Graph, results: Results, y: str, y_scale: Scale = "linear") -> None:
    graph.axes(SIZE, y, "log" if results.plan.logarithmic else "whole", y_scale)


def _ends(results: Results) -> list[int]:
    return [results.plan.first, results.plan.last]


def _banded(graph: Graph, n: Ints, values: Floats, low: Floats, high: Floats, name: str) -> None:
    graph.band(n, low, high, SAMPLING)
    graph.trace(n, values, SAMPLING, name)
    graph.points(n, values, SAMPLING)


def _outline(n: Ints, values: Floats) -> tuple[Ints, Floats]:
    """A saw-tooth finer than the screen, as the lowest and highest value of each stretch."""
    if len(n) <= MOST_VERTICES:
        return n, values
    starts = np.linspace(0, len(n), MOST_VERTICES // 2, endpoint=False).astype(int)
    ends = np.fmin.reduceat(values, starts), np.fmax.reduceat(values, starts)
    return n[starts].repeat(2), np.column_stack(ends).ravel()


def saw_tooth(graph: Graph, results: Results) -> bool:
    plan, index, rounded = results.plan, results.plan.parameter, results.rounded
    _against_n(graph, results, f"Estimate of {results.names[index]}")
    if not (rounded and results.outlook):
        return False
    truth, estimates = results.outlook.truth[index], rounded.estimates[:, index]
    graph.trace(_ends(results), truth, "ink", "Truth", 1.0)
    along = np.geomspace(plan.first, plan.last, 150)
    for ends, name in ((rounded.low, "Envelope"), (rounded.high, "")):
        graph.trace(along, rounded.centre[index] + ends[index] / along, "muted", name, 1.0, True)
    few = len(rounded.n) <= MOST_DOTS
    graph.trace(*_outline(rounded.n, estimates), ROUNDING, "Estimate", 2.0 if few else 1.0)
    if few:
        graph.points(rounded.n, estimates, ROUNDING)
    if rounded.exact.sum() <= MOST_EXACT_DOTS:
        exact = rounded.n[rounded.exact], estimates[rounded.exact]
        graph.points(*exact, SAMPLING, "No rounding error", "d" if few else "o")
    graph.show_all(_ends(results), [estimates, truth])
    return True


def rmse(graph: Graph, results: Results) -> bool:
    index, found = results.plan.parameter, results.sampled or results.recovery
    name = GAUSSIAN_ERRORS[index] if results.recovery else f"RMSE of {results.names[index]}"
    _against_n(graph, results, name, "log")
    if not found:
        return False
    values, margins, bound = (a[:, index] for a in (found.rmse, found.rmse_margin, found.bound))
    _banded(
        graph, found.n, values, np.maximum(values - margins, values / 4), values + margins, "EM"
    )
    best = "Groups known" if results.recovery else "Cramér–Rao bound"
    graph.trace(found.n, bound, "ink", best, 1.0, True)
    graph.show_all(_ends(results), [values, values + margins, bound])
    if found.samples.all() and not (values > 0).any():
        graph.say("The error is zero at every n." if (values == 0).any() else "No fit succeeded.")
    return bool(found.samples.any())


def bias(graph: Graph, results: Results) -> bool:
    index, sampled = results.plan.parameter, results.sampled
    _against_n(graph, results, f"Bias of {results.names[index]}")
    if not sampled:
        return False
    values, margins = sampled.bias[:, index], sampled.bias_margin[:, index]
    graph.trace(_ends(results), 0, "ink", "Unbiased", 1.0, True)
    _banded(graph, sampled.n, values, values - margins, values + margins, "EM")
    # A bias far below the RMSE is nothing, and should look it.
    slight = np.fmax.reduce(sampled.rmse[:, index]) / 50
    graph.show_all(_ends(results), [values - margins, values + margins, [0, -slight, slight]])
    return bool(sampled.samples.any())


def coverage(graph: Graph, results: Results) -> bool:
    index, sampled, level = results.plan.parameter, results.sampled, results.plan.level
    _against_n(graph, results, "Coverage (%)")
    if not sampled:
        return False
    values, margins = 100 * sampled.coverage[:, index], 100 * sampled.coverage_margin[:, index]
    low, high = (values - margins).clip(0), (values + margins).clip(max=100)
    graph.trace(_ends(results), 100 * level, "ink", f"Promised {percent(level)}", 1.0, True)
    _banded(graph, sampled.n, values, low, high, "EM")
    graph.show_all(_ends(results), [low, [100 * level - 5, 100]])
    if results.outlook and not results.outlook.identified[index]:
        graph.say(f"{results.names[index]} is not identifiable, so it has no interval.")
    return bool(sampled.samples.any())


def rand_index(graph: Graph, results: Results) -> bool:
    _against_n(graph, results, "Adjusted Rand index")
    if not (found := results.recovery):
        return False
    low, high = found.rand - found.rand_margin, (found.rand + found.rand_margin).clip(max=1)
    _banded(graph, found.n, found.rand, low, high, "EM")
    graph.trace(_ends(results), found.best_rand, "ink", "True parameters", 1.0, True)
    graph.show_all(_ends(results), [low, [found.best_rand - 0.05, 1]])
    return bool(found.samples.any())


def right_k(graph: Graph, results: Results) -> bool:
    _against_n(graph, results, "Right K (%)")
    if not (found := results.recovery):
        return False
    share, low, high = 100 * np.array([found.right_k, found.right_k_low, found.right_k_high])
    level = results.plan.level
    _banded(graph, found.n, share, low, high, "BIC")
    graph.trace(_ends(results), 100 * level, "ink", percent(level), 1.0, True)
    graph.show_all(_ends(results), [[0, 100]])
    return bool(found.samples.any())


def sources_of_error(graph: Graph, results: Results) -> bool:
    index, budget = results.plan.parameter, results.budget
    graph.axes(
        "Iterations",
        f"Error of {results.names[index]}".replace("standard deviations", "SDs"),
        "whole",
        "log",
    )
    if not budget:
        return False
    errors, enough = budget.iteration[:, index], int(budget.enough[index])
    sampling, rounding = budget.sampling[index], budget.rounding[index]
    largest = np.fmax.reduce(errors)
    levels = [level for level in (sampling, rounding) if level > np.fmax(1e-9 * largest, 0)]
    floor = min(levels, default=largest * 1e-4) * NEGLIGIBLE**2
    above = np.flatnonzero(errors > floor)
    last = max(int(above[-1]) + 1 if len(above) else 0, enough + 2, 4)
    steps = np.arange(min(last + 1, len(errors)))
    shown = np.maximum(errors[steps], floor / 100)
    graph.trace([0, last], sampling, SAMPLING, "Sampling")
    graph.trace([0, last], rounding, ROUNDING, "Rounding")
    graph.trace(steps, shown, ITERATION, "Iteration")
    if last <= 30:
        graph.points(steps, shown, ITERATION)
    if enough >= 0:
        graph.points([enough], shown[enough : enough + 1], "ink", "", "d")
    graph.show_all([0, last], [shown.clip(floor), levels, floor])
    if not floor > 0:
        graph.say("There is no error here." if floor == 0 else "The fit degenerates at this n.")
    return True


def bits_by_iterations(graph: Graph, results: Results) -> bool:
    graph.axes("Iterations", "Accurate bits", "whole", "whole")
    if not (convergence := results.convergence):
        return False
    bits = np.array(convergence.bits)
    steps = np.arange(len(bits))
    _stairs(graph, steps, bits)
    if math.inf in convergence.bits:
        graph.say(f"Exact from iteration {convergence.bits.index(math.inf)}.")
    return True


def iterations_by_bits(graph: Graph, results: Results) -> bool:
    graph.axes("Accurate bits", "Iterations", "whole", "whole")
    if not (convergence := results.convergence):
        return False
    _stairs(graph, np.arange(len(convergence.iterations)), np.array(convergence.iterations, float))
    return True


def _stairs(graph: Graph, x: Ints, y: Floats) -> None:
    every = len(x) // MOST_VERTICES + 1
    graph.trace(x[::every], y[::every], ITERATION)
    if len(x) <= 40:
        graph.points(x, y, ITERATION)
    graph.show_all([0, max(len(x) - 1, 1)], [y, [0, 1]])
    if not np.isfinite(y).any():
        graph.say("EM reaches no limit from this start.")
