"""A script that needs only Python's standard library, and prints the estimate."""

import re
from collections.abc import Iterator

import numpy as np
import sympy as sp

from engine.symbolic.algebra.build import Built, build
from engine.symbolic.algebra.families import M, N, V, X
from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.algebra.model import CellModel, MixtureModel
from engine.symbolic.algebra.mstep import Maximisation
from engine.symbolic.algebra.region import as_rational
from engine.symbolic.numeric.support import Support
from engine.symbolic.results import Findings
from engine.symbolic.script.code import Code, function, identifiers, wrapped
from engine.symbolic.script.helpers import DRIVER, HELPERS
from engine.symbolic.spec import ModelSpec, shortened

MATH = ("erfc", "exp", "floor", "fsum", "inf", "lgamma", "log", "pi", "sqrt")
# The names that stand beside the user's in one scope.
OWN_WORDS = (
    *MATH,
    *HELPERS,
    *("abs", "min", "max", "sum", "all", "zip", "enumerate", "range", "len", "int", "float"),
    *("print", "rows", "row", "parts", "count", "x", "logs", "total_", "score", "allowed"),
    *("weight", "mean", "variance", "shares", "components", "log_terms", "tail_terms"),
    *("e_step", "m_step", "log_likelihood", "run", "main", "DATA", "CENSORED", "NAMES"),
    *("STARTS", "TOLERANCE", "MOST_STEPS", "ArithmeticError", "ValueError", "SystemExit"),
)
MOST_STEPS = 200_000


def python_script(spec: ModelSpec, closed_forms: bool, findings: Findings) -> str:
    built = build(spec, closed_forms)
    model = built.model
    wanted = dict(model.names)
    if isinstance(model, CellModel):
        wanted |= {
            y: f"count_{wanted[y]}" for y in model.counts if not re.fullmatch(r"y\d+", wanted[y])
        }
    following = {symbol: sp.Symbol(f"next_{symbol}") for symbol in model.parameters}
    wanted |= {following[symbol]: f"next_{wanted[symbol]}" for symbol in model.parameters}
    code = Code(identifiers(wanted, OWN_WORDS) | {X: "x"})
    if isinstance(model, CellModel):
        data, functions = _cells(model, code)
    else:
        assert isinstance(model, MixtureModel)
        data, functions = _mixture(model, code)
    parts = [*functions, _m_step(built, code, following)]
    for name, source in HELPERS.items():
        if any(re.search(rf"\b{name}\(", part) for part in parts):
            parts.append(source.strip())
    parts.append(DRIVER.strip())
    used = [name for name in MATH if any(re.search(rf"\b{name}\b", part) for part in parts)]
    title = re.sub(r"[^\w .,;:()'=+/-]", " ", shortened(spec.title, 80)) or "Untitled model"
    head = [
        f'"""{title}: the EM algorithm, as derived by EM Workbench."""',
        f"from math import {', '.join(used)}",
        "\n".join(data),
        "\n".join(_settings(built, code, findings)),
    ]
    return "\n\n".join(head) + "\n\n\n" + "\n\n\n".join(parts) + "\n"


def _settings(built: Built, code: Code, findings: Findings) -> Iterator[str]:
    yield f"NAMES = {list(built.numeric.parameters)!a}"
    yield "STARTS = ["
    yield f"    {[float(value) for value in built.numeric.start]},"
    best, slow = findings.estimate, (findings.rate or 0) > 1 - 40 / MOST_STEPS
    if best and (best != findings.limit or slow):
        why = "gets there too slowly" if best == findings.limit else "does not lead there"
        yield f"    # The best maximum that the derivation found; the model's own start {why}."
        yield f"    {list(best)},"
    yield "]"
    yield "TOLERANCE = 1e-13"
    numerical = any(not block.solution for block in built.blocks)
    yield f"MOST_STEPS = {MOST_STEPS // (100 if numerical and slow else 1):_}"


def _cells(model: CellModel, code: Code) -> tuple[list[str], list[str]]:
    arguments = code.listed(model.parameters)
    expected = [f"{code(cell)} = {code.quotient(value)}" for cell, value in model.expected.items()]
    height = sp.Add(*(xlogy(count, chance) for count, chance in model.probabilities.items()))
    return [
        "# The observed counts.",
        *(f"{code(y)} = {count}" for y, count in model.counts.items()),
    ], [
        function(
            "e_step",
            arguments,
            "The expected count of each cell.",
            [*expected, f"return [{code.listed(model.cells)}]"],
        ),
        function(
            "log_likelihood",
            arguments,
            "Without the multinomial coefficient.",
            [f"return {code(height)}"],
        ),
    ]


