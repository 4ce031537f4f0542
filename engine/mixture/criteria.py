"""Information criteria. Lower is better."""

import math

STRONG = 6.0  # A lead in BIC that Kass & Raftery (1995) call strong evidence.


def bic(log_likelihood: float, parameters: int, rows: float) -> float:
    return parameters * math.log(rows) - 2 * log_likelihood


def aic(log_likelihood: float, parameters: int) -> float:
    return 2 * parameters - 2 * log_likelihood
