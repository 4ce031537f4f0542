"""What a script is made of, besides the model's formulas: the engine's own rules, copied from
their source, and plain-float versions of what the engine takes from NumPy and SciPy.
"""

import inspect
import re
import textwrap
from collections.abc import Iterable, Sequence
from functools import cache

from engine.em import stopping
from engine.numerals import shortened
from engine.symbolic.numeric import portable
from engine.symbolic.numeric.arithmetic import Arithmetic

MATH = ("erfc", "exp", "floor", "fsum", "inf", "lgamma", "pi")
FOR_FLOATS = {
    "where": """
def where(condition, chosen, otherwise):
    return chosen if condition else otherwise
""",
    "anywhere": """
def anywhere(condition):
    return bool(condition)
""",
    "divide": """
def divide(top, bottom):
    return top / bottom if bottom else top * math.copysign(inf, bottom)
""",
    "log": """
def log(value):
    return math.log(value) if value > 0 else -inf if value == 0 else math.nan
""",
    "sqrt": """
def sqrt(value):
    return math.sqrt(value) if value >= 0 else math.nan
""",
    "repeat": """
def repeat(step, fixed, state, most):
    for _ in range(most):
        state, going = step(fixed, state)
        if not going:
            break
    return state
""",
    "polynomial_roots": '''
def polynomial_roots(coefficients):
    """The real ones, by bisection between those of the derivative, which are included."""
    if len(coefficients) < 2:
        return []
    if abs(coefficients[0]) <= 1e-30 * max(map(abs, coefficients)):
        return polynomial_roots(coefficients[1:])

    def is_positive(x):
        value = 0.0
        for coefficient in coefficients:
            value = value * x + coefficient
        return value > 0

    degree, reach = len(coefficients) - 1, 1 + max(abs(c / coefficients[0]) for c in coefficients)
    roots = polynomial_roots([c * (degree - i) for i, c in enumerate(coefficients[:-1])])
    for low, high in zip([-reach, *roots], [*roots, reach]):
        if (before := is_positive(low)) != is_positive(high):
            while low < (middle := (low + high) / 2) < high and high - low > 1e-30:
                low, high = (middle, high) if is_positive(middle) == before else (low, middle)
            roots.append(high)
    return sorted(roots)
''',
    "log_factorial": """
def log_factorial(x):
    return lgamma(x + 1)
""",
    "normal_hazard": '''
def normal_hazard(z):
    """The standard normal density over its upper tail."""
    return exp(-z * z / 2 - log(2 * pi) / 2 - log_normal_tail(z))
''',
    "log_normal_tail": '''
def log_normal_tail(z):
    """log P(Z > z) for a standard normal Z."""
    if z < 35:
        return log(erfc(z / sqrt(2)) / 2)
    return -z * z / 2 - log(z * sqrt(2 * pi)) + log(1 - z**-2 + 3 * z**-4 - 15 * z**-6)
''',
    "log_poisson_tail": '''
def log_poisson_tail(c, rate):
    """log P(X > c) for a Poisson X."""
    reach = int(12 * sqrt(rate)) + 60
    values = range(max(int(c) + 1, int(rate) - reach), int(max(c, rate)) + reach)
    return log_sum([xlogy(x, rate) - rate - lgamma(x + 1) for x in values])
''',
    "log_binomial_tail": '''
def log_binomial_tail(c, n, p):
    """log P(X > c) for a binomial X."""
    reach = int(12 * sqrt(n * p)) + 60
    values = range(max(int(c) + 1, int(n * p) - reach), min(int(max(c, n * p)) + reach, n + 1))
    ways = [lgamma(n + 1) - lgamma(x + 1) - lgamma(n - x + 1) for x in values]
    return log_sum([w + xlogy(x, p) + xlogy(n - x, 1 - p) for x, w in zip(values, ways)])
''',
    "log_sum": '''
def log_sum(logs):
    """The logarithm of a sum, from the logarithms of its terms."""
    peak = max(logs, default=-inf)
    return peak if peak == -inf else peak + log(fsum(exp(term - peak) for term in logs))
''',
}


