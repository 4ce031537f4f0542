"""The generated formulas that all of a model's exact blocks share: its range, Q and the M-step."""

from collections.abc import Sequence
from typing import Any

import sympy as sp

from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.algebra.model import Model
from engine.symbolic.algebra.mstep import Maximisation
from engine.symbolic.algebra.source import Source, Symbols, derivatives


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
