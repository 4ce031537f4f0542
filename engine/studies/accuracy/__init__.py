"""How accuracy depends on the sample size and on the number of iterations.

Plain data:
  records     the plan and every result
  plans       a plan from what the user typed, its defaults and its limits

Typed models:
  truth       the true parameters, and what follows from them alone
  swaps       relabellings that the data cannot see
  fitting     EM on a batch of data sets
  outcomes    what one observation can be, and every data set of a given size
  rounded     the estimate from rounded expected counts
  sampled     bias, RMSE and coverage, exactly or by Monte Carlo
  budget      iteration, rounding and sampling error side by side
  needed      the sample size for a given margin
  study       all of these, as the window shows them

Gaussian mixtures:
  gaussian    parameter error, adjusted Rand index and BIC's choice

Shared:
  crew        tasks on every processor, results in order
  stages      a study part by part, keeping what still holds
  sentences   results in words
  tidy        results as CSV
"""
