"""Fitting mixtures of any family. A table is typed `Columns`, or an array of rows by columns with
NaN for gaps, in the user's units.

Plain data, free of Numba:
  records      Settings, Fit, Search, Step, Partition, Intervals
  parameters   sample, match, count; every parameter by name, or as a vector
  criteria     BIC and AIC

Computing:
  dataset      prepare a table once
  search       the best fit over family, K and variant (a generator), and `best_fit`
  em           one step, a live run, a run to convergence, the log-likelihood and lower bound
  rows         labels, responsibilities and densities
  starts       random, k-means and k-medoids starts; k-means and k-medoids alone
  bootstrap    intervals (a generator)

Inside a search, from the top down:
  outliers, strays, screening, redundancy   which rows and columns take part
  candidates                                which kinds of mixture are tried
  contest, scouting                         where the effort goes
  standings, choice                         which fit wins
  joining, humps, verdict                   from the winner's components to groups; how sure it is
  grid, projection                          one candidate's fits over K and variant
  cells, samples, stand_in                  one K and variant, from a sample to all rows
  race, moves, crowding                     starts raced against each other; ways out of an optimum
  fits, notes                               how a run is described
"""
