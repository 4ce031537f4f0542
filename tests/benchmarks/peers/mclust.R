# Rscript mclust.R JOB FILE ...: FILE holds a table as doubles, row by row. Prints numbers.
suppressMessages(library(mclust))
words <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(words[-(1:2)])
table <- function() matrix(readBin(words[2], "double", file.size(words[2]) / 8), ncol = sizes[1], byrow = TRUE)
seconds <- function(work) system.time(work)[["elapsed"]]

if (words[1] == "export") {  # export FILE.NAME: a table that comes with R or mclust
  data(GvHD)
  x <- as.matrix(list(faithful = faithful, gvhd_pos = GvHD.pos)[[basename(words[2])]])
  writeBin(as.double(t(x)), words[2])
  cat(ncol(x))
} else if (words[1] == "search") {  # search FILE COLUMNS: seconds, BIC (lower is better), K
  x <- table()
  invisible(Mclust(faithful, G = 2, verbose = FALSE))
  taken <- Inf
  for (i in 1:(if (nrow(x) < 1000) 3 else 1)) {
    set.seed(0)
    taken <- min(taken, seconds(fit <- Mclust(x, verbose = FALSE)))
  }
  cat(taken, sprintf("%.4f", -fit$bic), fit$G)
} else if (words[1] == "fit") {  # fit FILE COLUMNS K: log-likelihood, then the means
  set.seed(0)
  fit <- Mclust(table(), G = sizes[2], modelNames = "VVV", verbose = FALSE)
  cat(sprintf("%.10g", c(fit$loglik, fit$parameters$mean)))
} else {  # steps FILE COLUMNS K STEPS, with K means after the rows: seconds
  all <- table()
  d <- sizes[1]
  k <- sizes[2]
  x <- head(all, -k)
  start <- list(pro = rep(1 / k, k), mean = t(tail(all, k)),
                variance = list(modelName = "VVV", d = d, G = k, cholsigma = array(diag(d), c(d, d, k))))
  control <- emControl(tol = c(0, 0), itmax = c(sizes[3], sizes[3]))
  repeats <- if (nrow(x) < 10000) 50 else 1
  cat(seconds(for (i in 1:repeats) emVVV(x, start, control = control)) / repeats)
}
