"""Missing cells, exactly.

With P a component's precision and m a row's missing columns, the row is completed by its
conditional mean, μ_m − P_mm⁻¹·P_mo·(x_o − μ_o). The completed row is as far from the mean as the
observed part is in its own marginal, whose determinant is |Σ|·|P_mm|; and the expected scatter
lacks only P_mm⁻¹. So the kernel treats completed rows like any others, with two corrections.
Neighbouring rows with the same gaps form a run and share that work.
"""

import math

import numpy as np

from engine.arrays import Floats, Ints
from engine.compiled.jit import inner
from engine.compiled.lanes import LANES, filled, load, store, total
from engine.compiled.linear import cholesky, invert_lower, log_determinant, lower_gram

LONG_RUN = 8  # Rows.


@inner
def find_runs(block: Floats, size: int, runs: Ints) -> int:
    """Describe each run in a row of `runs`: start, stop, number of gaps, their columns."""
    d = block.shape[0]
    count = 0
    for row in range(size):
        same = row > 0
        for j in range(d):
            same = same and math.isnan(block[j, row]) == math.isnan(block[j, row - 1])
        if not same:
            runs[count, 0] = row
            gaps = 0
            for j in range(d):
                runs[count, 3 + gaps] = j  # Without a branch, which could not be foreseen.
                gaps += math.isnan(block[j, row])
            runs[count, 2] = gaps
            count += 1
        runs[count - 1, 1] = row + 1
    return count


@inner
def conditional_covariance(precision: Floats, run: Ints, spare: Floats) -> float:
    """Write P_mm⁻¹ to spare[1], and return log |P_mm|."""
    gaps, root = run[2], spare[0]
    for a in range(gaps):
        line = precision[np.uint64(run[3 + a])]
        for b in range(a + 1):
            root[a, b] = line[np.uint64(run[3 + b])]
    cholesky(root, root, gaps)
    logarithm = log_determinant(root, gaps)
    invert_lower(root, gaps)
    lower_gram(root, spare[1], gaps)
    return logarithm


@inner
def complete(
    block: Floats,
    runs: Ints,
    mean: Floats,
    precision: Floats,
    completed: Floats,
    corrections: Floats,
    spare: Floats,
) -> None:
    """Fill in a block's gaps for one component, with each row's correction to its log2 density."""
    d, width = block.shape
    for j in range(d):
        for at in range(j * width, j * width + runs[-1, 1], LANES):
            store(completed, at, 0, load(block, at, 0, 1))
    for index in range(len(runs)):
        run = runs[index]
        logarithm = conditional_covariance(precision, run, spare)
        correction = (run[2] * math.log(2 * math.pi) - logarithm) / math.log(4.0)
        own = corrections[run[0] : run[1]]
        for row in range(len(own)):
            own[row] = correction
        if run[2] and len(own) < min(d, LONG_RUN):
            _fill_row_by_row(block, run, mean, precision, completed, spare)
        elif run[2]:
            _fill_together(block, run, mean, precision, completed, spare[1])


@inner
def _fill_together(
    block: Floats, run: Ints, mean: Floats, precision: Floats, completed: Floats, covariance: Floats
) -> None:
    """By the regression of each missing column on the others, which the rows share."""
    start, stop, gaps = run[0], run[1], run[2]
    for a in range(gaps):
        filling = completed[run[3 + a], start:stop]
        for row in range(len(filling)):
            filling[row] = mean[run[3 + a]]
        for j in range(len(block)):
            if not math.isnan(block[j, start]):
                seen, centre, slope = block[j, start:stop], mean[j], 0.0
                for b in range(gaps):
                    slope -= covariance[a, b] * precision[run[3 + b], j]
                for row in range(len(filling)):
                    filling[row] += slope * (seen[row] - centre)


@inner
def _fill_row_by_row(
    block: Floats, run: Ints, mean: Floats, precision: Floats, completed: Floats, spare: Floats
) -> None:
    """Among many columns, scattered gaps give nearly every row a run of its own."""
    d, columns, centred, pulls = len(block), run[3 : 3 + run[2]], spare[0, 0], spare[0, 1]
    whole = d // LANES * LANES
    for row in range(run[0], run[1]):
        for j in range(d):
            centred[j] = block[j, np.uint64(row)] - mean[j]
        for b in range(len(columns)):
            centred[np.uint64(columns[b])] = 0.0
        for b in range(len(columns)):
            line, summed, rest = precision[np.uint64(columns[b])], filled(0.0, 1), 0.0
            for j in range(0, whole, LANES):
                summed += load(line, j, 0, 1) * load(centred, j, 0, 1)
            for j in range(whole, d):
                rest += line[np.uint64(j)] * centred[np.uint64(j)]
            pulls[b] = total(summed) + rest
        for a in range(len(columns)):
            value = mean[np.uint64(columns[a])]
            for b in range(len(columns)):
                value -= spare[1, a, b] * pulls[b]
            completed[np.uint64(columns[a]), np.uint64(row)] = value


@inner
def add_unseen_scatter(
    runs: Ints, shares: Floats, scaling: Floats, precision: Floats, moments: Floats, spare: Floats
) -> None:
    """Add the missing cells' conditional covariance to one component's lower triangle."""
    for index in range(len(runs)):
        run = runs[index]
        count = 0.0
        for row in range(run[0], run[1]):
            count += shares[row] * scaling[row]
        if count > 1e-30:
            conditional_covariance(precision, run, spare)
            for a in range(run[2]):
                for b in range(a + 1):
                    moments[run[3 + a], run[3 + b]] += count * spare[1, a, b]
