"""A mixture's E-step and log-likelihood in plain Python, for an exported script."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from engine.symbolic.algebra.families import M, N, V, X
from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.blocks.interface import ScriptPart
from engine.symbolic.numeric.support import Support
from engine.symbolic.script.code import Code, function, wrapped

if TYPE_CHECKING:
    from engine.symbolic.blocks.components import Components


def script(block: "Components", code: Code) -> ScriptPart:
    data, arguments = block.data, code.listed(block.parameters)
    constants = [
        "# Each value, and how often it was seen.",
        _rows("DATA", data.values, data.counts),
    ]
    functions = [
        function(
            "log_terms",
            f"x, {arguments}",
            "For each component: log(weight * density), and the value's mean and variance.",
            _terms(block, code),
        )
    ]
    rows = [f"rows = [(count, log_terms(x, {arguments})) for x, count in DATA]"]
    if block.is_censored:
        constants += [
            "# The same for values known only to lie above x.",
            _rows("CENSORED", data.censored, data.censored_counts),
        ]
        functions.append(
            function(
                "tail_terms",
                f"x, {arguments}",
                "The same for a value known only to lie above x.",
                _tails(block, code),
            )
        )
        rows.append(f"rows += [(count, tail_terms(x, {arguments})) for x, count in CENSORED]")
    sharing = [
        f"shares = [{', '.join('[]' for _ in block.components)}]",
        "for count, components in rows:",
        "    total_ = log_sum([logs for logs, _, _ in components])",
        "    for parts, (logs, mean, variance) in zip(shares, components):",
        "        if weight := count * exp(logs - total_):",
        "            parts.append((weight, mean, variance))",
    ]
    height = "fsum(count * log_sum([row[0] for row in components]) for count, components in rows)"
    return ScriptPart(constants, [*sharing, *_sums(block, code)], height, rows, functions)


def _rows(name: str, values: np.ndarray, counts: np.ndarray) -> str:
    pairs = zip(values.tolist(), counts.tolist(), strict=True)
    rows = (f"({repr(x).removesuffix('.0')},{count:.0f})" for x, count in pairs)
    return wrapped(f"{name} = [{', '.join(rows)}]", 0)


def _holds(support: Support) -> str:
    if support.lowest == support.highest:
        return f"x == {support.lowest!r}"
    tests = [f"x >= {support.lowest}"] * bool(np.isfinite(support.lowest))
    tests += [f"x <= {support.highest}"] * bool(np.isfinite(support.highest))
    return " and ".join([*tests, *["x % 1 == 0"] * support.whole])


def _terms(block: "Components", code: Code) -> Iterator[str]:
    supports = block.supports
    atoms = " or ".join(dict.fromkeys(_holds(support) for support in supports if support.discrete))
    yield "return ["
    for component, support in zip(block.components, supports, strict=True):
        law = component.distribution
        term = code(xlogy(1, component.weight) + law.log_kernel + law.log_base)
        # A value that has a probability of its own cannot have come from a density.
        tests = [_holds(support), f"not ({atoms})" * bool(atoms and not support.discrete)]
        test = " and ".join(filter(None, tests))
        yield f"    ({term}{test and f' if {test} else -inf'}, x, 0),"
    yield "]"


def _tails(block: "Components", code: Code) -> Iterator[str]:
    yield "return ["
    for component in block.components:
        law, support = component.distribution, component.distribution.support
        cutoff = "floor(x)" if support.whole else "x"
        if np.isfinite(support.lowest):
            cutoff = f"max({cutoff}, {support.lowest - support.whole})"
        parts = xlogy(1, component.weight) + law.log_tail, law.tail_mean, law.tail_variance
        entry = f"({Code({**code.names, X: cutoff}).listed(parts)})"
        test = f" if x < {support.highest} else (-inf, 0, 0)" * bool(np.isfinite(support.highest))
        yield f"    {entry}{test},"
    yield "]"


def _sums(block: "Components", code: Code) -> Iterator[str]:
    of_mean = Code({X: "mean"})
    for row, component in enumerate(block.components):
        own, loop = component.statistics, f"for weight, mean, variance in shares[{row}]"
        yield f"{code(own[N])} = fsum(weight {loop})"
        for symbol, term in component.distribution.sums.items():
            yield f"{code(own[symbol])} = fsum(weight * {of_mean.parenthesize(term, 50)} {loop})"
        if M in own:
            yield f"{code(own[M])} = share(fsum(weight * mean {loop}), {code(own[N])})"
            yield f"{code(own[V])} = fsum(weight * ((mean - {code(own[M])})**2 + variance) {loop})"
