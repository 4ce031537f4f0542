"""Common models, written as statements for the columns that the user chooses."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace

import numpy as np

from engine.arrays import Floats
from engine.errors import InputError
from engine.mixture.criteria import bic
from engine.numerals import plain
from engine.symbolic import jobs
from engine.symbolic.spec import ModelSpec, ParameterSpec, StatementSpec, TableSpec, in_formulas
from engine.work.service import Service

MOST_COMPONENTS = 4


@dataclass(frozen=True)
class Template:
    """`distribution` has {0} for the second column, and [z] for the component.

    `starts` gives each parameter's from typical values of the first column, one a component, and
    that column's spread.
    """

    columns: tuple[str, ...]
    distribution: str
    starts: Callable[[Floats, float], Mapping[str, Floats]]
    hidden: str = "mixture"


def _normal(typical: Floats, spread: float) -> dict[str, Floats]:
    return {"mean": typical, "sd": 0 * typical + spread / len(typical)}


TEMPLATES = {
    "Mixture of regressions": Template(
        ("Response", "Predictor"),
        "Normal(mean[z] + slope[z]*{0}, sd[z])",
        lambda typical, spread: {"slope": 0 * typical} | _normal(typical, spread),
    ),
    "Ages, each with its own error": Template(
        ("Age", "Standard error"), "Normal(age[z], {0})", lambda typical, _: {"age": typical}
    ),
    "Lifetimes": Template(
        ("Time",),
        "Weibull(shape[z], scale[z])",
        lambda typical, spread: {"shape": 1 + 0 * typical, "scale": typical + spread / 10},
    ),
    "Counts with extra zeros": Template(
        ("Count",), "Poisson(active*mean[z])", lambda typical, _: {"mean": typical + 1}, "zeros"
    ),
    "Hidden Markov chain": Template(("Value",), "Normal(mean[z], sd[z])", _normal, "chain"),
}


@dataclass(frozen=True)
class Fitted:
    """The model with `k` components. `bic` is None if it has none."""

    k: int
    spec: ModelSpec
    bic: float | None


def filled(title: str, table: TableSpec, columns: Sequence[str], k: int) -> ModelSpec:
    template, cells = TEMPLATES[title], table.columns[table.names.index(columns[0])]
    try:
        values = np.array(
            [cell.lstrip("<>=").partition(" to ")[0] for cell in cells if cell], float
        )
    except ValueError:
        raise InputError(f"The column {columns[0]} must hold numbers.") from None
    if len(values) < 2 or len(set(columns)) < len(columns):
        raise InputError("Choose different columns, each with some values.")
    # Apart even where many values are equal, or the components could never part.
    typical = np.quantile(values, (np.arange(k) + 0.5) / k) + np.arange(k) * values.std() / 100
    starts, lines = dict(template.starts(typical, values.std() or 1.0)), []
    if k > 1 and template.hidden == "chain":
        starts["G"] = 0.8 * np.eye(k) + 0.2 / k
        evenly = f"Categorical([{', '.join([f'1/{k}'] * k)}])"
        lines.append(StatementSpec("z", ("Categorical(G[previous])",), first=evenly))
    elif k > 1:
        starts = {"w": np.full(k, 1 / k)} | starts
        lines.append(StatementSpec("z", ("Categorical(w)",)))
    if template.hidden == "zeros":
        starts["share"] = np.array([0.5])
        lines.append(StatementSpec("active", ("Bernoulli(share)",)))
    text = template.distribution if k > 1 else template.distribution.replace("[z]", "")
    # The template's own names give way to the columns'.
    taken = {*table.names, *map(in_formulas, table.names)}
    own = {name: name + "_" * (name in taken) for name in (*starts, "z", "active")}

    def renamed(formula: str) -> str:
        return re.sub(r"\w+", lambda word: own.get(word[0], word[0]), formula)

    lines = [
        replace(line, name=own[line.name], distributions=tuple(map(renamed, line.distributions)))
        for line in lines
    ]
    lines.append(StatementSpec(columns[0], (renamed(text).format(*map(in_formulas, columns[1:])),)))
    parameters = tuple(ParameterSpec(own[name], _written(start)) for name, start in starts.items())
    return ModelSpec(title, parameters, statements=tuple(lines), table=table)


def _written(values: Floats) -> str:
    if values.size == 1:
        return plain(values.item(), 9)
    return f"[{', '.join(map(_written, values))}]"


def comparing(
    service: Service, title: str, table: TableSpec, columns: Sequence[str]
) -> Iterator[tuple[Fitted, ...] | None]:
    """The template fitted with 1, 2, … components; each snapshot has one more."""
    found: tuple[Fitted, ...] = ()
    for k in range(1, MOST_COMPONENTS + 1):
        spec, criterion = filled(title, table, columns, k), None
        problem = (yield from jobs.compile_model(service, spec)).problem()
        if point := (yield from jobs.estimate(service, spec)).point:
            height = float(problem.log_likelihood(np.array(point)))
            criterion = bic(height, len(point), float(problem.data.size))
        found += (Fitted(k, spec, criterion),)
        yield found
