"""How a statement model's hidden numbers are integrated out, and in which order."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations_with_replacement

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.numeric.conditional import RULES
from engine.symbolic.numeric.intervals import FEW_NODES
from engine.symbolic.spec import ModelError, Place
from engine.symbolic.statements.collecting import collect
from engine.symbolic.statements.laws import Call
from engine.symbolic.statements.model import StatementModel

MOST_NUMERICAL = 2
# The rows, times all the values that the E-step gives to what is hidden in each.
MOST_COMPLETED = 50_000_000
MOST_NODES = 100_000
# The conjugate family of each distribution that has one.
FAMILIES = {"Normal": "Normal", "Gamma": "Gamma", "Exponential": "Gamma", "Beta": "Beta"}


@dataclass(frozen=True)
class Integral:
    """How some hidden numbers are integrated out together.

    The `method` is a conjugate family, "quadrature" or "sum". For a conjugate family, `naturals`
    has each piece's coefficients of the `statistics`, which may hold earlier integrals' numbers.
    """

    lines: tuple[int, ...]
    method: str
    statistics: tuple[sp.Expr, ...] = ()
    naturals: Mapping[int, tuple[sp.Expr, ...]] = field(default_factory=dict)

    @property
    def nodes(self) -> int:
        return 2 * len(self.lines) if self.statistics else RULES[0][0]


def integrals(model: StatementModel) -> tuple[Integral, ...]:
    """Outermost first: the coarsest groups' numbers, and at each level the numerical ones."""
    levels = sorted({line.level for line in model.numbers})
    found = tuple(integral for level in levels for integral in _at_level(model, level))
    numerical = [model.lines[each.lines[0]] for each in found if not each.statistics]
    if numerical[MOST_NUMERICAL:]:
        names = " and ".join(f"'{line.name}'" for line in numerical[:MOST_NUMERICAL])
        numerical[MOST_NUMERICAL].refuse(
            f"it has no closed form given the data, and nor have {names}; the E-step can integrate "
            f"over at most {MOST_NUMERICAL} such numbers."
        )
    nodes = math.prod(each.nodes for each in found)
    if nodes > MOST_NODES:
        model.numbers[-1].refuse("too many separate numbers are hidden in one row.")
    nodes *= len(model.configurations) * max(_interval_nodes(model), default=1)
    if nodes * len(model.sheet.weights) > MOST_COMPLETED:
        cause = (
            f"each row takes {nodes:,} values for what is hidden in it, so the limit for this "
            f"model is {MOST_COMPLETED // nodes:,} rows."
        )
        raise ModelError(cause, Place("data"))
    return found


def _interval_nodes(model: StatementModel) -> Iterator[int]:
    for index, line in enumerate(model.lines):
        if line.role == "leaf" and model.is_vague(line):
            yield 1 if {call.name for call in _calls(model, index)} <= FEW_NODES else RULES[0][0]


def _calls(model: StatementModel, index: int) -> list[Call]:
    return [piece.call for piece in model.pieces if piece.line == index and piece.call]


def _at_level(model: StatementModel, level: int) -> list[Integral]:
    """As many numbers as can be are jointly normal; others may be conjugate by themselves."""
    here = [model.lines.index(line) for line in model.numbers if line.level == level]
    # Within a group, a row's own hidden class would make the likelihood a sum.
    summed = any(
        line.level > level
        and line.role == "finite"
        and (model.is_unseen(line) or line is model.chain)
        for line in model.lines
    )
    families = {} if summed else {index: _family(model, index) for index in reversed(here)}
    normal: Integral | None = None
    for index in (index for index, family in families.items() if family == "Normal"):
        normal = _conjugate(model, (index, *(normal.lines if normal else ())), "Normal") or normal
    closed = [normal] if normal else []
    for index, family in families.items():
        own = _conjugate(model, (index,), family) if family in ("Gamma", "Beta") else None
        if own and not any(own.naturals.keys() & other.naturals.keys() for other in closed):
            closed.insert(0, own)
    rest = [index for index in here if not any(index in each.lines for each in closed)]
    return [*(Integral((index,), _numerical(model, index)) for index in rest), *closed]


def _family(model: StatementModel, index: int) -> str:
    calls = [call for call in _calls(model, index) if call.name != "PointMass"]
    names = {
        "Beta" if call == Call("Uniform", (sp.S.Zero, sp.S.One)) else FAMILIES.get(call.name, "")
        for call in calls
    }
    return names.pop() if len(names) == 1 and not model.is_vague(model.lines[index]) else ""


def _numerical(model: StatementModel, index: int) -> str:
    line, calls = model.lines[index], _calls(model, index)
    if any(call.name == "VonMises" for call in calls):
        line.refuse("an angle that another line uses must be seen in every row.")
    whole = {call.law.whole for call in calls if call.name != "PointMass"}
    if len(whole) > 1:
        line.refuse("an unseen variable that another line uses cannot mix counts and measurements.")
    return "sum" if True in whole else "quadrature"


def _conjugate(model: StatementModel, lines: Sequence[int], family: str) -> Integral | None:
    """If every term that holds these numbers is linear in the family's statistics."""
    u = [model.lines[index].symbol for index in lines]
    statistics = {
        "Normal": (*u, *(a * b for a, b in combinations_with_replacement(u, 2))),
        "Gamma": (sp.log(u[0]), u[0]),
        "Beta": (sp.log(u[0]), sp.log(1 - u[0])),
    }[family]
    finer = [line.symbol for line in model.numbers if line.level > model.lines[lines[0]].level]
    naturals = {}
    for piece, number in model.pieces.items():
        if piece.density.has(*u) or piece.line in lines:
            parts = None if piece.density.has(X, *finer) else collect(piece.density, u)
            if parts is None or not parts.keys() <= {sp.S.One, *statistics}:
                return None
            naturals[number] = tuple(parts.get(statistic, sp.S.Zero) for statistic in statistics)
    return Integral(tuple(lines), family, statistics, naturals)
