"""Log-densities, and the densities themselves, in the forms that textbooks print."""

import sympy as sp

from engine.symbolic.algebra.functions import logistic, softplus, within
from engine.symbolic.algebra.notation import NamedProduct

TWO_PI = NamedProduct(r"2 \pi")


def tidied(density: sp.Expr) -> sp.Expr:
    """With factorials, binomial coefficients and 2π, and without the guards of the valid range."""
    density = density.xreplace({sp.log(sp.pi): sp.log(TWO_PI) - sp.log(2)})
    for function, rewritten in REWRITES.items():
        density = density.replace(function, rewritten) if density.has(function) else density
    density = density.replace(lambda part: part.is_Mul, _with_one_logarithm)
    below = [f.args[0] for f in density.atoms(sp.factorial) if density.coeff(sp.log(f)) == -1]
    if len(below) == 2:
        trials, hits = sp.Add(*below), min(below, key=sp.count_ops)
        number = sp.Add(*(term for term in sp.Add.make_args(density) if not term.free_symbols))
        whole = number if trials.is_Integer else sp.log(sp.factorial(trials))
        if trials.is_Integer or density.coeff(whole) == 1:
            parts = sp.Add(*(sp.log(sp.factorial(value)) for value in below))
            density += parts - whole + sp.log(sp.binomial(trials, hits))
    return density


def plainest(slope: sp.Expr) -> sp.Expr:
    """Tidied, and multiplied out if that is shorter."""
    return min(own := tidied(slope), sp.expand_mul(own), key=sp.count_ops)


def _as_chance(value: sp.Expr) -> sp.Expr:
    return 1 - logistic(-value) if value.could_extract_minus_sign() else logistic(value)


def _as_factorial(value: sp.Expr) -> sp.Expr:
    if value.is_Integer:
        return sp.loggamma(value, evaluate=False)
    return sp.log(
        sp.factorial(value - 1)
        if value.as_coeff_Add()[0] == 1 or _is_gap(value)
        else sp.gamma(value)
    )


def _is_gap(value: sp.Expr) -> bool:
    """As 11 - x is, among ten trials."""
    number, rest = value.as_coeff_Add()
    return bool(number.is_Integer and number > 1 and (-rest).is_Symbol)


def _as_power(value: sp.Expr) -> sp.Expr:
    return exponentiated(_with_one_logarithm(value)) if value.is_Mul else sp.exp(value)


def _with_one_logarithm(term: sp.Expr) -> sp.Expr:
    """x log(r t) for x (log r + log t)."""
    for factor in sp.Mul.make_args(term):
        parts = [part.as_coeff_Mul() for part in factor.args] if factor.is_Add else []
        if parts and all(isinstance(log, sp.log) for _, log in parts):
            return term / factor * sp.log(sp.Mul(*(log.args[0] ** power for power, log in parts)))
    return term


def exponentiated(density: sp.Expr) -> sp.Expr:
    """Of a `tidied` log-density: powers for its logarithms, and one exponential for the rest."""
    factors, rest = [], sp.S.Zero
    for term in sp.Add.make_args(density):
        logs = [factor for factor in sp.Mul.make_args(term) if isinstance(factor, sp.log)]
        if len(logs) == 1:
            factors.append(logs[0].args[0] ** (term / logs[0]))
        else:
            rest += term
    return sp.Mul(*factors, sp.exp(rest))


REWRITES = {
    within: lambda _: sp.S.Zero,
    softplus: lambda value: -sp.log(logistic(-value)),
    logistic: _as_chance,
    sp.loggamma: _as_factorial,
    sp.exp: _as_power,
}
