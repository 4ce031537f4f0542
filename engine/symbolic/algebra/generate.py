"""Python source for the numerical model. It holds our own symbols and numbers, nothing else."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import sympy as sp

from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.functions import share_of_power, slope, xlogy
from engine.symbolic.algebra.model import CellModel, MixtureModel, Model, symbols
from engine.symbolic.algebra.mstep import Maximisation

Symbols = Sequence[sp.Symbol]


class Source:
    """Functions of sequences of numbers or arrays, computing with the Arithmetic named A."""

    def __init__(self) -> None:
        self.constants: dict[sp.Rational, str] = {}
        self.lines: list[str] = []
        self._expression = cache(self._expression)  # type: ignore[method-assign]

    def define(self, name: str, arguments: Sequence[Symbols], result: Any, extra: str = "") -> None:
        listed = [f"a{index}" for index in range(len(arguments))]
        self.lines.append(f"def {name}({', '.join(listed)}{extra}):")
        for argument, group in zip(listed, arguments, strict=True):
            self.lines.append(f"    [{', '.join(symbol.name for symbol in group)}] = {argument}")
        self.lines.append(f"    return {self.code(result)}")

    def text(self) -> str:
        numbers = [f"{name} = A.ratio({n.p}, {n.q})" for n, name in self.constants.items()]
        return "\n".join([*numbers, *self.lines, ""])

    def code(self, value: Any) -> str:
        if isinstance(value, list | tuple):
            return f"[{', '.join(map(self.code, value))}]"
        return str(value) if isinstance(value, int | str) else self._expression(value)

    def _expression(self, value: sp.Expr) -> str:
        if value.is_Symbol:
            return str(value.name)
        if value.is_Integer and abs(value) < 2**20:
            return f"({value})"
        if value.is_Rational:
            return self.constants.setdefault(value, f"c{len(self.constants)}")
        if value is sp.pi:
            return "A.pi"
        if value.is_Add:
            return f"({' + '.join(map(self.code, value.args))})"
        if value.is_Mul or value.is_Pow:
            return self._product(sp.Mul.make_args(value))
        if isinstance(value, share_of_power):
            weight, base, power = value.args
            return f"A.share({self.code(weight)}, {self._power(base, power)})"
        return f"A.{value.func.__name__}({', '.join(map(self.code, value.args))})"

    def _product(self, factors: Sequence[sp.Expr]) -> str:
        above, below = [], []
        for factor in factors:
            base, exponent = factor.args if factor.is_Pow else (factor, sp.S.One)
            if exponent.is_Rational and exponent < 0:
                below.append(self._power(base, -exponent))
            else:
                above.append(self._power(base, exponent))
        top = " * ".join(above) or "1"
        return f"A.divide({top}, {' * '.join(below)})" if below else f"({top})"

    def _power(self, base: sp.Expr, exponent: sp.Expr) -> str:
        code = self.code(base)
        if not exponent.is_Rational:
            return f"A.power({code}, {self.code(exponent)})"
        if exponent.is_Rational and exponent.q == 2:
            code, exponent = f"A.sqrt({code})", 2 * exponent
        return code if exponent == 1 else f"{code} ** {self.code(exponent)}"


def derivatives(value: sp.Expr, parameters: Symbols) -> tuple[list[sp.Expr], list[sp.Expr]]:
    """The gradient, and the Hessian row after row."""
    gradient = [slope(value, symbol) for symbol in parameters]
    order = range(len(parameters))
    upper = {(i, j): slope(gradient[i], parameters[j]) for i in order for j in order[i:]}
    return gradient, [upper[min(i, j), max(i, j)] for i in order for j in order]


def generate(model: Model, blocks: Sequence[Maximisation]) -> str:
    source, t, s = Source(), model.parameters, model.statistics
    constants = [
        xlogy(w, c)
        for w, base in model.logs
        if (c := model.region.factorise(base)[0]) not in (0, 1)
    ]
    q = sp.Add(*model.q_terms)
    gradient, hessian = derivatives(q, t)
    source.define("constraints", [t], model.region.constraints(t))
    source.define("divisors", [t], model.divisors)
    source.define("joint", [t], [(room, *derivatives(room, t)) for room in model.region.joint])
    source.define("q", [t, s], q + sp.Add(*constants))
    source.define("q_gradient", [t, s], gradient)
    source.define("q_hessian", [t, s], hessian)
    source.lines.append("blocks = []")
    for block in blocks:
        formulas = block_formulas(model, block)
        for name, (arguments, result) in formulas.items():
            source.define(f"block_{name}", arguments, result)
        entries = ", ".join(f"'{name}': block_{name}" for name in formulas)
        source.lines.append(f"blocks.append({{{entries}}})")
    if isinstance(model, CellModel):
        _define_cells(source, model)
    elif isinstance(model, MixtureModel):
        _define_mixture(source, model)
    return source.text()


def block_formulas(model: Model, block: Maximisation) -> dict[str, tuple[list[Symbols], Any]]:
    """What its M-step needs, for the engine and for a script: by name, arguments and result."""
    t, s = block.parameters, model.statistics
    formulas: dict[str, tuple[list[Symbols], Any]] = {}
    if block.solution:
        formulas["solve"] = [s], block.solution
    if block.method == "roots":
        formulas["score"] = [s], block.polynomial
    if block.method != "closed":
        constraints = model.region.constraints(t) or [sp.S.One]
        gradient, hessian = derivatives(block.q, t)
        normals, bends = zip(*(derivatives(room, t) for room in constraints), strict=True)
        formulas["q"] = [t, s], block.q
        formulas["derivatives"] = [t, s], gradient + hessian
        formulas["constraints"] = [t], constraints
        factors = [next(iter(model.region.factorise(room)[1]), None) for room in constraints]
        formulas["weights"] = [s], [model.weights.get(factor, sp.S.Zero) for factor in factors]
        formulas["normals"] = [t], normals
        if any(bend != 0 for row in bends for bend in row):
            formulas["bends"] = [t], bends
    return formulas


def expected_counts(model: CellModel) -> list[sp.Expr]:
    """The E-step. A category that was never seen adds nothing, even where its probability is 0."""
    expected = []
    for cell, share in model.shares.items():
        top, bottom = share.as_numer_denom()
        guarded = top * share_of_power(model.count_of[cell], bottom, 1)
        expected.append(guarded if bottom.free_symbols else model.expected[cell])
    return expected


def _define_cells(source: Source, model: CellModel) -> None:
    t, chances = model.parameters, list(model.probabilities.values())
    source.define("cells", [t], list(model.cells.values()))
    source.define("categories", [t], chances)
    source.define("expect", [t, list(model.counts)], expected_counts(model))
    source.define("category_derivatives", [t], [derivatives(chance, t) for chance in chances])


def _define_mixture(source: Source, model: MixtureModel) -> None:
    t, xs = model.parameters, symbols("x", len(model.components))
    weights = [component.weight for component in model.components]
    laws = [component.distribution for component in model.components]

    def each(values: Sequence[sp.Expr]) -> list[sp.Expr]:
        return [value.xreplace({X: x}) for value, x in zip(values, xs, strict=True)]

    def joint(logs: Sequence[sp.Expr]) -> list[sp.Expr]:
        return each(
            [xlogy(1, w) + log if w != 1 else log for w, log in zip(weights, logs, strict=True)]
        )

    kernels = joint([law.log_kernel for law in laws])
    source.define("log_bases", [xs], each([law.log_base for law in laws]))
    source.define("log_kernels", [t, xs], kernels)
    source.define("derivatives", [t, xs], [derivatives(kernel, t) for kernel in kernels])
    if has_rational_shares(model):
        source.define(
            "joints", [t, xs], each([w * law.density for w, law in zip(weights, laws, strict=True)])
        )
    if model.is_censored:
        tails = joint([law.log_tail for law in laws])
        moments = each([law.tail_mean for law in laws]), each([law.tail_variance for law in laws])
        source.define("log_tails", [t, xs], tails)
        source.define("tail_moments", [t, xs], list(zip(*moments, strict=True)))
        source.define("tail_derivatives", [t, xs], [derivatives(tail, t) for tail in tails])
    source.define("weights", [t], weights)
    source.define("means", [t], [law.mean for law in laws])
    source.define("deviations", [t], [law.deviation for law in laws])
    draws = [
        f"lambda size: random.{law.draw[0]}(*{source.code(law.draw[1])}, size)" for law in laws
    ]
    source.define("draws", [t], draws, ", random")


def has_rational_shares(model: MixtureModel) -> bool:
    """Whether the chance of each component, given a value, is rational in the parameters."""
    densities = [component.distribution.density for component in model.components]
    return not model.is_censored and not any(density.has(sp.exp) for density in densities)
