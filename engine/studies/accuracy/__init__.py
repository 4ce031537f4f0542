"""How accuracy depends on the sample size and on the number of iterations.

For any subject:
  records        the plan and every result, as plain data
  plans          a plan from what the user typed, and its limits
  truth          what the study asks of a subject at known parameters
  sampled        bias, RMSE and coverage, summed exactly or by Monte Carlo
  needed         the sample size for a margin, from the information and checked by sampling
  error_sources  iteration, rounding and sampling error side by side
  study          all the parts in turn
  sentences, plots, export   the results in words, in pictures and as CSV

For a typed model:
  typed_truth    its truth, for any model
  model_truth    the same with listed outcomes and batches of data sets, for cells and components
  outcomes       what one observation can be, and every data set of a given size
  relabelling    changes of the parameters that the data cannot see
  guarantee      the sample size from which a margin is met at every larger size
  rounded        the estimate from rounded expected counts

For a mixture fitted to a table, of any family:
  mixture_truth  its truth
  information    its Cramér–Rao bound
  recovery       how often the search finds the right groups
"""
