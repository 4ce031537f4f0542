"""A script that needs only Python's standard library, and prints the estimate."""

import builtins
import re
from collections.abc import Iterator, Sequence

import numpy as np
import sympy as sp

from engine.em.stopping import CONFIRMATIONS
from engine.symbolic.algebra.build import Built, build
from engine.symbolic.algebra.families import M, N, V, X
from engine.symbolic.algebra.functions import xlogy
from engine.symbolic.algebra.generate import block_formulas, expected_counts
from engine.symbolic.algebra.model import CellModel, MixtureModel
from engine.symbolic.numeric.arithmetic import FLOAT64
from engine.symbolic.numeric.maximise import objective
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.numeric.support import Support
from engine.symbolic.results import Findings
from engine.symbolic.script.code import Code, function, identifiers, wrapped
from engine.symbolic.script.helpers import MAIN, MAIN_WITHOUT_MAXIMUM, MATH, RUN, assembled, helpers
from engine.symbolic.spec import ModelSpec

# The names that stand beside the user's in one scope.
OWN_WORDS = (
    *MATH,
    *dir(builtins),
    *("math", "rows", "row", "parts", "count", "x", "logs", "total_", "point", "sums", "number"),
    *("weight", "mean", "variance", "shares", "components", "log_terms", "tail_terms", "dataclass"),
    *("e_step", "m_step", "log_likelihood", "run", "main", "DATA", "CENSORED", "NAMES", "SIZE"),
    *("STARTS", "TOLERANCE", "MOST_STEPS", "UNITS", "LEAST_SIZES", "EPSILON", "CONFIRMATIONS"),
    *("REMARK", "SUPREMUM", "HIGHEST_TOWARDS", "objective", "annotations"),
)
MOST_STEPS = 200_000
# What a run that is known to be slow, or to lead nowhere, may take.
SLOW_WORK = 1_000_000
TOLERANCE = 1e-13
PURPOSES = {
    "solve": "The maximum of Q, if it lies in the valid range.",
    "score": "The coefficients of the score's numerator.",
    "q": "The part of Q that these parameters share.",
    "derivatives": "Its gradient, then its Hessian row by row.",
    "constraints": "None is negative in the valid range.",
    "weights": "The weight in Q of each constraint's logarithm.",
    "normals": "The gradient of each constraint.",
    "bends": "The Hessian of each constraint.",
}
REMARKS = {
    "unbounded": ". The likelihood is unbounded, so only a regular maximum can be given",
    "not identifiable": ". The model is not identifiable: other points fit as well",
}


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
    code = Code(identifiers(wanted, (*OWN_WORDS, *helpers())) | {X: "x"})
    if isinstance(model, CellModel):
        data, functions = _cells(model, code)
    else:
        assert isinstance(model, MixtureModel)
        data, functions = _mixture(model, code)
    main = MAIN if has_maximum(findings) else MAIN_WITHOUT_MAXIMUM
    parts = [*functions, *_m_step(built, code, following), RUN.strip(), main.strip()]
    problem = built.numeric.problem()
    # In plain Python, each row and each numerical M-step costs far more than in the engine.
    work = 5 * (problem.data.values.size + problem.data.censored.size + 10)
    work += 2000 * any(block.method != "closed" for block in built.blocks)
    head = [*data, "", *settings(built.numeric, findings, built.numeric.parameters, work)]
    return assembled(spec.title, (), head, parts)


def has_maximum(findings: Findings) -> bool:
    found = findings.supremum
    return found is None or (found.kind != "not attained" and found.point is not None)


