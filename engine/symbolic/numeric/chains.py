"""Forward-backward for a Markov chain. Exported scripts copy this file."""

from typing import Any

import numpy as np


def forward_backward(matrices: Any, order: Any) -> tuple[Any, Any]:
    """For each row: the states' chances before it, and the later rows' given its state.

    `matrices` (from, to, ..., rows) has each move's chance times that of what the row shows, and
    the chain takes the rows in this `order`. Both results are scaled to sum to 1.
    """
    ones = np.ones(matrices.shape[1:-1])
    forward, backward = _swept(ones, ones, matrices if order is None else matrices[..., order])
    if order is None:
        return forward[..., :-1], backward[..., 1:]
    places = np.argsort(order)
    return forward[..., places], backward[..., places + 1]


def _swept(first: Any, last: Any, matrices: Any) -> tuple[Any, Any]:
    """`first` times each leading run of the matrices, and each trailing run times `last`.

    Multiplying neighbours in pairs halves the problem, so no loop runs over the rows.
    """
    count = matrices.shape[-1]
    if not count:
        return (first / first.sum(0))[..., None], (last / last.sum(0))[..., None]
    even, odd = matrices[..., ::2], matrices[..., 1::2]
    pairs = np.einsum("ij...,jk...->ik...", even[..., : count // 2], odd)
    pairs *= 1 / pairs.sum((0, 1))
    rest = np.einsum("ij...,j...->i...", matrices[..., -1], last) if count % 2 else last
    before, after = _swept(first, rest, pairs)
    forward, backward = np.empty((2, *first.shape, count + 1))
    forward[..., ::2], backward[..., ::2], backward[..., -1] = before, after, last / last.sum(0)
    for target, inner in (
        (forward[..., 1::2], np.einsum("i...,ij...->j...", before[..., : even.shape[-1]], even)),
        (backward[..., 1:count:2], np.einsum("ij...,j...->i...", odd, after[..., 1:])),
    ):
        np.multiply(inner, 1 / inner.sum(0), out=target)
    return forward, backward
