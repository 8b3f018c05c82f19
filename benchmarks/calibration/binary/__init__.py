"""Simulated binomial designs, and their Bayes factors by methods that share no numerical code with bfmix.

cases         the seeded designs
integrands    two ways to integrate the coefficients, from explicit design matrices
integration   adaptive importance sampling of what is left
"""
