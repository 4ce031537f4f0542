"""The form's sections: their columns, their explanations and what a new row starts with."""

from dataclasses import dataclass, replace

from engine.symbolic.spec import ModelError, Section

FORMULAS = "Use the parameters, numbers, + - * / ^ and brackets."
DISTRIBUTIONS = (
    "Bernoulli(probability)",
    "Binomial(trials, probability)",
    "Exponential(rate)",
    "Geometric(probability)",
    "Geometric0(probability)",
    "Normal(mean, sd)",
    "PointMass(value)",
    "Poisson(mean)",
)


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
    choices: tuple[str, ...] = ()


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
        Column("probability", "Probability", 3, FORMULAS, "such as p*(1 - p)"),
    ),
    "probability",
)
OBSERVED = RowSection(
    "observed",
    "Observed counts",
    "category",
    "What you did count. Each category is a sum of cells, and each cell is in exactly one.",
    (
        Column("name", "Name", 1, "The name of this category, and of its count.", fresh="y#"),
        Column("cells", "Sum of cells", 2, "The cells that look alike.", "such as x1 + x2"),
        Column("count", "Count", 1, "How many were seen in this category."),
    ),
    "count",
)
COMPONENTS = RowSection(
    "components",
    "Components",
    "component",
    "Each observation comes from one of these, and which one is hidden. The weights must sum to 1.",
    (
        Column("weight", "Weight", 1, f"The share of observations from it. {FORMULAS}"),
        Column(
            "distribution",
            "Distribution",
            2,
            f"One of {', '.join(DISTRIBUTIONS)}. {FORMULAS}",
            "such as Poisson(mu)",
            choices=DISTRIBUTIONS,
        ),
    ),
    "weight",
)
UNKNOWNS = replace(
    PARAMETERS,
    columns=(
        replace(PARAMETERS.columns[0], share=3),
        Column(
            "start",
            "Start",
            6,
            "A number, a list such as [0.5, 0.5], or a list of lists.",
            fresh="1",
        ),
        Column("min", "Min", 3, BOUND, "auto"),
        Column("max", "Max", 3, BOUND, "auto"),
        Column(
            "prior",
            "Prior",
            5,
            "Such as Beta(2, 2). The estimate is then the posterior mode.",
            "none",
        ),
    ),
)
MORE_DISTRIBUTIONS = (
    "Beta(a, b)",
    "Categorical(probabilities)",
    "Gamma(shape, rate)",
    "LogNormal(mu, sigma)",
    "NegativeBinomial(mean, size)",
    "StudentT(df, location, scale)",
    "Uniform(low, high)",
    "VonMises(mean, concentration)",
    "Weibull(shape, scale)",
)
STATEMENTS = RowSection(
    "model",
    "Statements",
    "statement",
    "Each variable's distribution, which may use the lines above it. One with no column is hidden.",
    (
        Column("name", "Variable", 1, "A column of the data, or a hidden variable.", fresh="v#"),
        Column(
            "distribution",
            "Distribution",
            3,
            "Use parameters, columns, earlier variables, indices such as m[z], and exp, log, sqrt "
            "and logistic. After it may come “per batch”, “truncated [1, inf]” or, for a Markov "
            "chain, “first PointMass(1)”. Write “Poisson(m); PointMass(0) by z” for a "
            "distribution for each value of z.",
            "such as Normal(m[z], s)",
            choices=tuple(sorted(DISTRIBUTIONS + MORE_DISTRIBUTIONS)),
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
