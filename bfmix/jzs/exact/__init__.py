"""Bayes factors by sums on grids, with no sampling error.

quadrature   nested trapezoid sums over the strata of an orthogonal design; start at `Quadrature`
covariates   models with covariate terms alone, which have one g
grids        the nodes of the sums, over a g and over the precision
"""
