"""What a typed model asks of each of its parts. Given the parameters, the parts are independent.

A block brings its terms of Q, and compiles to its expectations, log-likelihood and sampler.
`steps` explains it. All else in `symbolic` sees only the `Model` that adds the blocks up.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import sympy as sp

from engine.em.problem import Numbers
from engine.symbolic.algebra.region import Region
from engine.symbolic.numeric.block import CompiledBlock
from engine.symbolic.numeric.program import Data
from engine.symbolic.script.code import Code
from engine.symbolic.spec import CheckKind

Formulas = Mapping[sp.Symbol, sp.Expr]
# Σ weight·log(base).
Logs = Sequence[tuple[sp.Expr, sp.Expr]]


@dataclass(frozen=True)
class Script:
    """The `parts` define e_step, m_step and log_likelihood. A step takes `work` microseconds.

    `reported` is an expression in the point `best`, and `prior` its log prior if it has one.
    """

    constants: Sequence[str]
    parts: Sequence[str]
    work: float
    imports: Sequence[str] = ()
    reported: str = "best"
    prior: str = ""


@dataclass(frozen=True)
class Case:
    """An expectation's formula for one kind of value x, with examples of such values.

    `values` are all of them, if they are few. Otherwise it may be known that all are `positive`.
    """

    formula: sp.Expr
    examples: Sequence[float]
    values: Sequence[float] | None
    positive: bool


@dataclass(frozen=True)
class Density:
    """A continuous distribution. If it is `movable`, its mean can be put on any one value."""

    mean: sp.Expr
    deviation: sp.Expr
    movable: bool


@dataclass(frozen=True)
class ScriptPart:
    """Lines of plain Python: `e_step` sets the statistics, and `log_likelihood` is an expression.

    Both come after the `opening` lines.
    """

    constants: Sequence[str]
    e_step: Sequence[str]
    log_likelihood: str
    opening: Sequence[str] = ()
    functions: Sequence[str] = ()


class LatentBlock(ABC):
    """Some data, and what would complete them. `name` tells it from others in its model."""

    name = ""

    @property
    @abstractmethod
    def statistics(self) -> tuple[sp.Symbol, ...]:
        """The counts or sums whose expected values the E-step finds."""

    def named(self, kind: CheckKind) -> Iterator[tuple[str, sp.Expr]]:
        """What a formula for that step may use, besides the parameters or the statistics."""
        yield from ()

    @property
    @abstractmethod
    def targets(self) -> Mapping[str, sp.Expr | None]:
        """What a user can check of the E-step, by name, with its formula if it has one."""

    def cases(self, target: str, own_data: bool) -> list[Case]:
        """If that target is a formula in one value x: its cases in these data, or in any."""
        return []

    def rows(self, target: str, problem: Any, point: Numbers) -> list[tuple[Formulas, float]]:
        """If that target is about one row: some rows' cells, and its value in each."""
        return []

    @property
    def can_collapse(self) -> bool:
        """Whether its form alone shows that a density can shrink onto one value."""
        return False

    @property
    def own_m_steps(self) -> Mapping[sp.Symbol, Sequence[sp.Symbol]]:
        """The parameters that it maximises by itself from statistics, and those statistics."""
        return {}

    def solution(self, parameter: sp.Symbol) -> sp.Expr | None:
        """One of its `own_m_steps` as a formula, if it has a short one."""
        return None

    def own_script(self) -> Script | None:
        """The whole algorithm, if it takes its own M-steps."""
        return None

    def expectations(self, problem: Any, point: Numbers) -> Sequence[Any]:
        """The value of each of the model's statistics, as this block's problem finds them."""
        return list(problem.e_step(point))


@dataclass(frozen=True, eq=False)
class ExactBlock(LatentBlock):
    """Its share of Q is one formula in its statistics, which allows proofs and exact arithmetic.

    Where a block has nothing to give, the answer is empty.
    """

    parameters: tuple[sp.Symbol, ...]
    region: Region
    data: Data

    def on(self, data: Data) -> Self:
        return replace(self, data=data)

    @property
    def size(self) -> sp.Integer:
        """The number of observations."""
        return sp.Integer(int(self.data.size))

    @property
    @abstractmethod
    def q(self) -> tuple[Logs, sp.Expr]:
        """Its logarithms, with weights linear in the statistics, and its other terms."""

    @property
    @abstractmethod
    def likelihood(self) -> tuple[Logs, sp.Expr] | None:
        """The log-likelihood in the same form, with the data put in; None if that is too long."""

    @property
    @abstractmethod
    def expected_with_data(self) -> Formulas:
        """The E-step with the data put in, unless that is too long to write."""

    @property
    @abstractmethod
    def divisors(self) -> list[sp.Expr]:
        """What must not be 0 for the block as typed to have a meaning."""

    @property
    @abstractmethod
    def totals(self) -> list[sp.Expr]:
        """Sums that equal its size: of statistics first, then of any counts."""

    @property
    @abstractmethod
    def splits(self) -> dict[sp.Expr, list[sp.Symbol]]:
        """Each count that is known, given the parameters, and the statistics that add up to it."""

    @abstractmethod
    def compiled(self) -> CompiledBlock: ...

    @abstractmethod
    def script(self, code: Code) -> ScriptPart: ...

    @property
    def is_rational(self) -> bool:
        """Whether the E-step takes fractions to fractions."""
        return True

    @property
    def counts(self) -> dict[sp.Symbol, sp.Integer]:
        """The data that formulas can hold as symbols."""
        return {}

    @property
    def probabilities(self) -> dict[sp.Symbol, sp.Expr]:
        """The chance that an observation adds to each of the `counts`."""
        return {}

    @property
    def expected(self) -> dict[sp.Symbol, sp.Expr]:
        """The E-step, in the `counts`."""
        return {}

    @property
    def seen_counts(self) -> dict[sp.Symbol, sp.Integer]:
        """The statistics that are not hidden."""
        return {}

    @property
    def ties(self) -> Formulas:
        """Statistics that follow from the others, whatever the data."""
        return {}

    @property
    def ties_with_data(self) -> Formulas:
        """Statistics that follow from the others and from totals of these data."""
        return {}

    @property
    def densities(self) -> list[Density]:
        return []

    @property
    def locations(self) -> list[sp.Symbol]:
        """The parameters that move with the data's offset."""
        return []


def denominators(values: Iterable[sp.Expr]) -> list[sp.Expr]:
    return sorted({p.base for value in values for p in value.atoms(sp.Pow) if p.exp < 0}, key=str)
