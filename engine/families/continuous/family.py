"""The families for numbers."""

from dataclasses import replace

from engine.arrays import Floats
from engine.families.continuous.parameters import Parameters
from engine.families.continuous.part import Numbers
from engine.families.interface import Draggable
from engine.families.mixture import Mixture
from engine.families.product.family import ProductFamily


class Student(ProductFamily, Draggable):
    def moved(self, mixture: Mixture, k: int, mean: Floats, covariance: Floats) -> Mixture:
        own = Parameters.of(mixture)
        locations, scales = own.locations.copy(), own.scales.copy()
        locations[k], scales[k] = mean, covariance / own.inflation
        freedom = mixture.arrays["degrees of freedom"]
        arrays = {"locations": locations, "scales": scales, "degrees of freedom": freedom}
        return replace(mixture, means=locations, covariances=scales * own.inflation, arrays=arrays)


STUDENT = Student("t", "Student t", Numbers(tails=True), "Peel & McLachlan (2000)")
