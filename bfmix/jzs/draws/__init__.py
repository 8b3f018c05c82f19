"""Posterior draws, and what is computed from them. Start at `posterior.Posterior`.

A draw is a value of every g, of sigma and of every coefficient. No Markov chain is needed: the integral that gives a
model's Bayes factor also gives the posterior of g, and the rest is inverse gamma and normal given g.

    posterior        draws for one model, from the weighted points of the sampler
    iterative        the coefficients given g by conjugate gradients, where crossed factors are large
    grid_posterior   draws of g for many models at once, from the sums and tables that they share
    together         whole draws for those models, through one evaluator
    readout          effects, cell means and contrasts, as linear functions of a draw
    contrast         the Bayes factor against one contrast being zero
    order            the Bayes factor of an order constraint, and draws that satisfy it
    order_prior      the prior probability of an order constraint
"""
