"""What `portable` asks of its numbers, for arrays. A script has the same for single floats."""

from collections.abc import Callable
from typing import Any

import numpy as np

from engine.symbolic.numeric.columns import Columns, columns, stack


def where(condition: Any, chosen: Any, otherwise: Any) -> Any:
    if isinstance(condition, np.ndarray):
        return np.where(condition, chosen, otherwise)
    return chosen if condition else otherwise


def anywhere(condition: Any) -> bool:
    return bool(condition.any() if isinstance(condition, np.ndarray) else condition)


def repeat(
    step: Callable[[Columns, Columns], tuple[Columns, Any]],
    fixed: Columns,
    state: Columns,
    most: int,
) -> Columns:
    """`step(fixed, state)` gives the next state, and whether to go on. Rows stop one by one."""
    if not isinstance(state[0], np.ndarray):
        for _ in range(most):
            state, going = step(fixed, state)
            if not going:
                break
        return state
    found, live = [column.copy() for column in state], np.arange(len(state[0]))
    for _ in range(most):
        state, going = step(fixed, state)
        for whole, column in zip(found, state, strict=True):
            whole[live] = column
        live = live[going]
        if not len(live):
            break
        fixed, state = ([column[going] for column in group] for group in (fixed, state))
    return found


def polynomial_roots(coefficients: Columns) -> Columns:
    """Their real parts. The highest power comes first."""
    rows = stack(coefficients, float)
    largest = abs(rows).max(-1, keepdims=True)
    scaled = rows / np.where(largest > 0, largest, 1)
    leading = np.where(abs(scaled[..., :1]) > 1e-30, scaled[..., :1], 1e-30)
    companion = np.tile(np.eye(len(coefficients) - 1, k=-1), (*rows.shape[:-1], 1, 1))
    companion[..., 0, :] = -scaled[..., 1:] / leading
    return columns(np.linalg.eigvals(np.nan_to_num(companion)).real)
