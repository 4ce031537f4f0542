"""What can be done with a mixture's parameters alone."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import permutations

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns
from engine.errors import InputError
from engine.families.interface import Block
from engine.families.mixture import Mixture
from engine.families.registry import family_of


def sample(mixture: Mixture, n: int, seed: int | np.random.Generator = 0) -> tuple[Floats, Ints]:
    """`n` independent rows, and the group each came from; -1 is the background."""
    columns, groups = simulate(mixture, n, seed)
    return columns.values, groups


def simulate(mixture: Mixture, n: int, seed: int | np.random.Generator = 0) -> tuple[Columns, Ints]:
    """`sample` as typed columns, with intervals where the fitted table would have had them."""
    rng = np.random.default_rng(seed)
    shares = np.append(mixture.weights, mixture.noise) if mixture.noise else mixture.weights
    components = rng.choice(len(shares), size=n, p=shares / shares.sum())
    components[components == mixture.k] = -1
    groups = np.append(mixture.group_of, -1)[components]
    return family_of(mixture).sample(mixture, components, rng), groups


def reordered(mixture: Mixture, order: Ints) -> Mixture:
    return mixture.take(order)


def canonical_order(means: Floats) -> Ints:
    """Components by their mean in the first column, then in the next."""
    return np.lexsort(means.T[::-1])


def match(reference: Mixture, other: Mixture) -> Ints:
    """The order of `other`'s components that best lines them up with `reference`'s.

    Use it as `reordered(other, match(reference, other))`. Pairs have the least total Bhattacharyya
    distance. Spare components of `other` come last; if it has fewer, its own keep their partners'
    order (see `pairs`).
    """
    if _have_stayed(reference, other):
        return np.arange(other.k)
    paired = pairs(reference, other)[1]
    if len(paired) == other.k:
        return paired
    return np.concatenate([paired, np.setdiff1d(np.arange(other.k), paired)])


def _have_stayed(reference: Mixture, other: Mixture) -> bool:
    """Whether the components lie apart, and none has moved a quarter of the way to another. So it
    is after most refits, and this is far quicker to see than the best pairs."""
    if other.k != reference.k:
        return False
    variances = reference.weights @ reference.covariances.diagonal(axis1=1, axis2=2)
    precisions = 1 / np.maximum(variances, 1e-200)
    apart = np.square(reference.means[:, None] - reference.means) @ precisions
    apart.flat[:: other.k + 1] = np.inf
    nearest, moved = apart.min(axis=1), np.square(other.means - reference.means) @ precisions
    return bool((nearest > np.maximum(16 * moved, 1)).all())


def pairs(reference: Mixture, other: Mixture) -> tuple[Ints, Ints]:
    """Indices into `reference` (ascending) and `other` of the components that correspond."""
    first, second = reference.covariances, other.covariances
    if reference.arrays or other.arrays:  # A summary may have no spread: every answer is "yes".
        ridge = 1e-6 * np.ptp(np.vstack([reference.means, other.means]), axis=0) ** 2 + 1e-100
        ridge += 1e-6 * reference.deviations.max(axis=0) ** 2
        first, second = first + np.diag(ridge), second + np.diag(ridge)
    between = (first[:, None] + second) / 2
    apart = reference.means[:, None] - other.means
    distances = np.sum(apart * np.linalg.solve(between, apart[..., None])[..., 0], axis=-1) / 8
    ours = np.linalg.slogdet(first)[1][:, None]
    theirs = np.linalg.slogdet(second)[1]
    distances += np.linalg.slogdet(between)[1] / 2 - (ours + theirs) / 4
    nearest = distances.argmin(axis=1)
    if len(set(nearest)) == reference.k:
        return np.arange(reference.k), nearest
    if reference.k <= other.k <= 6:  # Trying every order is quicker than importing SciPy's solver.
        own, orders = np.arange(reference.k), np.array([*permutations(range(other.k), reference.k)])
        return own, orders[distances[own, orders].sum(axis=1).argmin()]

    from scipy.optimize import linear_sum_assignment  # Slow to import, and seldom needed.

    return linear_sum_assignment(distances)


def count(mixture: Mixture, variant: str) -> int:
    """The free parameters."""
    return family_of(mixture).parameter_count(mixture, variant)


@dataclass(frozen=True, eq=False)
class ParameterTable:
    """One entry for each number in `flat(mixture)`: the weights, then the family's blocks.

    `components` is -1 for what belongs to none. Entries that share a number in `simplexes` add up
    to one; the others have -1 there. `units` are natural sizes of a change.
    """

    names: tuple[str, ...]
    labels: tuple[str, ...]
    components: Ints
    values: Floats
    units: Floats
    low: Floats
    high: Floats
    simplexes: Ints

    def title(self, index: int, component_names: Sequence[str] = ()) -> str:
        """For example "mean 2 (bill length)", or with names "mean of Gentoo (bill length)"."""
        component, label = self.components[index], self.labels[index]
        owner = f" of {component_names[component]}" if component_names else f" {component + 1}"
        return self.names[index] + owner * int(component >= 0) + (f" ({label})" if label else "")


def table(mixture: Mixture, names: Sequence[str]) -> ParameterTable:
    """Every parameter by name. `names` are those of the mixture's columns."""
    blocks = _blocks(mixture, names)
    components, simplexes, first = [], [], 1
    for place, block in enumerate(blocks):
        rows = np.repeat(np.arange(len(block.values)), len(block.names))
        components.append(np.full_like(rows, -1) if block.shared else rows)
        if place <= (mixture.noise > 0):  # The weights, with the background's.
            simplexes.append(np.zeros_like(rows))
        else:
            simplexes.append(first + rows if block.simplex else np.full_like(rows, -1))
            first += len(block.values) * block.simplex

    def gathered(part: str) -> Floats:
        parts = [np.broadcast_to(getattr(block, part), block.values.shape) for block in blocks]
        return np.concatenate(parts, axis=None, dtype=np.float64)

    return ParameterTable(
        tuple(name for block in blocks for name in block.names * len(block.values)),
        tuple(label for block in blocks for label in block.labels * len(block.values)),
        np.concatenate(components),
        gathered("values"),
        gathered("units"),
        gathered("low"),
        gathered("high"),
        np.concatenate(simplexes),
    )


