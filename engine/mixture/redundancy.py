"""Columns that add nothing: empty, constant, or given by the others."""

from collections.abc import Iterator

import numpy as np

from engine.arrays import Floats
from engine.families.dataset import Dataset
from engine.mixture.dataset import SLICE, rounding_steps
from engine.mixture.notes import Wording
from engine.work import Work

FEW_ROWS = 20_000  # Up to so many, duplicate rows are counted once.


def idle_columns(data: Dataset, wording: Wording, measured: list[bool]) -> Work[dict[int, str]]:
    """The columns that add nothing, each with a sentence saying why."""
    reasons = {}
    for index, column in enumerate(data.columns):
        largest = np.fmax.reduce(column)
        if np.isnan(largest):
            reasons[index] = f"Left out {wording.column(index)}: it is empty."
        elif largest == 0 or data.units[index] < 4e-16 * abs(data.centres[index]):
            value = f"{data.centres[index]:.10g}"
            reasons[index] = f"Left out {wording.column(index)}: it is constant ({value})."
        yield
    varied = [index for index in range(data.d) if measured[index] and index not in reasons]
    count, mean, covariance = yield from _complete_moments(data, varied)
    if count < len(varied) + 3:  # So few rows would make any columns look dependent.
        return reasons
    noise = _rounding_variances(data)[varied]
    for j, kept, slopes, residual in _dependent(covariance, noise, count):
        index, others = varied[j], [varied[i] for i in kept]
        factors = slopes * data.units[index] / data.units[others]
        means = mean * data.units[varied] + data.centres[varied]
        offset = means[j] - factors @ means[kept]
        offset *= abs(offset) > data.units[index] * max(3 * np.sqrt(abs(residual)), 1e-6)
        reasons[index] = wording.dependence(index, others, factors, offset)
    return reasons


def derived_columns(data: Dataset, wording: Wording, chosen: list[int]) -> dict[int, str]:
    """Those of the `chosen` that are a product or ratio of earlier ones, as a body mass index is
    of weight and height. The rows then lie on a curved sheet, which components would tile."""
    rows = data.sample(4096, np.random.default_rng(0))
    values = rows.table.values[:, chosen]
    positive = np.fmin.reduce(values) > 0
    columns, values = np.compress(positive, chosen).tolist(), values[:, positive]
    values = np.unique(values[~np.isnan(values).any(axis=1)], axis=0)
    if len(columns) < 2 or len(values) < 3 * len(columns):
        return {}
    logs = np.log(values)
    units = logs.std(axis=0) + 1e-300
    scores = (logs - logs.mean(axis=0)) / units
    rounding = (_rounding_variances(data) * data.units**2)[columns] * (values**-2.0).mean(axis=0)
    found = {}
    covariance, noise = scores.T @ scores / len(scores), rounding / units**2
    for j, kept, slopes, _ in _dependent(covariance, noise, len(scores)):
        names = ", ".join(wording.column(columns[i]) for i in np.compress(slopes != 0, kept))
        name = wording.column(columns[j])
        found[columns[j]] = (
            f"Left out {name}: it follows from {names} by a product, ratio or power."
        )
    return found


def _dependent(
    covariance: Floats, rounding: Floats, count: int
) -> Iterator[tuple[int, list[int], Floats, float]]:
    """Each standardised column that earlier ones give to within rounding: its place, theirs, the
    slopes (0 where unsure) and the residual variance."""
    kept: list[int] = []
    for j in range(len(covariance)):
        slopes = np.linalg.solve(covariance[np.ix_(kept, kept)], covariance[kept, j])
        residual = covariance[j, j] - slopes @ covariance[kept, j]
        explained_by_rounding = min(1.5 * (rounding[j] + slopes**2 @ rounding[kept]), 1e-3)
        if residual > max(explained_by_rounding, 1e-11):
            kept.append(j)
        elif covariance[j, j] > 0.01:  # Otherwise it varies only in rows with gaps.
            sure = np.abs(slopes) > 10 * np.sqrt(max(residual, 1e-16) / count)
            yield j, list(kept), sure * slopes, residual


def _complete_moments(data: Dataset, chosen: list[int]) -> Work[tuple[int, Floats, Floats]]:
    """The number, mean and covariance of the rows that have all the chosen cells."""
    count, sums, products = 0, np.zeros(len(chosen)), np.zeros((len(chosen), len(chosen)))
    step = max(1, 4 * SLICE // data.d)
    for first in range(0, data.n, step):
        piece = data.columns[chosen, first : first + step]
        if first + step > data.complete_rows:
            piece = piece[:, ~np.isnan(piece).any(axis=0)]
        count += piece.shape[1]
        sums += piece.sum(axis=1)
        products += piece @ piece.T
        yield
    mean = sums / max(count, 1)
    distinct = count
    if 0 < count <= FEW_ROWS and data.n <= step:
        distinct = len(np.unique(np.sqrt(np.arange(2, 2 + len(chosen))) @ piece))
    return distinct, mean, products / max(count, 1) - np.outer(mean, mean)


def _rounding_variances(data: Dataset) -> Floats:
    """From the digits written, and from single precision if the values could have been in it."""
    sample = data.columns[:, :: max(1, data.n // 256)] * data.units[:, None] + data.centres[:, None]
    with np.errstate(over="ignore"):
        single = ~(np.abs(sample.astype(np.float32) - sample) > 1e-12 * np.abs(sample)).any(axis=1)
    precision = np.where(single, 1.2e-7, 1e-15) * (1 + np.abs(data.centres) / data.units)
    return (rounding_steps(data.columns) ** 2 + precision**2) / 12
