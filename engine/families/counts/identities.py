"""What SymPy can check of the M-step for counts."""

import sympy


def identities(variant: str) -> list[tuple[str, str, str, list[sympy.Expr]]]:
    weights, counts = sympy.symbols("r1:4", positive=True), sympy.symbols("x1:4", positive=True)
    rate, dispersion = sympy.symbols("mu alpha", positive=True)
    rows = list(zip(weights, counts, strict=True))
    mean = sum(r * x for r, x in rows) / sum(weights)
    growth = sympy.log(1 + dispersion * rate)
    poisson = sympy.Add(*(r * (x * sympy.log(rate) - rate) for r, x in rows))
    dispersed = sympy.Add(
        *(r * (x * sympy.log(rate) - (x + 1 / dispersion) * growth) for r, x in rows)
    )
    return [
        (
            "rates",
            "This rate makes the slope of Q zero, whatever the dispersion.",
            "Checked for three rows with any counts and weights.",
            [q.diff(rate).subs(rate, mean) for q in (poisson, dispersed)],
        )
    ]
