"""What the NumPy and the compiled loop share of SQUAREM (Varadhan & Roland 2008)."""

# The cap on a leap's length widens or narrows by this factor.
STEP_GROWTH = 4.0
