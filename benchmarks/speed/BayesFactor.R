# Usage: Rscript peer.R DATA RANDOM FORMULA...
# Prints each model's log Bayes factor and the seconds it took, as soon as it is known.
suppressMessages(library(BayesFactor))
options(BFprogress = FALSE)
set.seed(1)
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
for (name in setdiff(names(data), "y")) data[[name]] <- factor(data[[name]])
random <- if (nzchar(arguments[2])) strsplit(arguments[2], ",")[[1]] else NULL
for (formula in arguments[-(1:2)]) {
  seconds <- system.time(fit <- lmBF(as.formula(formula), data, whichRandom = random))[["elapsed"]]
  cat(sprintf("%.8f %.3f\n", fit@bayesFactor$bf, seconds))
  flush(stdout())
}
