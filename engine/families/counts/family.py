"""Counts. A cell has the mean in `arrays["rates"]` (K, d) and the variance μ + αμ², where α is in
"dispersions". A share of the cells, in "extra zeros", is 0 whatever the component."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.counts import theory
from engine.families.interface import Block
from engine.families.mixture import Mixture
from engine.families.product.family import ProductFamily
from engine.families.product.part import Part, PartKernel, stored
from engine.families.theory import Stage

POISSON_FORMS = {"plain": "variance equal to the mean"}
DISPERSED_FORMS = {"shared": "one dispersion a column", "own": "own dispersions"}
LARGEST_COUNT = 1e12  # The log factorials of larger ones leave too few digits.


@dataclass(frozen=True)
class Counts(Part):
    """Any variant may end in "+zeros"."""

    dispersed: bool

    identities = "engine.families.counts.identities:identities"

    def variants(self, variables: Sequence[Variable]) -> Mapping[str, str]:
        return DISPERSED_FORMS if self.dispersed else POISSON_FORMS

    def variant(self, name: str, variables: Sequence[Variable], title: str) -> str:
        base = name.lower().removesuffix("+zeros")
        return super().variant(name[: len(base)], variables, title) + name.lower()[len(base) :]

    def typed(self, table: Columns) -> tuple[Variable, ...]:
        values = table.values
        wrong = (values < 0) | (values > LARGEST_COUNT) | (np.floor(values) < values)
        if table.bounds is not None:
            wrong &= table.bounds[0] == table.bounds[1]
        if wrong.any():
            row, column = np.argwhere(wrong)[0]
            raise InputError(
                f"{table.names[column]} holds {values[row, column]:g}, which is not a count. "
                f"Counts are whole numbers from 0 to {LARGEST_COUNT:.0e}."
            )
        return table.variables

    def kernel(self, table: Columns, like: Mixture, steps: Floats | None) -> PartKernel:
        from engine.families.counts.kernel import CountsKernel

        return CountsKernel(len(self.typed(table)), self.dispersed)

    def describe(self, mixture: Mixture, variant: str) -> str:
        forms = self.variants(mixture.variables)
        meaning = forms.get(variant.removesuffix("+zeros")) or "negative binomial counts"
        return meaning + ", with extra zeros" * ("extra zeros" in mixture.arrays)

    def parameter_count(self, mixture: Mixture, variant: str) -> int:
        dispersions = self.dispersed * (mixture.k if "own" in variant else 1)
        return mixture.d * (mixture.k + dispersions + ("extra zeros" in mixture.arrays))

    def moments(self, mixture: Mixture) -> tuple[Floats, Floats]:
        rates, dispersions, zeros = _arrays(mixture)
        means = (1 - zeros) * rates
        variances = means * (1 + rates * (dispersions + zeros))
        return means, variances[:, None] * np.eye(mixture.d)

    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Floats:
        rates, dispersions, zeros = _arrays(mixture)[:, components]
        if self.dispersed:
            rates = rng.gamma(1 / dispersions, rates * dispersions)
        return np.where(rng.random(rates.shape) < zeros, 0.0, rng.poisson(rates))

    def blocks(self, mixture: Mixture, names: Sequence[str]) -> list[Block]:
        (rates, dispersions, zeros), d, labels = _arrays(mixture), mixture.d, tuple(names)
        spreads = np.sqrt(np.abs(rates * (1 + rates * dispersions)) + 1e-4)
        found = [Block(("rate",) * d, labels, rates, spreads, 0)]
        if self.dispersed:
            found.append(Block(("dispersion",) * d, labels, dispersions, low=0))
        if "extra zeros" in mixture.arrays:
            found.append(Block(("extra zeros",) * d, labels, zeros[:1], low=0, high=1, shared=True))
        return found

    def from_blocks(self, mixture: Mixture, values: Iterator[Floats]) -> dict[str, Floats]:
        arrays = {"rates": next(values)}
        if self.dispersed:
            arrays["dispersions"] = next(values)
        if "extra zeros" in mixture.arrays:
            arrays["extra zeros"] = np.repeat(next(values), mixture.k, axis=0)
        return arrays

    def check(self, mixture: Mixture) -> None:
        names = ["rates", *["dispersions"] * self.dispersed]
        for name in names + ["extra zeros"] * ("extra zeros" in mixture.arrays):
            stored(mixture.arrays, name, mixture.means.shape)
        _, dispersions, zeros = arrays = _arrays(mixture)
        if arrays.min() < 0 or zeros.max() >= 1 or arrays.max() > 1e3 * LARGEST_COUNT:
            raise InputError("Rates, dispersions and shares of extra zeros must be in range.")
        if dispersions.min() < 1e-100 if self.dispersed else dispersions.any():
            raise InputError("Only a negative binomial has dispersions, and they are above 0.")

    def density(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        steps = self.cumulative(mixture, column, xs) - self.cumulative(mixture, column, xs - 1)
        return steps * (xs % 1 == 0)

    def cumulative(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        from scipy.special import betainc, pdtr  # Slow to import.

        (rates, dispersions, zeros), most = (
            _arrays(mixture)[:, :, column, None],
            np.floor(xs.clip(0, 1e18)),
        )
        if self.dispersed:
            shares = betainc(1 / dispersions, most + 1, 1 / (1 + dispersions * rates))
        else:
            shares = pdtr(most, rates)
        return (zeros + (1 - zeros) * shares) * (xs >= 0)

    def stages(self, variant: str) -> tuple[Stage, ...]:
        return theory.stages(self.dispersed, "zeros" in variant)


def _arrays(mixture: Mixture) -> Floats:
    none = np.zeros(mixture.means.shape)
    return np.array(
        [mixture.arrays.get(name, none) for name in ("rates", "dispersions", "extra zeros")]
    )


POISSON = ProductFamily("poisson", "Poisson", Counts(dispersed=False))
NEGATIVE_BINOMIAL = ProductFamily("negative-binomial", "Negative binomial", Counts(dispersed=True))
