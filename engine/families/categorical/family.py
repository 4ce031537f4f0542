"""Latent classes. `arrays["probabilities"]` (K, levels) has one column's levels after another."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.categorical.theory import STAGES
from engine.families.interface import Block
from engine.families.mixture import Mixture
from engine.families.product.family import ProductFamily
from engine.families.product.part import Part, PartKernel, stored
from engine.families.theory import Stage
from engine.numerals import plain

MOST_LEVELS = 100
MEANING = "columns independent within a class"


class Categories(Part):
    identities = "engine.families.categorical.identities:identities"

    def variants(self, variables: Sequence[Variable]) -> Mapping[str, str]:
        return {"free": MEANING}

    def typed(self, table: Columns) -> tuple[Variable, ...]:
        """In a column of numbers, each distinct value is a level."""
        found = []
        for variable, cells in zip(table.variables, table.values.T, strict=True):
            if not variable.levels:
                levels = tuple(np.unique(cells[~np.isnan(cells)]).tolist())
                if len(levels) > MOST_LEVELS:
                    raise InputError(
                        f"{variable.name} has over {MOST_LEVELS} different values, which is too "
                        "many for latent classes. Leave it out, or choose another family."
                    )
                names = tuple(plain(level, 10) for level in levels)
                variable = replace(variable, type="rating", levels=levels, level_names=names)
            found.append(variable)
        return tuple(found)

    def kernel(self, table: Columns, like: Mixture, steps: Floats | None) -> PartKernel:
        from engine.families.categorical.kernel import CategoriesKernel

        return CategoriesKernel(table, like)

    def describe(self, mixture: Mixture, variant: str) -> str:
        return MEANING

    def parameter_count(self, mixture: Mixture, variant: str) -> int:
        return mixture.k * sum(len(variable.levels) - 1 for variable in mixture.variables)

    def moments(self, mixture: Mixture) -> tuple[Floats, Floats]:
        levels = np.concatenate([variable.levels for variable in mixture.variables])
        firsts, probabilities = _firsts(mixture), mixture.arrays["probabilities"]
        means = np.add.reduceat(probabilities * levels, firsts[:-1], axis=1)
        apart = levels - np.repeat(means, np.diff(firsts), axis=1)
        variances = np.add.reduceat(probabilities * apart**2, firsts[:-1], axis=1)
        return means, variances[:, None] * np.eye(mixture.d)

    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Floats:
        values = rng.random((len(components), mixture.d))
        for column, (variable, own) in enumerate(_by_column(mixture)):
            places = (values[:, column, None] > own.cumsum(axis=1)[components, :-1]).sum(axis=1)
            values[:, column] = np.take(variable.levels, places)
        return values

    def blocks(self, mixture: Mixture, names: Sequence[str]) -> list[Block]:
        found = []
        for name, (variable, own) in zip(names, _by_column(mixture), strict=True):
            levels = variable.level_names or [plain(level, 10) for level in variable.levels]
            labels = tuple(f"{name} = {level}" for level in levels)
            kinds = ("probability",) * len(labels)
            found.append(Block(kinds, labels, own, low=0, high=1, simplex=True))
        return found

    def from_blocks(self, mixture: Mixture, values: Iterator[Floats]) -> dict[str, Floats]:
        return {"probabilities": np.hstack([next(values) for _ in mixture.variables])}

    def check(self, mixture: Mixture) -> None:
        firsts = _firsts(mixture)
        probabilities = stored(mixture.arrays, "probabilities", (mixture.k, int(firsts[-1])))
        if not np.diff(firsts).all() or not (
            probabilities.min() >= 0
            and np.abs(np.add.reduceat(probabilities, firsts[:-1], axis=1) - 1).max() < 1e-6
        ):
            raise InputError("In each class, a column's probabilities must be shares of 1.")

    def density(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        variable, own = _by_column(mixture)[column]
        return own @ (np.c_[list(variable.levels)] == xs)

    def cumulative(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        variable, own = _by_column(mixture)[column]
        return own @ (np.c_[list(variable.levels)] <= xs)

    def stages(self, variant: str) -> tuple[Stage, ...]:
        return STAGES


def _firsts(mixture: Mixture) -> Ints:
    """Where each column's levels begin, and where the last ones end."""
    return np.cumsum([0, *(len(variable.levels) for variable in mixture.variables)])


def _by_column(mixture: Mixture) -> list[tuple[Variable, Floats]]:
    firsts, probabilities = _firsts(mixture).tolist(), mixture.arrays["probabilities"]
    spans = zip(mixture.variables, firsts, firsts[1:], strict=False)
    return [(variable, probabilities[:, first:last]) for variable, first, last in spans]


CATEGORIES = Categories()
CATEGORICAL = ProductFamily(
    "categorical", "Latent classes", CATEGORIES, "L. A. Goodman (1974), Biometrika 61, 215–231."
)
