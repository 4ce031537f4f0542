"""What the form can offer while a formula is typed: names, and each distribution's arguments."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from engine.symbolic.spec import in_formulas
from gui.derivation.form.draft import Draft

# What a field holds. A "variable" is the name of a statement, and "cells" a sum of cells.
Syntax = Literal["", "formula", "component", "statement", "prior", "variable", "cells", "count"]


@dataclass(frozen=True)
class Distribution:
    """`arguments` go from name to meaning. Only those `in_mixtures` can be a component's."""

    about: str
    arguments: dict[str, str]
    in_mixtures: bool = False
    continuous: bool = False


CHANCE = "the chance of a success in each trial, from 0 to 1"
DISTRIBUTIONS = {
    "Bernoulli": Distribution("0 or 1.", {"probability": "the chance of a 1"}, True),
    "Beta": Distribution(
        "A number between 0 and 1, with the mean a / (a + b).",
        {"a": "above 0; it pulls towards 1", "b": "above 0; it pulls towards 0"},
        continuous=True,
    ),
    "Binomial": Distribution(
        "The number of successes in a known number of trials.",
        {"trials": "a whole number or, in a statement, a column", "probability": CHANCE},
        True,
    ),
    "Categorical": Distribution(
        "One of the classes 1, 2, 3, …",
        {"probabilities": "a vector, a matrix's row or a list such as [p, 1 - p], summing to 1"},
    ),
    "Exponential": Distribution(
        "A waiting time, whose chance of ending never changes.",
        {"rate": "1 over the mean, so write 1/mu for a mean mu"},
        True,
        True,
    ),
    "Gamma": Distribution(
        "A positive number, with the mean shape / rate.",
        {"shape": "above 0; the larger, the less skewed", "rate": "above 0; 1 over the scale"},
        continuous=True,
    ),
    "Geometric": Distribution(
        "The trials up to the first success: 1, 2, 3, …", {"probability": CHANCE}, True
    ),
    "Geometric0": Distribution(
        "The failures before the first success: 0, 1, 2, …", {"probability": CHANCE}, True
    ),
    "LogNormal": Distribution(
        "A positive number whose natural logarithm is normal.",
        {"mu": "the logarithm's mean", "sigma": "the logarithm's standard deviation"},
        continuous=True,
    ),
    "NegativeBinomial": Distribution(
        "A count that varies more than a Poisson one.",
        {"mean": "the expected count", "size": "above 0; the variance is mean + mean² / size"},
    ),
    "Normal": Distribution(
        "Any number, on a bell curve.",
        {"mean": "the centre", "sd": "the standard deviation, not the variance"},
        True,
        True,
    ),
    "PointMass": Distribution("Always the same value.", {"value": "a fixed number"}, True),
    "Poisson": Distribution(
        "A count of independent events: 0, 1, 2, …",
        {"mean": "the expected count, which is also the variance"},
        True,
    ),
    "StudentT": Distribution(
        "Any number, on a bell curve with heavy tails.",
        {
            "df": "the degrees of freedom; the fewer, the heavier the tails",
            "location": "the centre",
            "scale": "the width; with many degrees of freedom, the standard deviation",
        },
        continuous=True,
    ),
    "Uniform": Distribution(
        "Any number between two ends, all equally likely.",
        {"low": "the lower end, with no parameter", "high": "the upper end, with no parameter"},
        continuous=True,
    ),
    "VonMises": Distribution(
        "An angle in radians.",
        {"mean": "the mean direction", "concentration": "0 for any direction; more is narrower"},
        continuous=True,
    ),
    "Weibull": Distribution(
        "A lifetime, whose chance of ending rises or falls with age.",
        {
            "shape": "above 1 if the risk rises with age, below 1 if it falls",
            "scale": "the time by which 63% have ended",
        },
        continuous=True,
    ),
}
FUNCTIONS = {
    "exp": "function",
    "log": "natural logarithm",
    "logistic": "1 / (1 + exp(−x))",
    "sqrt": "square root",
}
OPTIONS = {
    "by": "a distribution for each value of a variable",
    "first": "a chain's distribution in its first row",
    "per": "one draw for each value of a column",
    "truncated": "rows outside [low, high] were never seen",
}
WORD = re.compile(r"(?<![\w.])[^\W\d]\w*$")


@dataclass(frozen=True)
class Completion:
    """`ending` follows the name into the field; the cursor goes after its first character."""

    name: str
    about: str
    ending: str = ""


def distributions(syntax: Syntax) -> list[str]:
    return [
        name
        for name, own in DISTRIBUTIONS.items()
        if {"statement": True, "component": own.in_mixtures, "prior": own.continuous}.get(syntax)
    ]


def signature(name: str) -> str:
    return f"{name}({', '.join(DISTRIBUTIONS[name].arguments)})"


def completions(
    draft: Draft, syntax: Syntax, row: int, before: str
) -> tuple[str, list[Completion]]:
    """The word that ends the text `before` the cursor, and the names that begin with it."""
    word = found[0] if (found := WORD.search(before)) else ""
    known = {each.name: each for each in _names(draft, syntax, row, before.removesuffix(word))}
    return word, [
        each for name, each in known.items() if name and name.lower().startswith(word.lower())
    ]


def _names(draft: Draft, syntax: Syntax, row: int, before: str) -> Iterator[Completion]:
    outside, last = before.count("(") <= before.count(")"), before.rstrip()[-1:]
    columns = _columns(draft) if draft.kind == "statements" else []
    option = re.search(rf"[\w)\]]\s+({'|'.join(OPTIONS)})\s+$", before)
    variables = [Completion(name.strip(), "variable") for name, _ in draft.statements[:row]]
    if syntax == "cells":
        yield from (Completion(name.strip(), chance) for name, chance in draft.cells)
    elif syntax == "count":
        yield Completion("unknown", "this category could never be seen")
    elif syntax == "variable":
        yield from columns
    elif outside and syntax == "statement" and option and option[1] != "first":
        yield from {"by": columns + variables, "per": columns}.get(option[1], [])
    elif outside and syntax == "statement" and last not in ("", ";") and not option:
        yield from (Completion(name, about, " ") for name, about in OPTIONS.items())
    elif outside and syntax != "formula":
        for name in distributions(syntax):
            yield Completion(name, ", ".join(DISTRIBUTIONS[name].arguments), "()")
    elif syntax != "prior":
        parameters = (*draft.parameters, *draft.unknowns)
        yield from (Completion(name.strip(), "parameter") for name, *_ in parameters)
        if syntax == "statement":
            yield from columns + variables
            yield from (Completion(name, about, "()") for name, about in FUNCTIONS.items())
            yield Completion("previous", "a chain's state in the row before")


def _columns(draft: Draft) -> list[Completion]:
    header = draft.table[0][:20_000].lstrip().partition("\n")[0].replace("\r", "")
    names = next(
        csv.reader([header], delimiter="\t" if "\t" in header else max(",;", key=header.count))
    )
    return [Completion(in_formulas(name), "column") for name in names]


def argument_at(before: str) -> tuple[str, int] | None:
    """The distribution whose brackets the cursor is in, and which argument it is at."""
    opened: list[tuple[str, int]] = []
    for word, sign in re.findall(r"(\w*)\s*([][(),])", before):
        if sign in "([":
            opened.append((word.lower() * (sign == "("), 0))
        elif opened:
            name, commas = opened.pop()
            opened += [(name, commas + 1)] * (sign == ",")
    names = {name.lower(): name for name in DISTRIBUTIONS}
    return next(((names[name], place) for name, place in opened if name in names), None)
