"""A mixture's parameters: frozen plain data in the table's units, whatever the family."""

import re
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np

from engine.arrays import Floats, Ints, require_shape
from engine.columns import Variable
from engine.errors import require
from engine.numerals import DECIMAL

FARTHEST = 1e150  # For a mean. Its square must not overflow.


@dataclass(frozen=True)
class Mixture:
    """K components over d columns: weights (K,), means (K, d) and full covariances (K, d, d).

    Those three are all of a Gaussian mixture. Another `family` keeps its parameters in `arrays`,
    each of which leads with K, and in `shared`, which holds what belongs to no component, such as
    a column's transform. Its `means` and `covariances` then summarise them (the location and scale
    where moments may not exist), so that any mixture can be ordered, matched and projected.

    `noise` is the share of a uniform background, and the weights add up to the rest. `groups`
    gives each component's group, counted from 0; it is empty if each is a group of its own.
    """

    weights: Floats
    means: Floats
    covariances: Floats
    family: str = "gaussian"
    arrays: dict[str, Floats] = field(default_factory=dict)
    shared: dict[str, Floats] = field(default_factory=dict)
    variables: tuple[Variable, ...] = ()  # Empty for plain numbers.
    noise: float = 0.0
    groups: tuple[int, ...] = ()

    @property
    def k(self) -> int:
        """The number of components."""
        return len(self.weights)

    @property
    def d(self) -> int:
        return self.means.shape[1]

    @property
    def deviations(self) -> Floats:
        return np.sqrt(self.covariances.diagonal(axis1=1, axis2=2))

    @property
    def numeric_columns(self) -> list[int]:
        """The columns whose means mean something: all but those that hold words."""
        return [j for j in range(self.d) if not (self.variables and is_worded(self.variables[j]))]

    @property
    def group_of(self) -> Ints:
        return np.array(self.groups or range(self.k), dtype=np.int64)

    @property
    def group_count(self) -> int:
        return len(set(self.groups)) or self.k

    def validate(self) -> None:
        """Refuse stored parts whose shapes disagree. The family checks the rest."""
        k, d = self.means.shape
        require_shape((k,), weights=self.weights)
        require_shape((k, d, d), covariances=self.covariances)
        require(
            all(len(array) == k for array in self.arrays.values()), "an array's length is not K"
        )
        require(not (np.abs(self.means) > FARTHEST).any(), "a mean is too large")
        require(not (self.covariances.diagonal(0, 1, 2) < 0).any(), "a variance is negative")
        require(len(self.variables) in (0, d), "the variables are not the mixture's")
        require(not self.groups or len(self.groups) == k, "the groups are not the mixture's")

    def take(self, components: Ints | list[int]) -> Self:
        """These components in this order, with their weights as they are."""
        taken = replace(
            self,
            weights=self.weights[components],
            means=self.means[components],
            covariances=self.covariances[components],
            arrays={name: array[components] for name, array in self.arrays.items()},
        )
        return taken.joined(self.group_of[components]) if self.groups else taken

    def with_weights(self, weights: Floats) -> Self:
        """With weights in these proportions."""
        return replace(self, weights=weights * ((1 - self.noise) / weights.sum()))

    def joined(self, labels: Ints | list[int]) -> Self:
        """Components with equal labels form one group. Groups are numbered by first component."""
        numbers: dict[int, int] = {}
        groups = tuple(numbers.setdefault(int(label), len(numbers)) for label in labels)
        return replace(self, groups=groups if len(numbers) < self.k else ())

    def by_group(self, values: Floats) -> Floats:
        """Sums over each group's components, along the first axis."""
        if not self.groups:
            return values
        return np.tensordot(np.eye(self.group_count)[:, self.group_of], values, 1)

    def group_moments(self) -> "Mixture":
        """Each group's weight, mean and covariance, as one Gaussian component."""
        if not self.groups:
            return Mixture(self.weights, self.means, self.covariances)
        weights = self.by_group(self.weights)
        shares = self.weights / np.maximum(weights[self.group_of], 1e-300)
        means = self.by_group(shares[:, None] * self.means)
        apart = self.means - means[self.group_of]
        spreads = self.covariances + apart[:, :, None] * apart[:, None]
        return Mixture(weights, means, self.by_group(shares[:, None, None] * spreads))


@dataclass(frozen=True)
class Locks:
    """The components whose weight, mean or covariance EM must leave as it is."""

    weights: tuple[int, ...] = ()
    means: tuple[int, ...] = ()
    covariances: tuple[int, ...] = ()


NO_LOCKS = Locks()


def is_worded(variable: Variable) -> bool:
    """Whether this column's levels are words, and not numbers in the table."""
    names = variable.level_names
    return not all(re.fullmatch(DECIMAL, name.lstrip("+-−")) for name in names)


def plain_variables(d: int) -> tuple[Variable, ...]:
    return tuple(Variable(f"column {index + 1}") for index in range(d))
