"""What SymPy can check of the steps for numbers."""

import sympy


def identities(variant: str) -> list[tuple[str, str, str, list[sympy.Expr]]]:
    counts, pulls = sympy.symbols("r1:4", positive=True), sympy.symbols("u1:4", positive=True)
    values, location = sympy.symbols("y1:4", real=True), sympy.Symbol("mu", real=True)
    scale, freedom, d, distance = sympy.symbols("s nu d delta", positive=True)
    rows = list(zip(counts, pulls, values, strict=True))
    scatter = sympy.Add(*(r * u * (y - location) ** 2 for r, u, y in rows))
    q = -(sum(counts) * sympy.log(scale) + scatter / scale) / 2
    mean = sum(r * u * y for r, u, y in rows) / sum(r * u for r, u, _ in rows)
    evidence = "Checked for one column and three rows, with any values and weights."
    # The hidden factor is gamma: this is the log of its integral against the normal density.
    integral = -(freedom + d) / 2 * sympy.log((freedom + distance) / 2)
    found = [
        (
            "locations",
            "This location makes the slope of Q zero.",
            evidence,
            [q.diff(location).subs(location, mean)],
        ),
        (
            "precisions",
            "This weight gives Q the slope of the t log density.",
            "Checked for any distance, degrees of freedom and number of columns.",
            [-2 * integral.diff(distance) - (freedom + d) / (freedom + distance)],
        ),
    ]
    if variant.startswith("VVV"):
        slope = q.diff(scale).subs(scale, scatter / sum(counts))
        found.append(("scales", "This scale makes the slope of Q zero.", evidence, [slope]))
    return found
