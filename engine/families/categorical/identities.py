"""What SymPy can check of the latent classes' M-step."""

import sympy


def identities(variant: str) -> list[tuple[str, str, str, list[sympy.Expr]]]:
    counts, free = sympy.symbols("n1:5", positive=True), sympy.symbols("t1:4", positive=True)
    probabilities = (*free, 1 - sum(free))
    q = sympy.Add(*(n * sympy.log(p) for n, p in zip(counts, probabilities, strict=True)))
    step = {p: n / sum(counts) for p, n in zip(free, counts, strict=False)}
    scores = [q.diff(p).subs(step) for p in free]
    evidence = "Checked for four categories with any expected counts."
    return [
        ("weights", "These weights make the slope of Q zero.", evidence, scores),
        ("probabilities", "These probabilities make the slope of Q zero.", evidence, scores),
    ]
