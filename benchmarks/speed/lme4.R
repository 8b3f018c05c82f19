# Usage: Rscript lme4.R DATA RANDOM FORMULA...
# Prints each model's maximised log likelihood and the seconds it took, as soon as it is known.
# A random term such as A:id becomes (1 | A:id): one variance a term and no correlations, as in bfmix.
suppressMessages(library(lme4))
arguments <- commandArgs(trailingOnly = TRUE)
data <- read.csv(arguments[1])
for (name in setdiff(names(data), "y")) data[[name]] <- factor(data[[name]])
random <- strsplit(arguments[2], ",")[[1]]
for (formula in arguments[-(1:2)]) {
  terms <- attr(terms(as.formula(formula)), "term.labels")
  is_random <- vapply(strsplit(terms, ":"), function(names) any(names %in% random), TRUE)
  formula <- reformulate(c("1", terms[!is_random], sprintf("(1 | %s)", terms[is_random])), "y")
  seconds <- system.time(
    fit <- if (all(data$y %in% 0:1)) glmer(formula, data, binomial) else lmer(formula, data, REML = FALSE)
  )[["elapsed"]]
  cat(sprintf("%.8f %.3f\n", logLik(fit), seconds))
  flush(stdout())
}
