"""A study in words: the lines above the plots, and the tab's part of the PDF report."""

import math

import numpy as np

from engine.numerals import significant
from engine.studies.accuracy import sentences
from engine.studies.accuracy.records import Results
from gui.accuracy.board import ABOVE, BELOW, PANELS, Board, View
from gui.export.blocks import Block, Grid, Methods, Paragraph, Picture

GRID_ROWS = 9


def finding(results: Results, view: View) -> str:
    """What the upper plots show, and how it was found."""
    plan, parts = results.plan, []
    if view == "rounded" and results.rounded:
        parts = [sentences.rounding(results.rounded, plan.parameter)]
    elif view == "sampled" and results.sampled:
        parts = [sentences.sampling_method(results.sampled, plan)]
    elif results.recovery:
        parts = [
            sentences.choice_of_k(results.recovery, plan),
            sentences.recovery_method(results),
        ]
    return " ".join(filter(None, parts))


def remarks(results: Results, view: View) -> list[str]:
    caveats = sentences.sampling_caveats(results.sampled) if results.sampled else []
    return [*(results.outlook.notes if results.outlook else ()), *caveats * (view != "rounded")]


def report(results: Results, board: Board) -> list[Block]:
    views: list[View] = ["mixture"] if results.of_mixture else ["sampled"]
    if results.rounded:
        views.append("rounded")
    blocks: list[Block] = [
        Methods(_methods(results)),
        Paragraph(" ".join(sentences.answer(results))),
    ]
    if results.progress < 1:
        blocks.append(Paragraph("The study was stopped early, so its results are partial."))
    blocks += map(Paragraph, remarks(results, views[0]))

    def pictures(keys: tuple[str, ...]) -> list[Block]:
        panels = {key: PANELS[key] for key in keys if getattr(results, PANELS[key].parts[0])}
        return [Picture(board.plot(key), f"{p.title}. {p.tip}") for key, p in panels.items()]

    for view in views:
        blocks += [Paragraph(finding(results, view)), *pictures(ABOVE[view])]
        blocks += _grid(results) if view == views[0] else []
    if steps := sentences.enough_steps(results):
        blocks.append(Paragraph(steps))
    return blocks + pictures(BELOW)


def _methods(results: Results) -> str:
    plan, recovery = results.plan, results.recovery
    spacing = "logarithmically" if plan.logarithmic else "linearly"
    setting = f"for n from {plan.first:,} to {plan.last:,}, spaced {spacing}"
    truth = sentences.typed_truth(results)
    if recovery:
        start = "the true parameters" if plan.iterations is None else "a k-medoids start"
        return (
            f"Accuracy was studied {setting}, on {plan.samples:,} samples at each size (seed "
            f"{plan.seed}) from the fitted mixture with {truth}. Each sample was "
            f"fitted by {sentences.estimator(plan)} from {start}, under the fitted constraints, "
            "and its components were matched to the true ones by Bhattacharyya distance. The "
            "sample size needed comes from the Fisher information, checked by sampling. On further "
            "samples, BIC chose among the best fits of many starts with "
            f"{', '.join(map(str, recovery.ks))} components."
        )
    rounding = " Rounding error comes from expected counts rounded to whole numbers."
    return (
        f"Accuracy was studied at the truth {truth}, {setting}, with {sentences.estimator(plan)}. "
        f"Bias, RMSE and the coverage of {sentences.confidence(plan.level)} Wald intervals from "
        f"the observed information come from sampled data. {finding(results, 'sampled')}"
        f"{rounding if results.rounded else ''}"
    )


def _grid(results: Results) -> list[Block]:
    index, found = results.plan.parameter, results.sampled
    if not found:
        return []
    rmse, bias = found.rmse[:, index], found.bias[:, index]
    columns = {
        f"RMSE of {results.names[index]}": rmse,
        "Cramér–Rao bound" if results.outlook else "Groups known": found.bound[:, index],
    }
    if recovery := results.recovery:
        columns |= {
            "Adjusted Rand index": recovery.rand,
            "Share with the right K": recovery.right_k,
        }
    else:
        # So small a bias is only what is left of the fits' tolerance.
        columns["Bias"] = np.where(abs(bias) < 1e-7 * rmse, 0, bias)
        columns["Coverage"] = found.coverage[:, index]
    rows = [
        [f"{found.n[row]:,}", *(significant(values[row], 3) for values in columns.values())]
        for row in range(0, len(found.n), math.ceil(len(found.n) / GRID_ROWS))
    ]
    return [Grid(["n", *columns], rows)]