def component_names(mixture: Mixture, group_names: Sequence[str]) -> tuple[str, ...]:
    """Each one's group's name, numbered if the group has several; none without names."""
    groups = mixture.group_of.tolist() if group_names else []
    return tuple(
        group_names[group] + f", component {k + 1}" * (groups.count(group) > 1)
        for k, group in enumerate(groups)
    )


def flat(mixture: Mixture) -> Floats:
    return np.concatenate([block.values for block in _blocks(mixture)], axis=None)


def from_flat(like: Mixture, vector: Floats) -> Mixture:
    """The mixture with these numbers for those of `flat(like)`. It need not be valid."""
    shapes = [block.values.shape for block in _blocks(like)]
    pieces = np.split(
        np.array(vector, dtype=np.float64), np.cumsum([a * b for a, b in shapes[:-1]])
    )
    weights, *rest = (piece.reshape(shape) for piece, shape in zip(pieces, shapes, strict=True))
    noise = rest.pop(0).item() if like.noise > 0 else 0.0
    with np.errstate(all="ignore"):
        return family_of(like).with_blocks(replace(like, weights=weights[:, 0], noise=noise), rest)


def is_valid(mixture: Mixture) -> bool:
    try:
        check(mixture)
    except InputError:
        return False
    return True


def check(mixture: Mixture) -> None:
    """Raise InputError unless these are the parameters of a mixture."""
    family_of(mixture).check(mixture)
    if not 0 <= mixture.noise < 1 or not mixture.weights.min() >= 0 < mixture.weights.max():
        raise InputError("The mixture's weights must not be negative, nor all zero.")
    if mixture.groups and mixture.joined(mixture.group_of).groups != mixture.groups:
        raise InputError("The mixture's groups must be numbered from 0, one for each component.")


def _blocks(mixture: Mixture, names: Sequence[str] = ()) -> list[Block]:
    weights = Block(("weight",), ("",), mixture.weights[:, None], low=0, high=1)
    noise = Block(("background",), ("",), np.array([[mixture.noise]]), low=0, high=1, shared=True)
    own = family_of(mixture).blocks(mixture, names or [""] * mixture.d)
    return [weights, *[noise] * (mixture.noise > 0), *own]
