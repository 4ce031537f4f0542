"""The form's sections: their columns, their explanations and what a new row starts with."""

from dataclasses import dataclass, replace

from engine.symbolic.spec import ModelError, Section
from gui.derivation.form.language import Syntax
from gui.jobs import describe

FORMULAS = "Use the parameters, numbers, + - * / ^ and brackets."


@dataclass(frozen=True)
class Column:
    """`field` is the spec's attribute and `share` its part of the width.

    A new row starts with `fresh`, in which # stands for the first number not yet in use.
    """

    field: str
    title: str
    share: int
    tip: str
    hint: str = ""
    fresh: str = ""
    syntax: Syntax = ""


@dataclass(frozen=True)
class RowSection:
    """A fault in the section as a whole is marked in the column `total`."""

    name: Section
    title: str
    row: str
    tip: str
    columns: tuple[Column, ...]
    total: str = ""


BOUND = "Leave it empty, and the range follows from the probabilities."
PARAMETERS = RowSection(
    "parameters",
    "Parameters",
    "parameter",
    "The unknown numbers that EM estimates.",
    (
        Column("name", "Name", 1, "Letters, digits and _. Greek names are typeset.", fresh="p#"),
        Column("start", "Start", 1, "The first guess, such as 0.3 or 1/3.", fresh="1/2"),
        Column("min", "Minimum", 1, BOUND, "auto"),
        Column("max", "Maximum", 1, BOUND, "auto"),
    ),
)
CELLS = RowSection(
    "cells",
    "Hidden cells",
    "cell",
    "The classes that you would count if you could tell them all apart. "
    "Their probabilities must sum to 1.",
    (
        Column("name", "Name", 1, "The name of this class, and of its count.", fresh="x#"),
        Column("probability", "Probability", 3, FORMULAS, "such as p*(1 - p)", syntax="formula"),
    ),
    "probability",
)
OBSERVED = RowSection(
    "observed",
    "Observed counts",
    "category",
    "What you did count. Each category is a sum of cells, and each cell is in exactly one.",
    (
        Column("name", "Name", 4, "The name of this category, and of its count.", fresh="y#"),
        Column(
            "cells",
            "Sum of cells",
            7,
            "The cells that look alike.",
            "such as x1 + x2",
            syntax="cells",
        ),
        Column(
            "count",
            "Count",
            5,
            "How many were seen here, or “unknown” if they could never be seen.",
            syntax="count",
        ),
        Column(
            "sample",
            "Sample",
            4,
            "With several independent samples, this one's name. The cells of each sample sum to 1.",
            "one",
        ),
    ),
    "count",
)
COMPONENTS = RowSection(
    "components",
    "Components",
    "component",
    "Each observation comes from one of these, and which one is hidden. The weights must sum to 1.",
    (
        Column(
            "weight",
            "Weight",
            1,
            f"The share of observations from it. {FORMULAS}",
            syntax="formula",
        ),
        Column(
            "distribution",
            "Distribution",
            2,
            f"The arrow lists the distributions. {FORMULAS}",
            "such as Poisson(mu)",
            syntax="component",
        ),
    ),
    "weight",
)
UNKNOWNS = replace(
    PARAMETERS,
    columns=(
        replace(PARAMETERS.columns[0], share=5),
        Column(
            "start",
            "Start",
            7,
            "A number, a list such as [0.5, 0.5], or a list of lists.",
            fresh="1",
        ),
        Column("min", "Min", 3, BOUND, "auto"),
        Column("max", "Max", 3, BOUND, "auto"),
        Column(
            "prior",
            "Prior",
            4,
            "Such as Beta(2, 2). The estimate is then the posterior mode.",
            "none",
            syntax="prior",
        ),
    ),
)
STATEMENTS = RowSection(
    "model",
    "Statements",
    "statement",
    "Each variable's distribution, which may use the lines above it. One with no column is hidden.",
    (
        Column(
            "name",
            "Variable",
            1,
            "A column of the data, or a hidden variable.",
            fresh="v#",
            syntax="variable",
        ),
        Column(
            "distribution",
            "Distribution",
            3,
            "Use parameters, columns, earlier variables, indices such as m[z], and exp, log, sqrt "
            "and logistic. After it may come “per batch”, “truncated [1, inf]” or, for a Markov "
            "chain, “first PointMass(1)”. Write “Poisson(m); PointMass(0) by z” for a "
            "distribution for each value of z.",
            "such as Normal(m[z], s)",
            syntax="statement",
        ),
    ),
    "distribution",
)
# By the part of the draft that each edits.
ROW_SECTIONS = {
    "parameters": PARAMETERS,
    "cells": CELLS,
    "observed": OBSERVED,
    "components": COMPONENTS,
    "unknowns": UNKNOWNS,
    "statements": STATEMENTS,
}
TITLES = {section.name: section.title for section in ROW_SECTIONS.values()} | {"data": "Data"}
LIST = "Separate the numbers by commas, spaces or line breaks, or paste a spreadsheet's column."
DATA = (
    Column("values", "Values", 3, f"What was observed. {LIST}", "such as 0, 1, 2.5"),
    Column("counts", "Counts", 2, f"How often each value was seen. {LIST}", "once each"),
    Column(
        "right_censored",
        "Censored at",
        2,
        f"Observations known only to lie above these values. {LIST}",
        "none",
    ),
    Column(
        "right_censored_counts",
        "Their counts",
        1,
        f"How many observations were censored at each of those values. {LIST}",
        "once each",
    ),
)
TABLE = (
    Column(
        "table",
        "Table",
        7,
        "Column names, then rows; or paste from a spreadsheet. A cell may be empty, <c, >c "
        "or a to b.",
    ),
    Column(
        "weights", "Weights", 1, "The column that says how often each row was seen.", "once each"
    ),
)
DESCRIPTION = (
    Column("background", "Background", 3, "A line on the data, shown under the title.", "optional"),
    Column("citation", "Citation", 3, "Where the model or the data come from.", "optional"),
)


def is_in_form(error: Exception) -> bool:
    """Whether the form has a place at which to mark it."""
    return isinstance(error, ModelError) and error.place.section in TITLES


def at_its_place(error: Exception) -> str:
    """The message for a fault that is pointed at. Only one in the data must still say where."""
    if not isinstance(error, ModelError):
        return describe(error)
    place, parts = error.place, []
    if place.section == "data" and place.field in (each.field for each in DATA):
        parts = [f"entry {place.row + 1:,}"] if place.row is not None else []
    elif place.section == "data":
        parts = [f"row {place.row + 1:,}"] if place.row is not None else []
        parts += [f"column {place.field}"] * (place.field not in ("", "weights"))
    text = ": ".join(filter(None, [", ".join(parts), error.cause]))
    return text[:1].upper() + text[1:]