@cache
def helpers() -> dict[str, str]:
    """The source of each function that a script may call, by name."""
    rules = [
        v for v in vars(portable).values() if getattr(v, "__module__", "") == portable.__name__
    ]
    rules += [stopping.has_settled, stopping.stride]
    rules += [Arithmetic.xlogy, Arithmetic.share, Arithmetic.falling_root]
    copied = {
        rule.__name__: re.sub(r"\bself(\.|, )", "", textwrap.dedent(inspect.getsource(rule)))
        for rule in rules
    }
    return {name: source.strip() for name, source in (copied | FOR_FLOATS).items()}


def assembled(
    title: str,
    imports: Sequence[str],
    head: Iterable[str],
    parts: Sequence[str],
) -> str:
    """With the helpers that the parts call, unless they have their own."""
    own = re.findall(r"^(?:def )?(\w+)", "\n".join(parts), re.MULTILINE)
    unused, added = {n: text for n, text in helpers().items() if n not in own}, list[str]()
    while needed := [
        name
        for name in unused
        if any(re.search(rf"(?<![.\w]){name}[(,]", p) for p in (*parts, *added))
    ]:
        added += map(unused.pop, needed)
    used = [name for name in MATH if any(re.search(rf"\b{name}\b", p) for p in (*parts, *added))]
    imports = [*["from dataclasses import dataclass"] * ("Objective" not in unused), *imports]
    name = re.sub(r"[^\w .,;:()'=+/-]", " ", shortened(title, 80)) or "Untitled model"
    top = [
        f'"""{name}: the EM algorithm, as derived by EM Workbench."""',
        "from __future__ import annotations",
        "\n".join(["import math", f"from math import {', '.join(used)}", *dict.fromkeys(imports)]),
        "\n".join(head),
    ]
    ending = 'if __name__ == "__main__":\n    main()\n'
    return "\n\n\n".join(["\n\n".join(top), *parts, *added, ending])


RUN = '''
def run(point):
    """EM from a start: the last point, the number of steps, and why they stopped."""
    anchor, change, span, confirmations = point, math.nan, 1, 0
    for steps in range(1, MOST_STEPS + 1):
        try:
            sums = e_step(*point)
            following = m_step(*sums, *point)
        except ArithmeticError:
            return point, steps - 1, "degenerated"
        if not all(math.isfinite(x) for x in (*sums, *following) if isinstance(x, float)):
            return point, steps - 1, "degenerated"
        point = following
        if steps % span == 0:
            sizes = list(map(scale, point, UNITS, LEAST_SIZES))
            previous, change = change, max(abs(a - b) / s for a, b, s in zip(point, anchor, sizes))
            rounding = 2 * EPSILON * max(abs(x) / s for x, s in zip(point, sizes))
            confirmations = (confirmations + 1) * has_settled(previous, change, TOLERANCE, rounding)
            if confirmations >= CONFIRMATIONS or change == 0:
                return point, steps, "$settled"
            anchor = point
            if stride(steps) > span:
                span, change = stride(steps), change + previous
    return point, MOST_STEPS, "was still moving"


def number(value):
    if math.isinf(value):
        return "-" * (value < 0) + "infinity"
    return f"{value:.12f}" if 0.01 < abs(value) < 1e4 else f"{value:#.12g}"
'''

MAIN = """
def main():
    best, top = None, -inf
    for start in STARTS:
        point, steps, outcome = run(start)
        reached = log_likelihood(*point)
        if start is not STARTS[-1] and outcome == "$settled":
            outcome = "stopped, not at the best maximum,"
        # Within rounding, the later start is the better one.
        if reached >= top - 1e-12 * (SIZE + abs(top)):
            best, top, report = point, reached, f"EM {outcome} in {steps} steps, from {start}"
    if best is None:
        raise SystemExit("EM failed: the fit degenerates")
    for name, value in zip(NAMES, $reported):
        print(f"{name} = {number(value)}")
    print(f"log-likelihood = {$height:#.12g}")
    print(report + REMARK)
"""

MAIN_WITHOUT_MAXIMUM = """
def main():
    for name, value in zip(NAMES, HIGHEST_TOWARDS):
        print(f"{name} -> {number(value)}")
    print(f"log-likelihood -> {number(SUPREMUM)}")
    point, steps, _ = run(STARTS[0])
    place = ", ".join(f"{name} at {value:.6g}" for name, value in zip(NAMES, point))
    print(f"There is no maximum. From {STARTS[0]}, {steps} steps of EM leave {place}{REMARK}")
"""
