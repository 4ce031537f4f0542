"""A model at its estimate, beside its data: what is drawn, and each row's hidden values."""

from collections.abc import Generator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from engine.arrays import Floats
from engine.symbolic.results import Point
from engine.symbolic.spec import ModelSpec
from engine.work.service import Service

if TYPE_CHECKING:
    from engine.symbolic.fit.rows import RowFit


@dataclass(frozen=True, eq=False)
class CategoryFit:
    """The counts that were seen, and those that the model expects."""

    names: tuple[str, ...]
    observed: Floats
    expected: Floats
    label: str = "Category"


def fitting(
    service: Service, spec: ModelSpec, point: Point
) -> Generator[None, None, "RowFit | CategoryFit"]:
    """A job like those of `engine.symbolic.jobs`. `point` is a `Supremum`'s."""
    return (yield from service.call(f"{__name__}.building:model_fit", spec, point))
