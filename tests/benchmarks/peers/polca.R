# Rscript polca.R FILE COLUMNS MOST STARTS: FILE holds levels from 1 as doubles, row by row.
# Prints the seconds for 1 to MOST classes, then each one's log-likelihood.
suppressMessages(library(poLCA))
words <- commandArgs(trailingOnly = TRUE)
sizes <- as.integer(words[-1])
cells <- readBin(words[1], "double", file.size(words[1]) / 8)
x <- as.data.frame(matrix(cells, ncol = sizes[1], byrow = TRUE))
items <- as.formula(paste("cbind(", paste(names(x), collapse = ","), ") ~ 1"))
fit <- function(k) poLCA(items, x, nclass = k, nrep = sizes[3], verbose = FALSE, calc.se = FALSE)$llik
set.seed(0)
taken <- system.time(found <- sapply(seq_len(sizes[2]), fit))[["elapsed"]]
cat(taken, sprintf("%.4f", found))
