"""The Bayes factor of any model, by quasi-Monte Carlo importance sampling. Start at `sampling.integrate`.

The integral is over t = log g, which has one axis for each g. Throughout, v is the log of the residual precision,
and L and Q are the log determinant and the residual share that `jzs.target.Target` evaluates.

    sampling     the steps for one model, and when to stop
    peaks        finds the peaks, shoulders and ridges of the posterior of t
    patch        a density that matches the posterior along each axis through one point, and can be sampled
    surrogate    one patch for a peak, or a chain of patches for a ridge
    mixture      the proposal: surrogates, Student t's and a wide part
    estimator    draws and weighs the points, and gives the integral with its standard error
    adaptation   improves a proposal whose weights are uneven

A poor value for a constant here mostly costs time, since importance sampling is right for any proposal that reaches
all the mass. Those that bear on the stated error say so; `make calibrate` tests them.
"""
