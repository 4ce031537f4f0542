"""Forward-backward for a Markov chain. Exported scripts copy this file.

Matrices have the shape (from, to, ..., rows), and a vector is a matrix of one row or column.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

# Stands in for the logarithm of 0, so that one impossible sequence does not spoil the others.
IMPOSSIBLE = -1e7
# For each way of reaching a state: a row's weight, shared among the states before it.
Pairs = Callable[[Any], list[Any]]


def forward_backward(moves: Any, reached: Any, order: Any) -> tuple[Any, Pairs]:
    """Each row's log-likelihood given the rows before it, and its moves' chances given all rows.

    `moves` (from, way, ..., rows) has each move's chance times that of what the row shows. Each
    way ends in the state that `reached` gives, and the chain takes the rows in this `order`.
    """
    matrices = _by_state(moves, reached, np.add)
    forward, backward = _both_ways(matrices, order, 1.0, _product, _scaled)
    foreseen = np.einsum("i...,ij...->j...", forward, matrices)

    def pairs(weights: Any) -> list[Any]:
        ahead = backward * (weights / np.einsum("j...,j...->...", foreseen, backward))[None]
        return [forward * moves[:, way] * ahead[state] for way, state in enumerate(reached)]

    return np.log(foreseen.sum(0)), pairs


def forward_backward_in_logs(moves: Any, reached: Any, order: Any) -> tuple[Any, Pairs]:
    """The same from the moves' logarithms. It is slower, but loses no path however unlikely.

    That matters where some moves are impossible, since the unlikely path may be the only one.
    """
    matrices = np.maximum(_by_state(moves, reached, np.logaddexp), IMPOSSIBLE)
    forward, backward = _both_ways(matrices, order, 0.0, _log_product, _log_scaled)
    logs = np.logaddexp.reduce(forward[:, None] + moves, (0, 1))

    def pairs(weights: Any) -> list[Any]:
        found = np.exp(_log_scaled(forward[:, None] + moves + backward[reached]))
        return [weights * found[:, way] for way in range(len(reached))]

    return np.where(logs < IMPOSSIBLE / 2, -np.inf, logs), pairs


def _by_state(moves: Any, reached: Any, add: Any) -> Any:
    if len(reached) == len(moves):
        return moves
    return np.stack([add.reduce(moves[:, reached == state], 1) for state in range(len(moves))], 1)


def _product(left: Any, right: Any) -> Any:
    return np.einsum("ij...,jk...->ik...", left, right)


def _scaled(matrices: Any) -> Any:
    matrices *= 1 / matrices.sum((0, 1))
    return matrices


def _log_product(left: Any, right: Any) -> Any:
    return np.logaddexp.reduce(left[:, :, None] + right, 1)


def _log_scaled(matrices: Any) -> Any:
    return matrices - np.logaddexp.reduce(matrices, (0, 1))


def _both_ways(matrices: Any, order: Any, one: float, product: Any, scaled: Any) -> tuple[Any, Any]:
    """For each row: the states' chances before it, and the later rows' given its state."""

    def swept(first: Any, last: Any, matrices: Any) -> tuple[Any, Any]:
        """`first` times each leading run of the matrices, and each trailing run times `last`.

        Multiplying neighbours in pairs halves the problem, so no loop runs over the rows.
        """
        count = matrices.shape[-1]
        if not count:
            return first, last
        even, odd = matrices[..., ::2], matrices[..., 1::2]
        rest = scaled(product(matrices[..., -1:], last)) if count % 2 else last
        before, after = swept(first, rest, scaled(product(even[..., : count // 2], odd)))
        forward, backward = (np.empty((*end.shape[:-1], count + 1)) for end in (first, last))
        forward[..., ::2], backward[..., ::2], backward[..., -1:] = before, after, last
        forward[..., 1::2] = scaled(product(before[..., : even.shape[-1]], even))
        backward[..., 1:count:2] = scaled(product(odd, after[..., 1:]))
        return forward, backward

    ones = scaled(np.full_like(matrices[:1, ..., :1], one))
    forward, backward = swept(
        ones, ones.swapaxes(0, 1), matrices if order is None else matrices[..., order]
    )
    places = slice(None) if order is None else np.argsort(order)
    return forward[0, ..., :-1][..., places], backward[:, 0, ..., 1:][..., places]
