# Seconds that mclustBootstrapLRT takes to test K = 1 up to the given K.
# Arguments: a file of float64 rows, the number of columns, the model, that K, the resamples.
suppressMessages(library(mclust))
given <- commandArgs(TRUE)
x <- matrix(readBin(given[1], "double", file.size(given[1]) / 8), ncol = as.integer(given[2]), byrow = TRUE)
set.seed(1)
taken <- system.time(
  tests <- mclustBootstrapLRT(x, given[3], nboot = as.integer(given[5]), level = 0.9999999,
                              maxG = as.integer(given[4]), verbose = FALSE)
)
cat(taken[["elapsed"]], length(tests$G))