def _mixture(model: MixtureModel, code: Code) -> tuple[list[str], list[str]]:
    data, arguments = model.data, code.listed(model.parameters)
    constants = [
        "# Each value, and how often it was seen.",
        _rows("DATA", data.values, data.counts),
    ]
    functions = [
        function(
            "log_terms",
            f"x, {arguments}",
            "For each component: log(weight * density), and the value's mean and variance.",
            _terms(model, code),
        )
    ]
    rows = [f"rows = [(count, log_terms(x, {arguments})) for x, count in DATA]"]
    if model.is_censored:
        constants += [
            "# The same for values known only to lie above x.",
            _rows("CENSORED", data.censored, data.censored_counts),
        ]
        functions.append(
            function(
                "tail_terms",
                f"x, {arguments}",
                "The same for a value known only to lie above x.",
                _tails(model, code),
            )
        )
        rows.append(f"rows += [(count, tail_terms(x, {arguments})) for x, count in CENSORED]")
    sharing = [
        f"shares = [{', '.join('[]' for _ in model.components)}]",
        "for count, components in rows:",
        "    total_ = log_sum([logs for logs, _, _ in components])",
        "    for parts, (logs, mean, variance) in zip(shares, components):",
        "        parts.append((count * exp(logs - total_), mean, variance))",
    ]
    height = (
        "return fsum(count * log_sum([row[0] for row in components]) for count, components in rows)"
    )
    return constants, [
        *functions,
        function(
            "e_step",
            arguments,
            "Each component's expected size and sums.",
            [*rows, *sharing, *_sums(model, code), f"return [{code.listed(model.statistics)}]"],
        ),
        function("log_likelihood", arguments, "The total over the data.", [*rows, height]),
    ]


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


def _terms(model: MixtureModel, code: Code) -> Iterator[str]:
    supports = [component.distribution.support for component in model.components]
    atoms = " or ".join(dict.fromkeys(_holds(support) for support in supports if support.discrete))
    yield "return ["
    for component, support in zip(model.components, supports, strict=True):
        law = component.distribution
        term = code(xlogy(1, component.weight) + law.log_kernel + law.log_base)
        # A value that has a probability of its own cannot have come from a density.
        tests = [_holds(support), f"not ({atoms})" * bool(atoms and not support.discrete)]
        test = " and ".join(filter(None, tests))
        yield f"    ({term}{test and f' if {test} else -inf'}, x, 0),"
    yield "]"


def _tails(model: MixtureModel, code: Code) -> Iterator[str]:
    yield "return ["
    for component in model.components:
        law, support = component.distribution, component.distribution.support
        cutoff = "floor(x)" if support.whole else "x"
        if np.isfinite(support.lowest):
            cutoff = f"max({cutoff}, {support.lowest - support.whole})"
        parts = xlogy(1, component.weight) + law.log_tail, law.tail_mean, law.tail_variance
        entry = f"({Code({**code.names, X: cutoff}).listed(parts)})"
        test = f" if x < {support.highest} else (-inf, 0, 0)" * bool(np.isfinite(support.highest))
        yield f"    {entry}{test},"
    yield "]"


def _sums(model: MixtureModel, code: Code) -> Iterator[str]:
    of_mean = Code({X: "mean"})
    for row, component in enumerate(model.components):
        own, loop = component.statistics, f"for weight, mean, variance in shares[{row}]"
        yield f"{code(own[N])} = fsum(weight {loop})"
        for symbol, term in component.distribution.sums.items():
            yield f"{code(own[symbol])} = fsum(weight * {of_mean.parenthesize(term, 50)} {loop})"
        if M in own:
            yield f"{code(own[M])} = ratio(fsum(weight * mean {loop}), {code(own[N])})"
            yield f"{code(own[V])} = fsum(weight * ((mean - {code(own[M])})**2 + variance) {loop})"


def _m_step(built: Built, code: Code, following: dict[sp.Symbol, sp.Symbol]) -> str:
    model = built.model
    body = [line for block in built.blocks for line in _block(built, block, code, following)]
    return function(
        "m_step",
        code.listed([*model.statistics, *model.parameters]),
        "The parameters that maximise Q; one that no data bear on keeps its value.",
        [*body, f"return [{code.listed(following.values())}]"],
    )


def _block(
    built: Built, block: Maximisation, code: Code, following: dict[sp.Symbol, sp.Symbol]
) -> Iterator[str]:
    region, own = built.model.region, code.listed(block.parameters)
    results = code.listed(following[symbol] for symbol in block.parameters)
    for symbol, value in zip(block.parameters, block.solution, strict=False):
        formula = code.quotient(value, code(symbol))
        for stop, end in zip(("max", "min"), region.intervals[symbol], strict=True):
            if len(block.parameters) == 1 and end not in region.natural[symbol]:
                formula = f"{stop}({formula}, {code(as_rational(end))})"
        yield f"{code(following[symbol])} = {formula}"
    free = all(region.intervals[s] == region.natural[s] for s in block.parameters)
    if block.solution and (len(block.parameters) == 1 or (free and block.route == "simplex")):
        return
    tests = [f"{code(room)} >= 0" for room in region.constraints(block.parameters)]
    yield f"def allowed({own}):"
    yield f"    return {' and '.join(tests) or 'True'}"
    yield f"def score({own}):"
    yield f"    return [{code.listed(block.q.diff(symbol) for symbol in block.parameters)}]"
    if block.solution:
        yield f"if not allowed({results}):"
    yield f"{'    ' * bool(block.solution)}[{results}] = climb(score, allowed, [{own}])"
