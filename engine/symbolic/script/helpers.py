"""Functions that an exported script may need. Their source is copied into it, as text."""

HELPERS = {
    "xlogy": '''
def xlogy(weight, value):
    """weight * log(value), where 0 * log(0) is 0."""
    if weight == 0:
        return 0.0
    return weight * log(abs(value)) if value else -weight * inf
''',
    "ratio": '''
def ratio(top, bottom, otherwise=0.0):
    """top / bottom, or `otherwise` where there is nothing to divide by."""
    return top / bottom if bottom else otherwise
''',
    "falling_root": '''
def falling_root(a, b, c):
    """Where a*t**2 + b*t + c passes from positive to negative, without cancellation."""
    root = sqrt(max(b * b - 4 * a * c, 0.0))
    return ratio(-b - root, 2 * a) if b > 0 or (b == 0 and a) else ratio(2 * c, root - b)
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
    "climb": '''
def climb(score, allowed, point):
    """The maximum uphill from `point`, found by following the sign of the score."""
    size = len(point)
    axes = [[float(i == j) for j in range(size)] for i in range(size)]
    # Diagonal directions let the search slide along a joint constraint.
    directions = axes + [
        [a + sign * b for a, b in zip(axes[i], axes[j])]
        for i in range(size) for j in range(i) for sign in (1, -1)
    ]
    scales = [min(abs(x) or 1.0 for x, d in zip(point, way) if d) for way in directions]
    lengths = [scale / 100 for scale in scales]
    for _ in range(5000):
        for index, direction in enumerate(directions):
            for length in (lengths[index], -lengths[index]):
                moved = [x + length * d for x, d in zip(point, direction)]
                try:
                    slopes = score(*moved) if moved != point and allowed(*moved) else []
                except ZeroDivisionError:
                    continue
                if length * sum(slope * d for slope, d in zip(slopes, direction)) > 0:
                    point, lengths[index] = moved, 1.5 * length
                    break
            else:
                lengths[index] /= 3
        if all(abs(length) < 1e-16 * scale for length, scale in zip(lengths, scales)):
            break
    return point
''',
}

DRIVER = '''
def run(point):
    """Iterate until the estimated remaining error is negligible."""
    sizes, previous, passes = None, 0.0, 0
    for step in range(1, MOST_STEPS + 1):
        following = m_step(*e_step(*point), *point)
        sizes = sizes or [min(abs(x), 1.0) or 1.0 for x in following]
        change = max(abs(a - b) / max(abs(a), s) for a, b, s in zip(following, point, sizes))
        point = following
        # Steps that shrink by a steady ratio add up to change**2 / (previous - change).
        close = change < 1e-15 or change**2 < TOLERANCE * (previous - change)
        previous, passes = change, passes + 1 if close else 0
        if passes == 3:
            return point, f"converged in {step} steps"
    return point, f"stopped after {MOST_STEPS} steps, before converging"


def main():
    best, height, outcome = None, -inf, "failed: the fit degenerates"
    for start in STARTS:
        try:
            point, how = run(start)
            reached = log_likelihood(*point)
        except (ArithmeticError, ValueError):
            continue
        if reached >= height - 1e-12 * abs(height):
            best, height, outcome = point, reached, f"{how}, from {start}"
    if best is None:
        raise SystemExit(f"EM {outcome}")
    for name, value in zip(NAMES, best):
        print(f"{name} = {value:.12f}" if 0.01 < abs(value) < 1e4 else f"{name} = {value:#.12g}")
    print(f"log-likelihood = {height:#.12g}")
    print(f"EM {outcome}")


if __name__ == "__main__":
    main()
'''
