"""How crowded each row's neighbourhood is: where a small dense cluster may hide."""

import math

import numpy as np

from engine.arrays import Floats
from engine.families.dataset import Dataset
from engine.work import Work

NEIGHBOURS = np.array([5, 20])
LEAF = 64


def crowding(data: Dataset) -> Work[Floats]:
    """For each row (2, 2, n): squared distances to two neighbours, and the weights within.

    Neighbours are sought only within the row's leaf of a k-d tree, so time is nearly linear.
    """
    points, weights = np.nan_to_num(data.columns), data.row_weights
    depth = max(0, math.ceil(math.log2(data.n / LEAF)))
    size = -(-data.n // 2**depth)
    leaves = (np.arange(size << depth) * data.n // (size << depth))[None]  # A few rows twice.
    for _ in range(depth):
        widest = points[:, leaves[:, :: 1 + leaves.shape[1] // 64]].var(axis=2).argmax(axis=0)
        order = points[widest[:, None], leaves].argpartition(leaves.shape[1] // 2, axis=1)
        leaves = np.take_along_axis(leaves, order, axis=1).reshape(2 * len(leaves), -1)
        yield
    found, last = np.empty((2, 2, data.n)), np.minimum(NEIGHBOURS, size - 1)
    for first in range(0, len(leaves), 128):
        rows = leaves[first : first + 128]
        own = points.T[rows] - points.T[rows[:, :1]]
        lengths = np.square(own).sum(axis=2)
        squares = lengths[:, None] + lengths[:, :, None] - 2 * own @ own.mT
        reach = np.sort(squares, axis=2)[:, :, last].transpose(2, 0, 1)
        found[0][:, rows] = np.maximum(reach, 1e-12)
        found[1][:, rows] = np.einsum("slij,lj->sli", squares <= reach[..., None], weights[rows])
        yield
    return found
