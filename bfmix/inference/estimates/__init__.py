"""Posterior estimates: effects, means, individuals and contrasts, under one model or averaged over several.

Start at `estimation.estimate_tables`, which takes a fit and returns every table.

What is estimated
    quantities      effects, means, individual effects and sources of variation, each a function of a draw
    binomial        the same in log odds, with odds ratios and probabilities
    contrasts       the spec's contrasts, beside the Bayes factors from `inference.contrasts`
    profiles        each tested term's means at its levels and along its covariates, for figures
    observed        the sample means and slopes that stand beside the estimates

From which draws
    basis           the models that an estimate averages over, their weights, and the number of draws
    model_average   joint draws from such averages

What is made of the draws
    summaries       means, SDs, medians and intervals
    tables          the tables of estimates, and that of the draws
    result          the tables together, as users get them
    pilot           the estimates as a `simulate` block, to plan the next study
    residuals       checks of the rows against the posterior mean fit
"""
