"""Tooltips for the statistical terms that more than one tab uses."""

LOG_LIKELIHOOD = (
    "The logarithm of the probability of the data under the current parameters. Higher is better; "
    "an EM step never lowers it."
)
E_STEP = "Expectation: share out what was observed among the hidden causes, given the parameters."
M_STEP = "Maximization: choose the parameters that best explain the shared-out data."
LIMIT = "Where EM ends up from this start. It can be a lesser maximum or a saddle."
ESTIMATE = "The parameters with the highest likelihood found."
RATE = (
    "The factor by which each step shrinks the error near the limit. Near 0 is fast and near 1 is "
    "slow. Inside the range it equals the fraction of information that is missing."
)
STANDARD_ERROR = "How much the estimate would typically vary between samples of this size."
BITS = "Accurate bits: −log₂ of the distance from the limit. 24 bits are about 7 decimal digits."
BIC = (
    "A score that weighs fit against complexity; lower is better. It is the Bayesian information "
    "criterion: −2·log-likelihood + (free parameters)·ln n."
)
ADJUSTED_RAND = (
    "How well two groupings of the same rows agree (the adjusted Rand index). "
    "1 is identical and 0 is what chance gives."
)
SQUAREM = (
    "SQUAREM extrapolates along two EM steps, and falls back to plain EM whenever the leap "
    "would lower the likelihood."
)
SEED = "The same seed gives the same random draws, and so the same result."
