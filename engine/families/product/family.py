"""The family that any choice of parts makes."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.dataset import Dataset
from engine.families.interface import (
    PLAIN,
    Block,
    Explained,
    Family,
    Kernel,
    Marginals,
    Options,
    Outlines,
)
from engine.families.mixture import Mixture, plain_variables
from engine.families.product import background
from engine.families.product.part import Part, stored
from engine.families.product.theory import theory
from engine.families.theory import Theory

if TYPE_CHECKING:
    from engine.families.product.kernel import Product

BOX = "background box"


class ProductFamily(Family, Marginals, Outlines, Explained):
    """`parts` is one part for all columns, or a part for each type of variable. The variant is
    that of the first part that has columns; the others take their default."""

    def __init__(
        self, name: str, title: str, parts: Part | Mapping[str, Part], citation: str = ""
    ) -> None:
        self.name, self.title, self.citation = name, title, citation
        self._parts = parts

    def parts(self, variables: Sequence[Variable]) -> list[tuple[Part, list[int]]]:
        """Each part that has columns, with their places."""
        if isinstance(self._parts, Part):
            return [(self._parts, list(range(len(variables))))]
        places: dict[Part, list[int]] = {part: [] for part in self._parts.values()}
        for place, variable in enumerate(variables):
            places[self._parts[variable.type]].append(place)
        return [(part, columns) for part, columns in places.items() if columns]

    def views(self, mixture: Mixture) -> list[tuple[Part, list[int], Mixture]]:
        """`parts`, each with the mixture as it sees it."""
        variables = mixture.variables or plain_variables(mixture.d)
        return [
            (part, columns, _through(mixture, variables, columns))
            for part, columns in self.parts(variables)
        ]

    def variants(self, columns: Columns) -> Mapping[str, str]:
        parts = self.parts(columns.variables)
        typed = [part.typed(columns.columns(places)) for part, places in parts]
        return parts[0][0].variants(typed[0])

    def variant(self, name: str, columns: Columns) -> str:
        """A mixture may read its columns as other types than the table's, so any part's will do."""
        *others, last = [self._parts] if isinstance(self._parts, Part) else self._parts.values()
        for part in others:
            with suppress(InputError):
                return part.variant(name, columns.variables, self.title)
        return last.variant(name, columns.variables, self.title)

    def describe(self, mixture: Mixture, variant: str) -> str:
        phrases = [part.describe(view, variant) for part, _, view in self.views(mixture)]
        return "; ".join(phrases)

    def parameter_count(self, mixture: Mixture, variant: str) -> int:
        """The background has its share, and its volume."""
        own = sum(part.parameter_count(view, variant) for part, _, view in self.views(mixture))
        return mixture.k - 1 + own + 2 * (mixture.noise > 0)

    def kernel(self, data: Dataset, options: Options = PLAIN) -> Kernel:
        from engine.families.product.kernel import ProductKernel

        like = options.like or self._blank(data, options)
        like = replace(like, family=self.name, groups=())
        product = self._product(like, data.table, np.sqrt(12 * data.rounding) * data.units)
        return ProductKernel(self, data, product, partial(self._assembled, like), options.prior)

    def _blank(self, data: Dataset, options: Options) -> Mixture:
        """A mixture with no components yet, but with all that is fixed before fitting."""
        table, d, variables = data.table, data.d, list(data.variables)
        shared = {BOX: background.box(table)} if options.noise else {}
        for part, columns in self.parts(variables):
            own = table.columns(columns)
            for column, variable in zip(columns, part.typed(own), strict=True):
                variables[column] = variable
            shared |= part.fixed(data, columns, options)
        nothing = np.empty(0), np.empty((0, d)), np.empty((0, d, d))
        return Mixture(*nothing, self.name, {}, shared, tuple(variables))

    def _product(self, like: Mixture, table: Columns, steps: Floats | None) -> "Product":
        from engine.families.product.kernel import Product

        views = self.views(like)
        if len(table.variables) != like.d:
            raise InputError(f"The mixture has {like.d} columns, not {len(table.variables)}.")
        kernels = [
            part.kernel(table.columns(columns), view, None if steps is None else steps[columns])
            for part, columns, view in views
        ]
        return Product(
            kernels,
            [columns for _, columns, _ in views],
            lambda mixture: [view for _, _, view in self.views(mixture)],
            partial(self._background, like) if BOX in like.shared else None,
        )

    def _background(self, like: Mixture, table: Columns) -> Floats:
        """The background's log density, for cells as each part takes them."""
        found = np.zeros(len(table.values))
        for part, columns, view in self.views(like):
            own = replace(table.columns(columns), variables=view.variables)
            own = replace(own, bounds=part.intervals(view, own))
            found += background.log_densities(like.shared[BOX][:, columns], own, part.discrete)
        return found

    def _assembled(
        self, like: Mixture, weights: Floats, noise: float, arrays: dict[str, Floats]
    ) -> Mixture:
        """With the means and covariances that these arrays imply."""
        k, d = len(weights), like.d
        means, covariances = np.zeros((k, d)), np.zeros((k, d, d))
        mixture = replace(
            like, weights=weights, means=means, covariances=covariances, arrays=arrays, noise=noise
        )
        for part, columns, view in self.views(mixture):
            means[:, columns], covariances[:, np.c_[columns], columns] = part.moments(view)
        return mixture

    def memberships(self, mixture: Mixture, columns: Columns) -> Floats:
        from engine.families.product.kernel import memberships

        table = columns.columns(list(range(len(columns.variables))))
        table = replace(table, values=table.values.astype(np.float64, copy=False))
        return memberships(self._product(mixture, table, None), mixture, table)

    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Columns:
        variables, views = mixture.variables or plain_variables(mixture.d), self.views(mixture)
        values, stray = np.empty((len(components), mixture.d)), components < 0
        for part, columns, view in views:
            own = part.sample(view, np.maximum(components, 0), rng)
            if stray.any():
                like = Columns(view.variables, own[stray])
                own[stray] = background.sample(
                    mixture.shared[BOX][:, columns], like, part.discrete, rng
                )
            values[:, columns] = own
        bounds = None
        for part, columns, view in views:
            values[:, columns], ends = part.recorded(view, values[:, columns])
            if ends is not None:
                bounds = np.array([values, values])
                bounds[:, :, columns] = ends
        return Columns(variables, values, None, bounds)

    def blocks(self, mixture: Mixture, names: Sequence[str]) -> list[Block]:
        return [
            block
            for part, columns, view in self.views(mixture)
            for block in part.blocks(view, [names[column] for column in columns])
        ]

    def with_blocks(self, mixture: Mixture, values: Sequence[Floats]) -> Mixture:
        arrays, remaining = dict(mixture.arrays), iter(values)
        for part, _, view in self.views(mixture):
            arrays |= part.from_blocks(view, remaining)
        return self._assembled(mixture, mixture.weights, mixture.noise, arrays)

    def check(self, mixture: Mixture) -> None:
        if len(mixture.variables) != mixture.d:
            raise InputError(f"A {self.title} mixture needs a variable for each of its columns.")
        if mixture.noise > 0:
            ends = stored(mixture.shared, BOX, (2, mixture.d))
            if not (np.isfinite(ends).all() and (ends[0] < ends[1]).all()):
                raise InputError("The background's box must be finite, and not empty.")
        for part, _, view in self.views(mixture):
            part.check(view)

    def _holder(self, mixture: Mixture, column: int) -> tuple[Part, Mixture, int]:
        part, columns, view = next(found for found in self.views(mixture) if column in found[1])
        return part, view, columns.index(column)

    def density(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        part, view, place = self._holder(mixture, column)
        return part.density(view, place, np.asarray(xs, dtype=np.float64))

    def cumulative(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        part, view, place = self._holder(mixture, column)
        return part.cumulative(view, place, np.asarray(xs, dtype=np.float64))

    def outlines(self, mixture: Mixture, axes: Floats, share: float) -> Floats | None:
        for part, columns, view in self.views(mixture):
            if not np.delete(axes, columns, axis=0).any():
                return part.outlines(view, axes[columns], share)
        return None

    def theory(self, variant: str, variables: Sequence[Variable]) -> Theory:
        parts = [part for part, _ in self.parts(variables)]
        return theory(self.title, parts, variant, self.citation)


def _through(mixture: Mixture, variables: tuple[Variable, ...], columns: list[int]) -> Mixture:
    if len(columns) == len(mixture.variables):
        return mixture
    return replace(
        mixture,
        means=mixture.means[:, columns],
        covariances=mixture.covariances[:, np.c_[columns], columns],
        variables=tuple(variables[column] for column in columns),
    )
