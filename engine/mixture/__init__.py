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

Inside a search, from the top down:
  outliers, screening, strays   which rows and columns take part
  grid, choice                  all cells of the BIC table, and the winner
  cells, samples                one K and structure, from a sample to all rows
  race, moves, crowding         starts raced against each other, and ways out of an optimum
  soundness, fits, notes        how runs are ranked and described
  runs, compiled                one EM run, and the Numba code beneath it
"""
