"""Common models, written as statements for the columns that the user chooses."""

import re
from collections.abc import Callable, Generator, Iterator, Mapping
from dataclasses import dataclass, replace
from itertools import combinations, compress
from typing import Literal

import numpy as np

from engine.arrays import Floats
from engine.data.table import unused_name
from engine.em.driver import run_em
from engine.errors import InputError
from engine.mixture.criteria import bic
from engine.numerals import counted, plain, shortened
from engine.symbolic import jobs
from engine.symbolic.results import Point
from engine.symbolic.spec import ModelSpec, ParameterSpec, StatementSpec, TableSpec, in_formulas
from engine.work import finish
from engine.work.service import Service

# So many components are always tried, and more for as long as the BIC falls.
USUAL_COMPONENTS, MOST_COMPONENTS = 3, 9
LONGEST_NAME = 50
# A predictor is far from 0 beyond so many standard deviations.
FAR = 20
# A column that says which lifetimes have not ended has at most this many different cells.
MOST_STATUSES = 3
NUMBER = re.compile(r"[<>=]*(-?[0-9]*\.?[0-9]+(?:e[-+]?[0-9]+)?)(?: to \S+)?")
ANY, POSITIVE, COUNT = "a number", "a number above 0", "a whole number, 0 or more"


@dataclass(frozen=True)
class Template:
    """`columns` name the variable, and any covariate, which is {0} in `distribution`.

    `starts` gives each parameter's from typical values of the variable, one a component, and from
    its spread. `part` is what a component is called. The last column's cells must be as it `needs`.
    """

    about: str
    columns: tuple[str, ...]
    distribution: str
    starts: Callable[[Floats, float], Mapping[str, Floats]]
    part: str
    hidden: Literal["mixture", "zeros", "chain"] = "mixture"
    censored: bool = False
    needs: str = ANY


def _regression(typical: Floats, spread: float) -> dict[str, Floats]:
    return {"intercept": typical, "slope": 0 * typical, "sd": 0 * typical + spread / len(typical)}


def _counts(typical: Floats, spread: float) -> dict[str, Floats]:
    return {"mean": typical + 1}


TEMPLATES = {
    "Mixture of regressions": Template(
        "Each row lies near one of several straight lines.",
        ("Response (y)", "Predictor (x)"),
        "Normal(intercept[z] + slope[z]*{0}, sd[z])",
        _regression,
        "line",
    ),
    "Ages, each with its own error": Template(
        "Each row measures one of a few true values, with a known standard error.",
        ("Age", "Error (1σ)"),
        "Normal(age[z], {0})",
        lambda typical, _: {"age": typical},
        "age",
        needs=POSITIVE,
    ),
    "Lifetimes": Template(
        "Times until failure or death, some not yet reached. Each group has a Weibull curve.",
        ("Time",),
        "Weibull(shape[z], scale[z])",
        lambda typical, spread: {"shape": 1 + 0 * typical, "scale": typical + spread / 10},
        "group",
        censored=True,
        needs=POSITIVE,
    ),
    "Counts with extra zeros": Template(
        "Some rows can only be 0. The others are Poisson counts, each from one of the groups.",
        ("Count",),
        "Poisson(active*mean[z])",
        _counts,
        "group",
        "zeros",
        needs=COUNT,
    ),
    "Hidden Markov chain": Template(
        "The rows are in time order, and switch between states with their own mean and spread.",
        ("Value",),
        "Normal(mean[z], sd[z])",
        lambda typical, spread: {"mean": typical, "sd": 0 * typical + spread / len(typical)},
        "state",
        "chain",
    ),
    "Hidden Markov chain of counts": Template(
        "The rows are in time order, and switch between states with their own Poisson mean.",
        ("Count",),
        "Poisson(mean[z])",
        _counts,
        "state",
        "chain",
        needs=COUNT,
    ),
}


@dataclass(frozen=True)
class Choice:
    """A template's title and its columns. `unended` is a column, and its cell in the rows whose
    lifetime had not ended."""

    title: str
    columns: tuple[str, ...]
    weights: str = ""
    unended: tuple[str, str] | None = None


@dataclass(frozen=True)
class Fitted:
    """The model with `k` components, on its own columns. It has a `point` if it has a maximum."""

    k: int
    spec: ModelSpec
    point: Point | None = None
    log_likelihood: float | None = None
    bic: float | None = None


