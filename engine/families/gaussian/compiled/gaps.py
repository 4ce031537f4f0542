"""Missing cells, exactly.

With P a component's precision and m a row's missing columns, the row is completed by its
conditional mean, μ_m − P_mm⁻¹·P_mo·(x_o − μ_o). The completed row is as far from the mean as the
observed part is in its own marginal, whose determinant is |Σ|·|P_mm|; and the expected scatter
lacks only P_mm⁻¹. So the kernel treats completed rows like any others, with two corrections.
Neighbouring rows with the same gaps form a run and share that work.
"""

import math

from engine.arrays import Floats, Ints
from engine.compiled.jit import inner
from engine.compiled.linear import cholesky, invert_lower, log_determinant, lower_gram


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
                if math.isnan(block[j, row]):
                    runs[count, 3 + gaps] = j
                    gaps += 1
            runs[count, 2] = gaps
            count += 1
        runs[count - 1, 1] = row + 1
    return count


@inner
def conditional_covariance(precision: Floats, run: Ints, spare: Floats) -> float:
    """Write P_mm⁻¹ to spare[1], and return log |P_mm|."""
    gaps, root = run[2], spare[0]
    for a in range(gaps):
        for b in range(a + 1):
            root[a, b] = precision[run[3 + a], run[3 + b]]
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
    d = block.shape[0]
    for index in range(len(runs)):
        run = runs[index]
        start, stop, gaps = run[0], run[1], run[2]
        logarithm = conditional_covariance(precision, run, spare)
        correction = (gaps * math.log(2 * math.pi) - logarithm) / math.log(4.0)
        length = stop - start
        own = corrections[start:stop]
        for row in range(length):
            own[row] = correction
        for a in range(gaps):
            filling = completed[run[3 + a], start:stop]
            for row in range(length):
                filling[row] = mean[run[3 + a]]
        for j in range(d):
            if math.isnan(block[j, start]):
                continue
            seen, copy, centre = block[j, start:stop], completed[j, start:stop], mean[j]
            for row in range(length):
                copy[row] = seen[row]
            for a in range(gaps):
                slope = 0.0
                for b in range(gaps):
                    slope -= spare[1, a, b] * precision[run[3 + b], j]
                filling = completed[run[3 + a], start:stop]
                for row in range(length):
                    filling[row] += slope * (seen[row] - centre)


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
