"""The part for columns of numbers."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.errors import InputError
from engine.families.continuous import theory
from engine.families.continuous.coarsening import Coarsening
from engine.families.continuous.forms import FEWEST_DEGREES, MOST_DEGREES, Form, form, most_factors
from engine.families.continuous.parameters import Parameters
from engine.families.continuous.scales import LogScales
from engine.families.dataset import Dataset
from engine.families.gaussian.family import (
    check_covariances,
    mean_and_covariance_blocks,
    symmetric,
)
from engine.families.gaussian.structures import STRUCTURES
from engine.families.interface import Block, Options
from engine.families.mixture import FARTHEST, Mixture
from engine.families.product.part import Part, PartKernel, stored
from engine.families.theory import Stage
from engine.numerals import significant

SCALE_NAMES = {"mean": "location", "variance": "squared scale", "covariance": "co-scale"}


@dataclass(frozen=True)
class Numbers(Part):
    """With `tails` every variant is t. With `logs`, columns are put on a log scale where they can
    be. `codes` are the variants to search; any other may be asked for by name."""

    tails: bool = False
    logs: bool = False
    codes: tuple[str, ...] = STRUCTURES

    discrete = False
    identities = "engine.families.continuous.identities:identities"

    def variants(self, variables: Sequence[Variable]) -> Mapping[str, str]:
        most = most_factors(len(variables))
        return {code: form(code).described() for code in self.codes if form(code).factors <= most}

    def variant(self, name: str, variables: Sequence[Variable], title: str) -> str:
        return form(name).code

    def fixed(self, data: Dataset, columns: list[int], options: Options) -> dict[str, Floats]:
        shared = {"heavy tails": np.ones(1)} if self.tails else {}
        coarsening = Coarsening.found(data, columns, options.coarse)
        if coarsening.affected.any():
            shared["coarsening"] = coarsening.array
        if self.logs:
            table = data.table.columns(columns)
            logs = LogScales.chosen(replace(table, bounds=coarsening.intervals(table)))
            shared["log scales"] = np.array([logs.offsets, logs.edges])
        return shared

    def intervals(self, mixture: Mixture, table: Columns) -> Floats | None:
        return Coarsening.of(mixture).intervals(table)

    def kernel(self, table: Columns, like: Mixture, steps: Floats | None) -> PartKernel:
        from engine.families.continuous.kernel import NumbersKernel

        return NumbersKernel(table, like, steps)

    def _form(self, mixture: Mixture, variant: str) -> Form:
        asked, arrays = form(variant), mixture.arrays
        skew = asked.skew if "skews" in arrays else ""
        return replace(asked, tails="degrees of freedom" in arrays, skew=skew)

    def describe(self, mixture: Mixture, variant: str) -> str:
        own, logged, phrases = Parameters.of(mixture), LogScales.of(mixture).logged, []
        if logged.any():
            some = "" if logged.all() else f"{logged.sum()} of {len(logged)} columns "
            phrases.append(f"{some}fitted on a log scale")
        phrases.append(
            replace(self._form(mixture, variant), tails=False).described(mixture.k, mixture.d)
        )
        if np.isfinite(own.freedom):
            phrases.append(f"{significant(own.freedom, 2)} degrees of freedom")
        return ", ".join(phrases)

    def parameter_count(self, mixture: Mixture, variant: str) -> int:
        own, k, d = self._form(mixture, variant), mixture.k, mixture.d
        skews = {"": 0, "skew": d, "skews": k * d}[own.skew]
        return k * d + own.covariance_count(k, d) + own.tails + skews

    def moments(self, mixture: Mixture) -> tuple[Floats, Floats]:
        return Parameters.of(mixture).moments()

    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Floats:
        return Parameters.of(mixture).sample(components, rng)

    def recorded(self, mixture: Mixture, values: Floats) -> tuple[Floats, Floats | None]:
        coarsening = Coarsening.of(mixture)
        values = coarsening.recorded(values)
        return values, coarsening.intervals(Columns(mixture.variables, values))

    def blocks(self, mixture: Mixture, names: Sequence[str]) -> list[Block]:
        own, arrays, d = Parameters.of(mixture), mixture.arrays, mixture.d
        logged = zip(names, own.logs.logged, strict=True)
        labels = tuple(f"log {name}" if log else name for name, log in logged)
        found = mean_and_covariance_blocks(own.locations, own.scales, labels)
        if "skews" in arrays or np.isfinite(own.freedom):
            found = [replace(b, names=tuple(SCALE_NAMES[name] for name in b.names)) for b in found]
        if (loadings := arrays.get("loadings")) is not None:
            q = loadings.shape[1]
            each = tuple(f"{label}, factor {a + 1}" for a in range(q) for label in labels)
            units = np.tile(own.deviations, q)
            found[1:] = [
                Block(("loading",) * (q * d), each, loadings.reshape(mixture.k, -1), units),
                Block(("uniqueness",) * d, labels, arrays["uniquenesses"], own.deviations**2, 0),
            ]
        if "skews" in arrays:
            found.append(Block(("skew",) * d, labels, own.skews, 1 / own.deviations))
        if np.isfinite(own.freedom):
            freedom, limits = np.full((1, 1), own.freedom), (FEWEST_DEGREES, MOST_DEGREES)
            found.append(
                Block(("degrees of freedom",), ("",), freedom, freedom, *limits, shared=True)
            )
        return found

    def from_blocks(self, mixture: Mixture, values: Iterator[Floats]) -> dict[str, Floats]:
        arrays, k, d = {"locations": next(values)}, mixture.k, mixture.d
        if "loadings" in mixture.arrays:
            loadings, uniquenesses = next(values).reshape(k, -1, d), next(values)
            scales = loadings.mT @ loadings + uniquenesses[:, None] * np.eye(d)
            arrays |= {"loadings": loadings, "uniquenesses": uniquenesses, "scales": scales}
        else:
            arrays["scales"] = symmetric(next(values), d)
        if "skews" in mixture.arrays:
            arrays["skews"] = next(values)
        if "degrees of freedom" in mixture.arrays:
            arrays["degrees of freedom"] = np.full(k, next(values).item())
        return arrays

    def check(self, mixture: Mixture) -> None:
        arrays, shared, k, d = mixture.arrays, mixture.shared, mixture.k, mixture.d
        shapes = {"locations": (k, d), "scales": (k, d, d), "skews": (k, d), "uniquenesses": (k, d)}
        shapes |= {"degrees of freedom": (k,), "log scales": (2, d), "coarsening": (6, d)}
        needed = (
            {"locations", "scales", *shapes.keys() & {*arrays, *shared}}
            if arrays
            else shapes.keys() & shared
        )
        if (loadings := arrays.get("loadings")) is not None:
            shapes["loadings"] = (k, min(loadings.size // (k * d), most_factors(d)), d)
            needed |= {"loadings", "uniquenesses"}
        for name in sorted(needed):
            stored(arrays | shared, name, shapes[name])
        own = Parameters.of(mixture)
        check_covariances(own.scales)
        if np.abs(own.locations).max() > FARTHEST:
            raise InputError(f"A group's location is beyond the limit of {FARTHEST:g}.")
        if not own.freedom > 0 or np.min(arrays.get("uniquenesses", 1.0)) <= 0:
            raise InputError("The degrees of freedom, and any uniquenesses, must be above 0.")

    def density(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        return Parameters.of(mixture).take([column]).density(xs)

    def cumulative(self, mixture: Mixture, column: int, xs: Floats) -> Floats:
        return Parameters.of(mixture).take([column]).cumulative(xs)

    def outlines(self, mixture: Mixture, axes: Floats, share: float) -> Floats | None:
        return Parameters.of(mixture).outlines(axes, share)

    def stages(self, variant: str) -> tuple[Stage, ...]:
        own = form(variant)
        return theory.stages(replace(own, tails=own.tails or self.tails), self.logs)
