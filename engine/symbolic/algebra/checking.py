"""What both kinds of model must satisfy: sound names, parameters, counts and a valid start."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import sympy as sp

from engine.numerals import shortened
from engine.symbolic.algebra.factors import factorise, lowest_terms, product
from engine.symbolic.algebra.families import Kind
from engine.symbolic.algebra.parser import parse_number
from engine.symbolic.algebra.region import Interval, Region, Requirement, find_region
from engine.symbolic.algebra.source import symbols
from engine.symbolic.algebra.text import text
from engine.symbolic.model_file import require_distinct
from engine.symbolic.spec import MOST_ROWS, ModelError, ModelSpec, ParameterSpec, Place, Section

# Cells and components are analysed over their whole range, which statements are not.
MOST_EXACT_PARAMETERS = 20
MOST_TRIALS = 10**9
LONGEST_NAME = 60
LARGEST_COUNT = 10**15
LARGEST_NUMBER = 10**100


def check_rows(section: Section, count: int) -> None:
    if not count:
        raise ModelError("the model needs at least one entry here.", Place(section))
    if count > MOST_ROWS[section]:
        raise ModelError(f"the limit is {MOST_ROWS[section]} entries.", Place(section))


def check_names(section: Section, names: Sequence[str]) -> None:
    check_rows(section, len(names))
    for row, name in enumerate(names):
        place = Place(section, row, "name", name)
        if not name.strip():
            raise ModelError("this is missing.", place)
        if len(name) > LONGEST_NAME:
            raise ModelError(f"this is longer than the limit of {LONGEST_NAME} characters.", place)
        if section == "parameters" and not is_name(name):
            raise ModelError("a name is letters, digits and _, and starts with no digit.", place)
    require_distinct(section, names)


def is_name(name: str) -> bool:
    """Whether a formula can refer to it."""
    return name.isidentifier() and re.fullmatch(r"\w+", name) is not None


def parse_count(typed: str, place: Place) -> int:
    count = int(typed) if re.fullmatch("[0-9]{1,20}", typed) else parse_number(typed, place)
    if count < 0:
        raise ModelError(f"a count cannot be negative ({shortened(typed)}).", place)
    if count % 1:
        raise ModelError(f"a count must be a whole number, not {shortened(typed)}.", place)
    if count > LARGEST_COUNT:
        raise ModelError("a count can be at most 10^15.", place)
    return int(count)


def check_size(value: sp.Expr, place: Place) -> sp.Expr:
    if any(
        n and not 1 <= abs(n) * LARGEST_NUMBER <= LARGEST_NUMBER**2
        for n in value.atoms(sp.Rational)
    ):
        raise ModelError("a number must be 0, or between 1e-100 and 1e100 in size.", place)
    return value


def check_argument(value: sp.Expr, kind: Kind, what: str, place: Place) -> None:
    fixed = value.is_Rational
    holds, wanted = {
        "trials": (value.is_Integer and 1 <= value <= MOST_TRIALS, "a whole number from 1 to 10^9"),
        "fixed": (fixed, "a number, not a parameter"),
        "probability": (not fixed or 0 <= value <= 1, "from 0 to 1"),
        "chance": (not fixed or 0 < value <= 1, "above 0 and at most 1"),
        "rate": (not fixed or value >= 0, "0 or more"),
        "positive": (not fixed or value > 0, "above 0"),
        "real": (True, ""),
    }[kind]
    if not holds:
        raise ModelError(f"{what} must be {wanted}.", place)


@dataclass(frozen=True)
class Parameters:
    by_name: Mapping[str, sp.Symbol]
    start: Mapping[sp.Symbol, sp.Rational]
    limits: Mapping[sp.Symbol, Interval]

    @classmethod
    def read(cls, spec: ModelSpec) -> "Parameters":
        check_names("parameters", [row.name for row in spec.parameters])
        if len(spec.parameters) > MOST_EXACT_PARAMETERS:
            raise ModelError(f"the limit is {MOST_EXACT_PARAMETERS} entries.", Place("parameters"))
        by_name, start, limits = {}, {}, {}
        for row, symbol in enumerate(symbols("t", len(spec.parameters))):
            by_name[spec.parameters[row].name] = symbol
            start[symbol], limits[symbol] = read_parameter(spec.parameters[row], row)
        return cls(by_name, start, limits)

    @property
    def names(self) -> dict[sp.Symbol, str]:
        return {symbol: name for name, symbol in self.by_name.items()}

    def place(self, symbol: sp.Symbol, field: str) -> Place:
        return Place("parameters", list(self.start).index(symbol), field, self.names[symbol])

    def require_sum_of_one(self, parts: Sequence[sp.Expr], what: str, place: Place) -> None:
        remainder = lowest_terms(1 - sp.Add(*parts))
        if remainder != 0:
            total, left = (
                shortened(text(v, self.names), 150)
                for v in (lowest_terms(1 - remainder), remainder)
            )
            raise ModelError(f"the {what} sum to {total}, not 1; the remainder is {left}.", place)

    def region(self, requirements: Sequence[Requirement], formulas: Sequence[sp.Expr]) -> Region:
        """Refuses a parameter that nothing depends on, and a start outside the valid range."""
        values = [product(*factorise(v)) for v in (*(r.value for r in requirements), *formulas)]
        for symbol in self.start:
            if not any(value.has(symbol) for value in values):
                raise ModelError(
                    "no formula depends on this parameter.", self.place(symbol, "name")
                )
        for index, value in enumerate(values):
            powers = factorise(value)[1]
            if any(power < 0 and f.xreplace(self.start) == 0 for f, power in powers.items()):
                self._refuse_start(value, f"{shortened(text(value, self.names))} divides by zero")
            if index < len(requirements) and value.xreplace(self.start) < 0:
                self._refuse_start(value, requirements[index].fault)
        return find_region(self.start, self.limits, requirements, formulas)

    def _refuse_start(self, value: sp.Expr, fault: str) -> None:
        involved = [symbol for symbol in self.start if value.has(symbol)]
        start = ", ".join(f"{self.names[symbol]} = {self.start[symbol]}" for symbol in involved)
        raise ModelError(
            f"the start {shortened(start, 150)} is outside the valid range: there {fault}.",
            self.place(involved[0], "start"),
        )


def read_parameter(typed: ParameterSpec, row: int) -> tuple[sp.Rational, Interval]:
    def place(field: str) -> Place:
        return Place("parameters", row, field, typed.name)

    def number(field: str, *unbounded: str) -> sp.Expr:
        entry = getattr(typed, field).strip()
        if entry in unbounded:
            return -sp.oo if field == "min" else sp.oo
        return check_size(parse_number(entry, place(field)), place(field))

    if typed.prior:
        raise ModelError("only a model written as statements can have a prior.", place("prior"))
    start, low, high = number("start"), number("min", "", "-inf"), number("max", "", "inf", "+inf")
    if low >= high:
        raise ModelError("max must be above min.", place("max"))
    if not low <= start <= high:
        side = f"below min = {typed.min}" if start < low else f"above max = {typed.max}"
        cause = f"the start {shortened(typed.start)} is outside the range: it is {shortened(side)}."
        raise ModelError(cause, place("start"))
    return start, (low, high)
