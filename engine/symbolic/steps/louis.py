"""The working of Louis' identity: in general, and for a model whose Q is a sum over rows."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache

import sympy as sp

from engine.symbolic.algebra.notation import Notation, Over
from engine.symbolic.algebra.text import is_longer
from engine.symbolic.proofs import lines as checks
from engine.symbolic.steps.densities import plainest
from engine.symbolic.steps.lines import Lines, total
from engine.symbolic.steps.solving import partial, score_of

COMPLETE, MISSING, OBSERVED = (
    rf"I_{{\mathrm{{{kind}}}}}" for kind in ("complete", "missing", "observed")
)
# Gives the operator that sums a term over the rows.
Sign = Callable[[sp.Expr], sp.Expr]
HIDDEN_VALUES = 3
MOST_PARAMETERS = 24
LONGEST_TERM = 120


@cache
def identity() -> Lines:
    lines, t = Lines("Louis' identity", "", Notation({})), sp.Symbol("t")
    joints = [sp.Function(f"f{z}")(t) for z in range(HIDDEN_VALUES)]
    whole = sp.Add(*joints)

    def mean(values: Sequence[sp.Expr]) -> sp.Expr:
        return sp.Add(*(f / whole * value for f, value in zip(joints, values, strict=True)))

    def line(reason: str, left: str, right: str, before: sp.Expr, value: sp.Expr) -> sp.Expr:
        plain = {d: sp.Dummy() for d in (before - value).atoms(sp.Derivative)}
        lines.add(reason, checks.equal(before.xreplace(plain), value.xreplace(plain)), left, right)
        return value

    scores, e = [f.diff(t) / f for f in joints], r"\mathrm{E}"
    curvature, square = mean([s.diff(t) for s in scores]), mean([s**2 for s in scores])
    reason = "The likelihood sums the complete probability f over the hidden values z."
    lines.add(reason, "given", r"\ell", r"= \log \sum_{z} f(z)")
    first = line(
        "Differentiate. S = f′/f is the complete score, and E is the mean given the data.",
        r"\ell'",
        rf"= \frac{{\sum_{{z}} f'(z)}}{{\sum_{{z}} f(z)}} = {e}[S]",
        sp.log(whole).diff(t),
        mean(scores),
    )
    second = line(
        "Differentiate again. The weights in E depend on the parameter too.",
        r"\ell''",
        rf"= {e}[S'] + {e}[S^{{2}}] - {e}[S]^{{2}}",
        first.diff(t),
        curvature + square - first**2,
    )
    line(
        "Change the sign. The last two terms make a variance.",
        r"-\ell''",
        rf"= -{e}[S'] - \mathrm{{Var}}[S] = {COMPLETE} - {MISSING}",
        -second,
        -curvature - mean([(s - first) ** 2 for s in scores]),
    )
    lines.note = (
        f"Checked with any functions for the probabilities of {HIDDEN_VALUES} hidden values. More "
        "values only add terms of the same kind, and with several parameters it holds along "
        "every direction."
    )
    return lines


def complete_information(
    terms: Sequence[tuple[Sign | None, sp.Expr]], names: Mapping[sp.Symbol, str], write: Notation
) -> Iterator[Lines]:
    """Each of the `terms` of Q is a sum over the rows, or None, and what it adds up."""

    def whole(heads: Sequence[Sign | None], bodies: Sequence[sp.Expr]) -> sp.Expr:
        pairs = zip(heads, map(plainest, bodies), strict=True)
        return total(
            body if head is None else Over(head(body), body) for head, body in pairs if body != 0
        )

    for symbol, name in list(names.items())[:MOST_PARAMETERS]:
        own = [(head, body) for head, body in terms if body.has(symbol)]
        if not own or len(own) > 4 or any(is_longer(body, LONGEST_TERM) for _, body in own):
            continue
        heads, bodies = zip(*own, strict=True)
        lines = Lines("the information about {}", name, write)
        scores = [score_of(body, symbol) for body in bodies]
        lines.add(
            "Differentiate each row's complete log-density. That gives the complete score S, "
            "whose expected value is the slope of Q.",
            checks.weakest(
                checks.is_slope(*pair, symbol) for pair in zip(scores, bodies, strict=True)
            ),
            partial(write, symbol),
            "=",
            whole(heads, scores),
        )
        bends = [score_of(-score, symbol) for score in scores]
        lines.add(
            "Differentiate again, and change the sign.",
            checks.weakest(
                checks.is_slope(b, -s, symbol) for b, s in zip(bends, scores, strict=True)
            ),
            COMPLETE,
            "=",
            whole(heads, bends),
        )
        yield lines
