"""The Gaussian EM loop, in Numba.

It works on standardised columns (d, n). Parameters are packed in one array (K, d + 1, d + 1):
[k, :d, :d] is a covariance, [k, d, :d] a mean and [k, d, d] a weight. An E-step's moments are
packed alike: scatter and sums about the component's mean, and the expected count. The
spare place [0, 0, d] holds the rows' uncertainty, which ICL needs.
"""
