"""A study's results as tidy CSV: one value a row."""

import csv
import math
from collections.abc import Generator, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from engine.arrays import Floats, Ints
from engine.files import replacing
from engine.spreadsheets import inert
from engine.studies.accuracy.records import Results

HEADER = (
    "study", "n", "iterations", "parameter", "truth", "measure", "value", "low", "high", "method",
    "samples",
)  # fmt: skip
ROWS_AT_A_TIME = 2000
Row = dict[str, Any]


def write_csv(path: Path, results: Results) -> Generator[None, None, None]:
    """Closing the generator early leaves `path` as it was."""
    with replacing(path) as draft, draft.open("w", encoding="utf-8", newline="") as stream:
        writer = csv.DictWriter(stream, HEADER, lineterminator="\n")
        writer.writeheader()
        remaining = _rows(results)
        while rows := list(islice(remaining, ROWS_AT_A_TIME)):
            writer.writerows(rows)
            yield None


def _rows(results: Results) -> Iterator[Row]:
    plan, outlook = results.plan, results.outlook
    iterations = "limit" if plan.iterations is None else plan.iterations
    for index, name in enumerate(results.names):
        truth = float(outlook.truth[index]) if outlook and not results.of_mixture else ""
        common = {"parameter": inert(name), "truth": truth, "iterations": iterations}
        for row in _of_parameter(results, index):
            yield common | row
    if found := results.recovery:
        drawn = {"study": "sampled", "iterations": iterations, "method": "monte carlo"}
        measures = {
            "adjusted_rand": _banded(found.rand, found.rand_margin),
            "right_k": (found.right_k, found.right_k_low, found.right_k_high),
        }
        yield from (drawn | row for row in _by_size(found.n, measures, samples=found.samples))
    if results.convergence:
        for step, bits in enumerate(results.convergence.bits):
            if math.isfinite(bits):
                yield {"study": "convergence", "iterations": step, "measure": "bits", "value": bits}


def _of_parameter(results: Results, index: int) -> Iterator[Row]:
    if rounded := results.rounded:
        measures: dict[str, Sequence[Any]] = {
            "estimate": (rounded.estimates[:, index],),
            "exact": (rounded.exact.astype(int),),
        }
        yield from ({"study": "rounded"} | row for row in _by_size(rounded.n, measures))
    if sampled := results.sampled:
        measures = {
            name: _banded(
                getattr(sampled, name)[:, index], getattr(sampled, f"{name}_margin")[:, index]
            )
            for name in (("bias", "rmse") if results.of_mixture else ("bias", "rmse", "coverage"))
        }
        measures["cramer_rao"] = (sampled.bound[:, index],)
        method = np.where(sampled.exact, "enumeration", "monte carlo")
        for row in _by_size(sampled.n, measures, method=method, samples=sampled.samples):
            by_formula = {"method": "", "samples": ""} if row["measure"] == "cramer_rao" else {}
            yield {"study": "sampled"} | row | by_formula
    if sources := results.error_sources:
        errors = [("iteration", *pair) for pair in enumerate(sources.iteration[:, index].tolist())]
        for kind, step, value in (
            *errors,
            ("rounding", "limit", float(sources.rounding[index])),
            ("sampling", "limit", float(sources.sampling[index])),
        ):
            if math.isfinite(value):
                where = {"study": "budget", "n": sources.n, "iterations": step}
                yield where | {"measure": f"{kind}_error", "value": value}


def _banded(values: Floats, margins: Floats) -> tuple[Floats, Floats, Floats]:
    return values, values - margins, values + margins


def _by_size(n: Ints, measures: Mapping[str, Sequence[Any]], **more: Any) -> Iterator[Row]:
    """Each measure is its values, and perhaps the ends of their bands. Gaps make no row."""
    for measure, columns in measures.items():
        named = dict(zip(("value", "low", "high"), columns, strict=False)) | {"n": n} | more
        for cells in zip(*named.values(), strict=True):
            if math.isfinite(cells[0]):
                plain = (cell.item() for cell in cells)
                yield dict(zip(named, plain, strict=True), measure=measure)
