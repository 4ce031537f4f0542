"""Columns of numbers: normal or t tails, skew, structured covariances, and cells seen as intervals.

family     the families that this part makes
part       the distribution, in the table's units
forms      the variants, and their codes
scales     log scales and skews
coarsening  piles at a limit, and coarse rounding
kernel     the same in working units, over `compiled`
"""
