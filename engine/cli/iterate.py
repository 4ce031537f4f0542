"""Run a model's EM algorithm from its start, and print the iterates."""

import argparse
import time

from engine.cli import Answer, report_progress
from engine.cli.model_argument import add_model_argument, nested, numeric_model
from engine.cli.text import whole_number
from engine.numerals import plain

MOST_STEPS = 1_000_000
QUIET_SECONDS = 3
ROWS_AT_EACH_END = 15


def configure(parser: argparse.ArgumentParser) -> None:
    add_model_argument(parser)
    parser.add_argument(
        "--steps",
        metavar="N",
        type=whole_number(0, MOST_STEPS),
        help="take exactly N steps (default: until convergence)",
    )
    parser.add_argument("--accelerate", action="store_true", help="use SQUAREM")


def run(arguments: argparse.Namespace) -> Answer:
    model = numeric_model(arguments)
    # Imported here, so that the child process is started before NumPy is loaded.
    from engine.em.driver import STEP_LIMIT, explanation
    from engine.studies.iteration.algorithm import RunSettings
    from engine.studies.iteration.model import ModelAlgorithm

    algorithm = ModelAlgorithm(model)
    settings = RunSettings(steps=arguments.steps, accelerate=arguments.accelerate)
    due = time.monotonic() + QUIET_SECONDS
    for trace in algorithm.tracing(settings, STEP_LIMIT):
        if time.monotonic() > due:
            report_progress(f"Step {len(trace.iterates) - 1:,}")
            due += QUIET_SECONDS
    assert trace.stop is not None
    ending = explanation(trace.stop, trace.remaining_error)
    points, heights = trace.iterates.tolist(), algorithm.log_likelihoods(trace).tolist()
    evaluations = int(trace.evaluations[-1])
    fields = {
        "iterates": [nested(model.entries(point).items()) for point in trace.iterates],
        "log_likelihoods": heights,
        "converged": trace.converged,
        "map_evaluations": evaluations,
        "stop": trace.stop,
        "notes": [ending],
    }

    def line(k: int) -> str:
        return f"{k:>7}" + "".join(f"{plain(value, 12):>20}" for value in (*points[k], heights[k]))

    steps = range(len(points))
    if arguments.steps is None and len(steps) > 2 * ROWS_AT_EACH_END + 1:
        rows = [
            *map(line, steps[:ROWS_AT_EACH_END]),
            f"{'...':>7}",
            *map(line, steps[-ROWS_AT_EACH_END:]),
        ]
    else:
        rows = list(map(line, steps))
    header = f"{'k':>7}" + "".join(f" {name:>19}" for name in (*model.parameters, "log-likelihood"))
    effort = f"Steps: {steps[-1]:,}. Evaluations of the EM map: {evaluations:,}."
    return Answer(fields, "\n".join([header, *rows, "", ending, effort]))
