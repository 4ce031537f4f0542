"""The families for numbers, and for tables of mixed types."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from engine.arrays import Floats, Ints
from engine.columns import Columns, Variable
from engine.families.categorical.family import CATEGORIES
from engine.families.continuous.coarsening import Coarsening
from engine.families.continuous.forms import MOST_FACTORS, SKEWABLE, SKEWS
from engine.families.continuous.parameters import Parameters
from engine.families.continuous.part import Numbers
from engine.families.counts.family import Counts
from engine.families.dataset import Dataset
from engine.families.gaussian.family import Gaussian
from engine.families.gaussian.structures import STRUCTURES
from engine.families.interface import PLAIN, Draggable, Kernel, Options
from engine.families.mixture import Mixture, plain_variables
from engine.families.product.family import ProductFamily

SKEWED = tuple(f"{structure}+{skew}" for skew in SKEWS for structure in SKEWABLE)
FACTORED = tuple(f"{kind}{q}" for q in range(1, MOST_FACTORS + 1) for kind in ("EEF", "EVF", "VVF"))


def mixed(numbers: Numbers) -> ProductFamily:
    """Whatever `numbers` fixes is stored with a mixture, so any of these serves them all."""
    parts = {"number": numbers, "count": Counts(True), "rating": CATEGORIES, "category": CATEGORIES}
    return ProductFamily("mixed", "Mixed columns", parts)


class NumbersFamily(ProductFamily):
    def __init__(self, name: str, title: str, numbers: Numbers, citation: str = "") -> None:
        super().__init__(name, title, numbers, citation)
        self._mixed = mixed(numbers)

    def kernel(self, data: Dataset, options: Options = PLAIN) -> Kernel:
        if options.typed and not options.like and _has_other_types(data.variables):
            return self._mixed.kernel(data, options)
        return super().kernel(data, options)


def _has_other_types(variables: Sequence[Variable]) -> bool:
    return any(variable.type != "number" for variable in variables)


class Student(NumbersFamily, Draggable):
    def moved(self, mixture: Mixture, k: int, mean: Floats, covariance: Floats) -> Mixture:
        own = Parameters.of(mixture)
        locations, scales = own.locations.copy(), own.scales.copy()
        locations[k], scales[k] = mean, covariance / own.inflation
        freedom = mixture.arrays["degrees of freedom"]
        arrays = {"locations": locations, "scales": scales, "degrees of freedom": freedom}
        return replace(mixture, means=locations, covariances=scales * own.inflation, arrays=arrays)


class _GeneralGaussian(NumbersFamily):
    def _assembled(
        self, like: Mixture, weights: Floats, noise: float, arrays: dict[str, Floats]
    ) -> Mixture:
        """The means and covariances are the parameters, so that they can be edited."""
        return replace(super()._assembled(like, weights, noise, arrays), arrays={})


class FullGaussian(Gaussian):
    """The Gaussian family. What its own kernel cannot do is left to the part for numbers: a
    background, a prior, intervals, and other types of column."""

    _general = _GeneralGaussian(Gaussian.name, Gaussian.title, Numbers())

    def kernel(self, data: Dataset, options: Options = PLAIN) -> Kernel:
        if options.like:
            general = bool(options.like.shared)
        else:
            general = options.noise or (options.typed and _has_other_types(data.variables))
            general = general or (options.coarse and bool(coarse_remarks(data)))
        if general or options.prior or _has_intervals(data):
            like = options.like and _with_variables(options.like)
            return self._general.kernel(data, replace(options, like=like))
        return super().kernel(data, options)

    def memberships(self, mixture: Mixture, columns: Columns) -> Floats:
        if mixture.shared or columns.bounds is not None:
            return self._general.memberships(_with_variables(mixture), columns)
        return super().memberships(mixture, columns)

    def sample(self, mixture: Mixture, components: Ints, rng: np.random.Generator) -> Columns:
        if mixture.shared:
            return self._general.sample(mixture, components, rng)
        return super().sample(mixture, components, rng)

    def parameter_count(self, mixture: Mixture, variant: str) -> int:
        return (
            self._general.parameter_count(mixture, variant)
            if mixture.noise
            else super().parameter_count(mixture, variant)
        )

    def check(self, mixture: Mixture) -> None:
        super().check(mixture)
        if mixture.shared or mixture.noise:
            self._general.check(mixture)


def _with_variables(mixture: Mixture) -> Mixture:
    return replace(mixture, variables=mixture.variables or plain_variables(mixture.d))


def _has_intervals(data: Dataset) -> bool:
    bounds = None if data.source.bounds is None else data.table.bounds
    return bounds is not None and bool((bounds[0] < bounds[1]).any())


def coarse_remarks(data: Dataset, typed: bool = False) -> list[str]:
    """What `Options.coarse` finds in these rows, in sentences; none if it changes nothing."""
    columns = [j for j, own in enumerate(data.variables) if not typed or own.type == "number"]
    found, declared = (Coarsening.found(data, columns, coarse) for coarse in (True, False))
    return found.sentences([data.variables[j].name for j in columns], ~declared.affected)


GAUSSIAN = FullGaussian()
STUDENT = Student(
    "t",
    "Student t",
    Numbers(tails=True),
    "D. Peel and G. J. McLachlan (2000), Statistics and Computing 10, 339–348.",
)
SKEW = NumbersFamily(
    "skew",
    "Skewed",
    Numbers(logs=True, codes=STRUCTURES + SKEWED),
    "X. Zhu and V. Melnykov (2018), Manly transformation in finite mixture modeling.",
)
FACTOR = NumbersFamily(
    "factor",
    "Factor analysers",
    Numbers(codes=("COR", *FACTORED)),
    "P. D. McNicholas and T. B. Murphy (2008), Statistics and Computing 18, 285–296.",
)
MIXED = mixed(Numbers())