def settings(
    model: NumericModel, findings: Findings, names: Sequence[str], work: float
) -> Iterator[str]:
    """`work` is the cost of a step, in about microseconds."""
    problem, found = model.problem(), findings.supremum
    yield f"NAMES = {list(names)!a}"
    yield "STARTS = ["
    yield f"    {problem.start.tolist()},"
    quick = findings.limit_kind in ("interior", "boundary") and (findings.rate or 0) < 0.999
    reached = findings.limit is not None and findings.limit == findings.estimate
    if found and found.point and has_maximum(findings) and not (reached and quick):
        why = "gets there too slowly" if reached else "may not lead there"
        yield f"    # The best maximum that the derivation found; the model's own start {why}."
        yield f"    {list(found.point)},"
    yield "]"
    if found and not has_maximum(findings):
        yield "# The derivation found that for these data no point has the highest likelihood."
        yield f"HIGHEST_TOWARDS, SUPREMUM = {list(found.at)}, {found.log_likelihood}"
    kind = "not identifiable" if findings.identifiable is False else ""
    yield f"REMARK = {REMARKS.get(found.kind if found else '', REMARKS.get(kind, ''))!r}"
    yield f"SIZE = {int(problem.data.size)}"
    yield "# When to stop, and what each parameter's change is measured against."
    most = MOST_STEPS if quick and has_maximum(findings) else max(int(SLOW_WORK / work), 50)
    tolerance = TOLERANCE * (100 if model.floats_only else 1)
    yield f"MOST_STEPS = {most:_}"
    yield f"TOLERANCE, CONFIRMATIONS, EPSILON = {tolerance:g}, {CONFIRMATIONS}, 2.0**-52"
    yield f"UNITS, LEAST_SIZES = {problem.units.tolist()}, {problem.least_sizes.tolist()}"


def _cells(model: CellModel, code: Code) -> tuple[list[str], list[str]]:
    arguments = code.listed(model.parameters)
    # On a joint boundary, rounding can leave a share just below zero.
    form = "{} = abs({})" if model.region.joint else "{} = {}"
    pairs = zip(model.cells, expected_counts(model), strict=True)
    expected = [form.format(code(cell), code(value)) for cell, value in pairs]
    height = sp.Add(*(xlogy(count, chance) for count, chance in model.probabilities.items()))
    return [
        "# The observed counts.",
        *(f"{code(y)} = {count}.0" for y, count in model.counts.items()),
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
        "        if weight := count * exp(logs - total_):",
        "            parts.append((weight, mean, variance))",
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
            yield f"{code(own[M])} = share(fsum(weight * mean {loop}), {code(own[N])})"
            yield f"{code(own[V])} = fsum(weight * ((mean - {code(own[M])})**2 + variance) {loop})"


def _m_step(built: Built, code: Code, following: dict[sp.Symbol, sp.Symbol]) -> Iterator[str]:
    model, body = built.model, []
    for index, block in enumerate(built.blocks):
        own, solution = objective(built.numeric, index, FLOAT64), block.solution
        low, high, inside = (
            [float(x) for x in values] for values in (own.low, own.high, own.inside)
        )
        results = [code(following[symbol]) for symbol in block.parameters]
        if block.method == "closed":
            for result, *parts in zip(results, solution, block.parameters, low, high, strict=True):
                body.append(f"{result} = clipped({code.listed(parts[:2])}, {parts[2]}, {parts[3]})")
            continue
        formulas = block_formulas(model, block)
        for name, (arguments, value) in formulas.items():
            takes = ["sums" if group is model.statistics else "point" for group in arguments]
            lines = [
                f"[{code.listed(g)}] = {word}" for g, word in zip(arguments, takes, strict=True)
            ]
            lines.append(f"return {code.listed([value])}")
            yield function(f"_{name}{index}", ", ".join(takes), PURPOSES[name], lines)
        table = ", ".join(f"{name!r}: _{name}{index}" for name in formulas)
        start, listed = f"[{code.listed(block.parameters)}]", f"[{', '.join(results)}]"
        start = f"best_root(objective, sums, {start})" if block.method == "roots" else start
        body += [
            f"sums = [{code.listed(model.statistics)}]",
            f"objective = Objective({{{table}}}, {low}, {high}, {inside}, {own.curved}, EPSILON)",
            *[f"{listed} = _solve{index}(sums)", f"if not is_allowed(objective, {listed}):"]
            * bool(solution),
            f"{'    ' * bool(solution)}{listed} = climb(objective, sums, {start})",
        ]
    yield function(
        "m_step",
        code.listed([*model.statistics, *model.parameters]),
        "The parameters that maximise Q.",
        [*body, f"return [{code.listed(following.values())}]"],
    )
