"""A study in words: the lines above the plots, and the tab's part of the PDF report."""

import math

import numpy as np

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
            sentences.recovery_method(results.recovery, plan),
        ]
    return " ".join(filter(None, parts))


def remarks(results: Results, view: View) -> list[str]:
    caveats = sentences.sampling_caveats(results.sampled) if results.sampled else []
    return [*(results.outlook.notes if results.outlook else ()), *caveats * (view == "sampled")]


def report(results: Results, board: Board) -> list[Block]:
    views: list[View] = ["gaussian"] if results.recovery else ["rounded", "sampled"]
    blocks: list[Block] = [
        Methods(_methods(results)),
        Paragraph(" ".join(sentences.answer(results))),
    ]
    if results.progress < 1:
        blocks.append(Paragraph("The study was stopped early, so its results are partial."))
    blocks += map(Paragraph, remarks(results, views[-1]))

    def pictures(keys: tuple[str, ...]) -> list[Block]:
        panels = {key: PANELS[key] for key in keys if getattr(results, PANELS[key].part)}
        return [Picture(board.graph(key), f"{p.title}. {p.tip}") for key, p in panels.items()]

    for view in views:
        blocks += [Paragraph(finding(results, view)), *pictures(ABOVE[view])]
    blocks += _grid(results)
    if results.budget:
        blocks.append(Paragraph(sentences.enough_steps(results.budget, results.plan.parameter)))
    return blocks + pictures(BELOW)


def _methods(results: Results) -> str:
    plan, recovery = results.plan, results.recovery
    spacing = "logarithmically" if plan.logarithmic else "linearly"
    setting = f"for n from {plan.first:,} to {plan.last:,}, spaced {spacing}"
    if recovery:
        spread, weights, *means = plan.truth
        start = "the best of many starts" if plan.iterations is None else "a k-medoids start"
        return (
            f"Accuracy was studied {setting}, on {plan.samples:,} samples at each size (seed "
            f"{plan.seed}) from the mixture with weights ({weights}), means "
            f"({'), ('.join(means)}) and the fitted covariances, their standard deviations "
            f"multiplied by {spread}. Each sample was fitted by {sentences.estimator(plan)} from "
            f"{start}, under the fitted covariance structure, and its components were matched to "
            "the true ones by Bhattacharyya distance. BIC chose among converged fits with K = "
            f"{', '.join(map(str, recovery.ks))}."
        )
    truth = ", ".join(
        f"{name} = {text}" for name, text in zip(results.names, plan.truth, strict=True)
    )
    return (
        f"Accuracy was studied at the truth {truth}, {setting}, with {sentences.estimator(plan)} "
        "from the model's start. Rounding error comes from expected counts rounded to whole "
        "numbers. Bias, RMSE and the coverage of "
        f"{sentences.percent(plan.level)} Wald intervals from the observed information come from "
        f"sampled data. {finding(results, 'sampled')}"
    )


def _grid(results: Results) -> list[Block]:
    index, found = results.plan.parameter, results.sampled or results.recovery
    if not found:
        return []
    columns = {f"RMSE of {results.names[index]}": found.rmse[:, index]}
    if sampled := results.sampled:
        columns["Cramér–Rao bound"] = sampled.bound[:, index]
        bias = sampled.bias[:, index]
        # So small a bias is only what is left of the fits' tolerance.
        bias = np.where(abs(bias) < 1e-7 * sampled.rmse[:, index], 0, bias)
        columns |= {"Bias": bias, "Coverage": sampled.coverage[:, index]}
    elif recovery := results.recovery:
        columns |= {
            "Adjusted Rand index": recovery.rand,
            "Share with the right K": recovery.right_k,
        }
    rows = [
        [
            f"{found.n[row]:,}",
            *(f"{v[row]:.3g}" if math.isfinite(v[row]) else "–" for v in columns.values()),
        ]
        for row in range(0, len(found.n), math.ceil(len(found.n) / GRID_ROWS))
    ]
    return [Grid(["n", *columns], rows)]
