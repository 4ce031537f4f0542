"""A script that needs only Python's standard library, and prints the estimate."""

import builtins
import re
from collections.abc import Iterator
from string import Template

import sympy as sp

from engine.em.stopping import CONFIRMATIONS
from engine.symbolic.algebra.build import Built, build
from engine.symbolic.algebra.families import X
from engine.symbolic.algebra.generate import block_formulas
from engine.symbolic.blocks.interface import Script
from engine.symbolic.numeric.arithmetic import FLOAT64
from engine.symbolic.numeric.maximise import objective
from engine.symbolic.numeric.model import NumericModel
from engine.symbolic.results import Findings
from engine.symbolic.script.code import Code, function, identifiers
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
    own = (block.own_script() for block in built.model.blocks)
    script = next(filter(None, own), None) or _from_formulas(built)
    is_maximum = findings.estimate or findings.identifiable is False
    running = Template(
        f"{RUN.strip()}\n\n{MAIN if _has_maximum(findings) else MAIN_WITHOUT_MAXIMUM}"
    )
    ending = running.substitute(
        settled="converged" if is_maximum else "stood still, though at no single maximum,",
        reported=script.reported,
        height=f"top - {script.prior}" if script.prior else "top",
    )
    head = [*script.constants, "", *_settings(built.numeric, findings, script.work)]
    return assembled(spec.title, script.imports, head, [*script.parts, ending.strip()])


def _from_formulas(built: Built) -> Script:
    model = built.model
    wanted = dict(model.names)
    wanted |= {
        y: f"count_{wanted[y]}" for y in model.counts if not re.fullmatch(r"y\d+", wanted[y])
    }
    following = {symbol: sp.Symbol(f"next_{symbol}") for symbol in model.parameters}
    wanted |= {following[symbol]: f"next_{wanted[symbol]}" for symbol in model.parameters}
    code = Code(identifiers(wanted, (*OWN_WORDS, *helpers())) | {X: "x"})
    own = [block.script(code) for block in model.exact]
    arguments, opening = code.listed(model.parameters), [line for p in own for line in p.opening]
    expecting = [*opening, *(line for part in own for line in part.e_step)]
    data = [line for part in own for line in part.constants]
    functions = [
        *(text for part in own for text in part.functions),
        function(
            "e_step",
            arguments,
            "The expected value of each count or sum.",
            [*expecting, f"return [{code.listed(model.statistics)}]"],
        ),
        function(
            "log_likelihood",
            arguments,
            "The total over the data, without any multinomial coefficient.",
            [*opening, f"return {' + '.join(part.log_likelihood for part in own)}"],
        ),
    ]
    # In plain Python, each row and each numerical M-step costs far more than in the engine.
    work = 5 * (model.data.values.size + model.data.censored.size + 10)
    work += 2000 * any(block.method != "closed" for block in built.maximisations)
    return Script(data, [*functions, *_m_step(built, code, following)], work)


def _has_maximum(findings: Findings) -> bool:
    found = findings.supremum
    return (
        found is None or not found.at or (found.kind != "not attained" and found.point is not None)
    )


def _settings(model: NumericModel, findings: Findings, work: float) -> Iterator[str]:
    problem, found = model.problem(), findings.supremum
    yield f"NAMES = {list(model.entries(problem.start))!a}"
    yield "STARTS = ["
    yield f"    {problem.start.tolist()},"
    quick = findings.limit_kind in ("interior", "boundary") and (findings.rate or 0) < 0.999
    reached = findings.limit is not None and findings.limit == findings.estimate
    if found and found.point and _has_maximum(findings) and not (reached and quick):
        why = "gets there too slowly" if reached else "may not lead there"
        yield f"    # The best maximum that the derivation found; the model's own start {why}."
        yield f"    {list(found.point)},"
    yield "]"
    if found and not _has_maximum(findings):
        yield "# The derivation found that for these data no point has the highest likelihood."
        yield f"HIGHEST_TOWARDS, SUPREMUM = {list(found.at)}, {found.log_likelihood}"
    kind = "not identifiable" if findings.identifiable is False else ""
    yield f"REMARK = {REMARKS.get(found.kind if found else '', REMARKS.get(kind, ''))!r}"
    yield f"SIZE = {int(problem.data.size)}"
    yield "# When to stop, and what each parameter's change is measured against."
    most = MOST_STEPS if quick and _has_maximum(findings) else max(int(SLOW_WORK / work), 50)
    tolerance = TOLERANCE * (1 if model.is_exact else 100)
    yield f"MOST_STEPS = {most:_}"
    yield f"TOLERANCE, CONFIRMATIONS, EPSILON = {tolerance:g}, {CONFIRMATIONS}, 2.0**-52"
    yield f"UNITS, LEAST_SIZES = {problem.units.tolist()}, {problem.least_sizes.tolist()}"


def _m_step(built: Built, code: Code, following: dict[sp.Symbol, sp.Symbol]) -> Iterator[str]:
    model, body = built.model, []
    for index, block in enumerate(built.maximisations):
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
