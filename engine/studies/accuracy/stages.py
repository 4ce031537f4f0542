"""Filling in a study's results part by part, keeping what an earlier study already found."""

from collections.abc import Generator, Iterator
from contextlib import closing
from dataclasses import replace
from typing import Any

from engine.studies.accuracy.records import Needed, Plan, Results

_SWEEP = ("truth", "first", "last", "logarithmic", "iterations")
# Each part of Results, and what it reads of the plan.
READS = {
    "rounded": _SWEEP,
    "sampled": (*_SWEEP, "samples", "seed", "level"),
    "recovery": (*_SWEEP, "samples", "seed"),
    "budget": ("truth", "at", "samples", "seed"),
    "convergence": (),
    "needed": ("truth", "iterations", "samples", "seed", "parameter", "margin", "level"),
}


def is_finished(part: Any) -> bool:
    if isinstance(part, Needed):
        return part.settled
    return part is not None and getattr(part, "progress", 1) == 1


class Stages:
    def __init__(self, plan: Plan, names: tuple[str, ...], earlier: Results | None) -> None:
        kept = {
            name: part
            for name, fields in READS.items()
            if earlier
            and is_finished(part := getattr(earlier, name))
            and all(getattr(plan, field) == getattr(earlier.plan, field) for field in fields)
        }
        self.results = Results(plan, names, **kept)

    def run(self, **works: tuple[float, Generator[Any, None, Any]]) -> Iterator[Results | None]:
        """Each keyword names a part, with its weight in the progress and the work that finds it."""
        due = {
            name: work
            for name, work in works.items()
            if not is_finished(getattr(self.results, name))
        }
        total, done = sum(weight for weight, _ in due.values()) + 1e-6, 0.0
        yield self.results
        for name, (weight, work) in due.items():
            with closing(work):
                try:
                    while True:
                        part = next(work)
                        yield part and self._with(
                            name, part, (done + weight * part.progress) / total
                        )
                except StopIteration as end:
                    done += weight
                    yield self._with(name, end.value, done / total)
        yield replace(self.results, progress=1.0)

    def _with(self, name: str, part: Any, progress: float) -> Results:
        self.results = replace(self.results, progress=progress, **{name: part})
        return self.results
