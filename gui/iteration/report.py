"""The Iteration tab's part of the PDF report."""

from collections.abc import Sequence

from engine.numerals import significant
from engine.studies.iteration.algorithm import Algorithm
from engine.studies.iteration.verdict import (
    PRECISIONS,
    method_name,
    run_name,
    start_text,
    verdict,
)
from engine.symbolic.results import Supremum
from gui.export.blocks import Block, Figure, Grid, Methods, Paragraph, Picture
from gui.iteration.scene import RunScene
from gui.iteration.steps import DIGITS, shown_columns

FIRST_ROWS, LAST_ROWS = 16, 4
COLUMNS_A_GRID = 6


def report(
    algorithm: Algorithm, scene: RunScene, best: Supremum | None, figures: Sequence[Figure]
) -> list[Block]:
    """`figures` are the bound, the map, the parameters, the log-likelihood and the bits."""
    run, settings = scene.run, scene.run.settings
    stop = f"an estimated remaining error of {significant(settings.tolerance)}"
    if settings.steps is not None:
        stop = f"step {settings.steps:,}"
    blocks: list[Block] = [
        Methods(
            f"{method_name(run)} was run from {start_text(algorithm, run)} until {stop}. "
            f"Numbers: {PRECISIONS[settings.precision]}."
        ),
        Paragraph(verdict(run, scene.runs[1:], best)),
    ]
    if scene.pins:
        named = [("This run", run), *((pin.name, pin.run) for pin in scene.other_pins)]
        headers = ("Run", "Method", "Start", "Map evaluations", algorithm.objective, "Ending")
        rows = [
            (
                name,
                run_name(each),
                start_text(algorithm, each),
                f"{each.evaluations[-1]:,}",
                significant(each.log_likelihoods[-1], 10),
                each.stop or "cancelled",
            )
            for name, each in named
        ]
        blocks.append(Grid(headers, rows))
    blocks += map(Picture, figures, _captions(algorithm, scene))
    return blocks + _steps(algorithm, scene)


def _captions(algorithm: Algorithm, scene: RunScene) -> list[str]:
    ground = "The EM map and the diagonal, with the run as a cobweb between them."
    if len(scene.axes) > 1:
        held = ", the other parameters held where it ends" * (len(algorithm.parameters) > 2)
        ground = f"The run over lines of equal log-likelihood{held}."
    goal = "fitted mixture" if scene.run.from_landmark else "run's limit"
    sample = f" Estimated from {algorithm.sampled_rows:,} rows." if algorithm.sampled_rows else ""
    return [
        f"The log-likelihood and the lower bound that touches it at step {scene.bound_step:,}."
        + sample,
        ground + sample,
        "The estimate along the run.",
        "The log-likelihood along the run.",
        f"Accurate bits: −log₂ of the largest distance of a parameter from the {goal}.",
    ]


def _steps(algorithm: Algorithm, scene: RunScene) -> list[Block]:
    steps: list[int | None] = list(range(min(scene.run.steps + 1, FIRST_ROWS + LAST_ROWS)))
    if scene.run.steps >= len(steps):
        steps[FIRST_ROWS:] = [None, *range(scene.run.steps + 1)[-LAST_ROWS:]]
    first, *others = shown_columns(algorithm, scene, DIGITS)
    blocks: list[Block] = [Paragraph("Each row's expected counts are the E-step at that row.")]
    for begin in range(0, len(others), COLUMNS_A_GRID):
        columns = [first, *others[begin : begin + COLUMNS_A_GRID]]
        rows = [["…" if k is None else each.text(k) for each in columns] for k in steps]
        blocks.append(Grid([each.header for each in columns], rows))
    return blocks
