"""Gaussian mixtures. Tables are (rows, columns) arrays with NaN for gaps, in the user's units.

Plain data, free of Numba:
  structures   the 14 covariance structures and their names
  records      Mixture, Locks, Settings, Fit, Search, Step, Partition, Intervals
  parameters   sample, match, canonical order

Computing:
  dataset      prepare a table once
  search       the best fit over K and structure (a generator), and `best_fit`
  em           one step, a live run, a run to convergence, the log-likelihood and lower bound
  rows         labels, responsibilities and densities
  starts       random, k-means and k-medoids starts; k-means and k-medoids alone
  bootstrap    intervals (a generator)
  warming      `warm_up`
  estimator    the scikit-learn estimator
"""