def numeric_columns(table: TableSpec) -> list[str]:
    """Those that have more numbers than words."""
    found = []
    for name, cells in zip(table.names, table.columns, strict=True):
        numbers = [bool(NUMBER.match(cell)) for cell in cells[:: 1 + len(cells) // 1000] if cell]
        found += [name] * (2 * sum(numbers) > len(numbers))
    return found


def likely_columns(table: TableSpec) -> dict[str, tuple[str, ...]]:
    """A first guess at the columns of each template that the table suits."""
    cells = {name: column[:1000] for name, column in zip(table.names, table.columns, strict=True)}
    numbered = table.columns[0][:9] == tuple("123456789") and len(table.names) > 2
    aside = {table.weights, *table.names[:numbered]}
    names, found = [name for name in numeric_columns(table) if name not in aside], {}
    for title, template in TEMPLATES.items():
        choices = combinations(names[:20], len(template.columns))
        # A table has x before y, but a value before its error.
        ordered = (each[::-1] if template.needs == ANY else each for each in choices)
        for columns in ordered:
            if all(_fits(cell, template.needs) for cell in cells[columns[-1]]):
                found[title] = columns
                break
    return found


def statuses(table: TableSpec) -> list[tuple[str, str]]:
    """What `Choice.unended` can be."""
    kinds = (sorted(set(cells) - {""}) for cells in table.columns)
    return [
        (name, cell)
        for name, cells in zip(table.names, kinds, strict=True)
        for cell in cells * (1 < len(cells) <= MOST_STATUSES)
    ]


def prepared(table: TableSpec, choice: Choice) -> tuple[TableSpec, tuple[str, ...], str]:
    """The table as the statements need it, the chosen columns' names there, and what was left out.

    A lifetime that has not ended becomes >t, and a name that no formula can hold is changed.
    """
    cells = dict(zip(table.names, table.columns, strict=True))
    variable, *covariates = choice.columns
    needed = [*covariates, *filter(None, [choice.weights]), *(choice.unended or ())[:1]]
    if len({variable, *needed}) <= len(needed):
        raise InputError("The same column is chosen twice.")
    for name in choice.columns:
        needs = TEMPLATES[choice.title].needs if name == choice.columns[-1] else ANY
        for row, cell in enumerate(cells[name], 1):
            if not _fits(cell, needs):
                raise InputError(
                    f"Row {row:,} of {name} is “{shortened(cell)}”, but must be {needs}."
                )
    if choice.unended:
        pairs = zip(cells[variable], cells[choice.unended[0]], strict=True)
        cells[variable] = tuple(
            f">{time}" if status == choice.unended[1] and time[:1].isdigit() else time
            for time, status in pairs
        )
    note, gapped = "", [name for name in needed if not all(cells[name])]
    if gapped:
        whole = list(map(all, zip(*(cells[name] for name in gapped), strict=True)))
        cells = {name: tuple(compress(column, whole)) for name, column in cells.items()}
        note = f"Left out: {counted(whole.count(False), 'row')} without {' or '.join(gapped)}."
    names = {name: name for name in table.names}
    for name in choice.columns:
        names[name] = _usable(name, set(names.values()) - {name})
    usable = TableSpec(tuple(names.values()), tuple(cells.values()), choice.weights)
    return usable, tuple(names[name] for name in choice.columns), note


def _fits(cell: str, needs: str) -> bool:
    if not (found := NUMBER.fullmatch(cell)) or found[1] != cell:
        return bool(found or not cell)
    value = float(cell)
    return {POSITIVE: value > 0, COUNT: value >= 0 and value.is_integer()}.get(needs, True)


def _usable(name: str, others: set[str]) -> str:
    taken, written = others | set(map(in_formulas, others)), in_formulas(name)
    if written.isidentifier() and written not in taken and len(name) <= LONGEST_NAME:
        return name
    letters = "".join(letter for letter in written if f"x{letter}".isidentifier())[:LONGEST_NAME]
    return unused_name(letters if letters.isidentifier() else f"x{letters}", taken)


def filled(title: str, table: TableSpec, columns: tuple[str, ...], k: int) -> ModelSpec:
    template, values = TEMPLATES[title], _values(table, columns[0])
    if len(values) < 2:
        raise InputError(f"{columns[0]} has fewer than two values.")
    # Apart even where many values are equal, or the components could never part.
    typical = np.quantile(values, (np.arange(k) + 0.5) / k) + np.arange(k) * values.std() / 100
    starts, lines = dict(template.starts(typical, values.std() or 1.0)), []
    if k > 1 and template.hidden == "chain":
        starts["G"] = (1 - 0.05 * k) * np.eye(k) + 0.05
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
    own = {name: _other_than(name, taken) for name in (*starts, "z", "active")}

    def renamed(formula: str) -> str:
        return re.sub(r"\w+", lambda word: own.get(word[0], word[0]), formula)

    lines = [
        replace(line, name=own[line.name], distributions=tuple(map(renamed, line.distributions)))
        for line in lines
    ]
    covariates = (
        _predictor(table, name) if template.needs == ANY else in_formulas(name)
        for name in columns[1:]
    )
    lines.append(StatementSpec(columns[0], (renamed(text).format(*covariates),)))
    parameters = tuple(ParameterSpec(own[name], _written(start)) for name, start in starts.items())
    return ModelSpec(title, parameters, statements=tuple(lines), table=table)


def _values(table: TableSpec, name: str) -> Floats:
    """A bound stands for its cell."""
    cells = table.columns[table.names.index(name)]
    return np.array([found[1] for found in map(NUMBER.match, cells) if found], float)


def _predictor(table: TableSpec, name: str) -> str:
    """Years are counted from about their mean, since an intercept in the year 0 means nothing."""
    values = _values(table, name)
    if not 0 < FAR * values.std() < abs(values.mean()):
        return in_formulas(name)
    origin = round(values.mean(), -int(np.floor(np.log10(values.std()))))
    return f"({in_formulas(name)} {'-' if origin > 0 else '+'} {plain(abs(origin), 15)})"


def _other_than(name: str, taken: set[str]) -> str:
    return _other_than(f"{name}_", taken) if name in taken else name


def _written(values: Floats) -> str:
    """With three digits more than its entries have in common, or nine if there is only one."""
    if values.size == 1:
        return plain(values.item(), 9 if abs(values.item()) > 1e4 else 6)
    digits = 3 + int(np.log10(max(abs(values).max() / (np.ptp(values) or np.inf), 1)))
    rows = (_written(row) if row.ndim else plain(row.item(), digits) for row in values)
    return f"[{', '.join(rows)}]"


def comparing(
    service: Service, title: str, table: TableSpec, columns: tuple[str, ...]
) -> Iterator[Fitted | None]:
    """The template fitted with 1, 2, … components to a `prepared` table."""
    used = tuple(name for name in table.names if name in (*columns, table.weights))
    cells = tuple(table.columns[table.names.index(name)] for name in used)
    least = np.inf
    for k in range(1, MOST_COMPONENTS + 1):
        spec = replace(
            filled(title, table, columns, k), table=TableSpec(used, cells, table.weights)
        )
        yield (fitted := (yield from _fitting(service, spec, k)))
        if fitted.bic is not None and fitted.bic < least:
            least = fitted.bic
        elif k >= USUAL_COMPONENTS:
            return


def _fitting(service: Service, spec: ModelSpec, k: int) -> Generator[None, None, Fitted]:
    problem = (yield from jobs.compile_model(service, spec)).problem()
    if not (point := (yield from jobs.estimate(service, spec)).point):
        return Fitted(k, spec)
    height = float(problem.log_likelihood(np.array(point)))
    run = finish(run_em(problem, problem.start, None, True, 1e-6, 100))
    if not abs(problem.log_likelihood(run.iterates[-1]) - height) < 1e-3:
        spec = _started_at(spec, problem.model.entries(np.array(point)))
    return Fitted(k, spec, point, height, bic(height, len(point), float(problem.data.size)))


def _started_at(spec: ModelSpec, entries: Mapping[str, float]) -> ModelSpec:
    """For a model whose plain start leads to a lower maximum."""
    parameters = []
    for row in spec.parameters:
        own = np.array([v for name, v in entries.items() if name.partition("[")[0] == row.name])
        shape = (row.start.count("]") - 1, -1) if row.start.startswith("[[") else (-1,)
        parameters.append(replace(row, start=_written(own.reshape(shape))))
    return replace(spec, parameters=tuple(parameters))
