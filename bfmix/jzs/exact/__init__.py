"""Bayes factors by sums on grids, with no sampling error.

quadrature   nested trapezoid sums over the strata of an orthogonal design; start at `Quadrature`
"""
