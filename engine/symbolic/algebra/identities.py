"""An exact test that an expression is identically zero."""

import sympy as sp


def vanishes(value: sp.Expr) -> bool:
    """True is a proof. So is False, unless there are roots or other functions in `value`.

    Each square root becomes an unknown whose square is known, and any other function an unknown.
    """
    opaque = value.atoms(sp.Function, sp.NumberSymbol)
    opaque |= {p for p in value.atoms(sp.Pow) if not (2 * p.exp).is_Integer}
    value = value.xreplace({part: sp.Dummy() for part in opaque})
    roots = [p for p in value.atoms(sp.Pow) if not p.exp.is_Integer]
    unknowns = {base: sp.Dummy() for base in sorted({p.base for p in roots}, key=sp.count_ops)}
    named = {p: unknowns[p.base] ** p.exp.p for p in roots}
    ring = sp.ring([*unknowns.values(), *value.free_symbols, sp.Dummy()], sp.QQ)[0]
    remainder = ring.from_expr(value.xreplace(named).as_numer_denom()[0])
    for base, root in reversed(unknowns.items()):
        relation = ring.from_expr((root**2 - base.xreplace(named)).as_numer_denom()[0])
        remainder = remainder and remainder.prem(relation, ring(root))
    return not remainder
