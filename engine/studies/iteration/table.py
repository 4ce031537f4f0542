"""A run as a table of text, to check work done by hand."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from decimal import Context, Decimal
from functools import partial, reduce
from pathlib import Path
from typing import Any, Literal

import numpy as np

from engine.files import replacing
from engine.spreadsheets import write_rows
from engine.studies.iteration.algorithm import HIGH_BITS, Algorithm
from engine.studies.iteration.model import is_short
from engine.studies.iteration.run import RecordedRun

HIGH_DIGITS = int(HIGH_BITS * math.log10(2))
_HIGH, _WIDE = Context(HIGH_DIGITS), Context(HIGH_DIGITS + 10)


@dataclass(frozen=True)
class Column:
    header: str
    role: Literal["step", "parameter", "count", "log-likelihood", "bits", "evaluations"]
    text: Callable[[int], str]


def columns(
    algorithm: Algorithm, run: RecordedRun, parameters: Iterable[int], digits: int | None
) -> list[Column]:
    """With `digits` significant digits, or else with all that the run's numbers hold."""

    def cell(index: int, step: int) -> str:
        return fraction_text(run, index, step) or decimal_text(run, index, digits, step)

    size, heights = len(algorithm.parameters), run.log_likelihoods
    made = [Column("k", "step", str)]
    made += [Column(algorithm.parameters[i], "parameter", partial(cell, i)) for i in parameters]
    made += [
        Column(name, "count", partial(cell, index))
        for index, name in enumerate(algorithm.statistics, size)
    ]
    made += [
        Column(algorithm.objective, "log-likelihood", lambda k: _rounded(heights[k], digits, 3)),
        Column("Bits", "bits", partial(bits_text, run)),
    ]
    if run.settings.accelerate:
        made.append(Column("Evaluations", "evaluations", lambda k: str(run.evaluations[k])))
    return made


def fraction_text(run: RecordedRun, index: int, step: int) -> str:
    """Number `index` of the parameters and counts together; empty unless it is a short fraction."""
    known = step < len(run.fractions) and is_short(run.fractions[step][index])
    return str(run.fractions[step][index]) if known else ""


def decimal_text(run: RecordedRun, index: int, digits: int | None, step: int) -> str:
    size = run.points.shape[1]
    value = run.points[step, index] if index < size else run.counts[step, index - size]
    tails = run.tails[step, index].tolist()
    if digits is None and tails and math.isfinite(value):
        total = reduce(_WIDE.add, map(Decimal, tails), Decimal(value))
        return f"{total.normalize(_HIGH):{'f' if 1e-6 < abs(value) < 1e16 else 'g'}}"
    return _rounded(np.float32(value) if run.settings.precision == "float32" else value, digits)


def _rounded(value: Any, digits: int | None, more: int = 0) -> str:
    if np.isnan(value):
        return ""
    return str(value) if digits is None else f"{value:#.{digits + more}g}".removesuffix(".")


def bits_text(run: RecordedRun, step: int) -> str:
    bits = run.bits[step]
    if math.isinf(bits):
        return f"> {math.floor(run.known_bits)}"
    return "" if math.isnan(bits) else f"{bits:z.3f}"


def write_csv(path: Path, algorithm: Algorithm, run: RecordedRun) -> Iterator[None]:
    """Every step and parameter with all digits. Closing the generator leaves `path` as it was.

    Fractions get columns of their own, so that the others hold only numbers.
    """
    table = columns(algorithm, replace(run, fractions=()), range(len(algorithm.parameters)), None)
    if run.fractions:
        table += [
            Column(f"{name} (exact)", "parameter", partial(fraction_text, run, index))
            for index, name in enumerate((*algorithm.parameters, *algorithm.statistics))
        ]
    headers = [column.header for column in table]

    def cell(step: int, place: int) -> str:
        return table[place].text(step)

    # Without the byte order mark, Excel misreads everything beyond ASCII.
    with replacing(path) as draft, draft.open("w", encoding="utf-8-sig", newline="") as stream:
        yield from write_rows(stream, headers, cell, range(run.steps + 1), ",")
