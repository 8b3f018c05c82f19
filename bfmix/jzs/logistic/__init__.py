"""The engine for a binomial response: logistic mixed models under the JZS prior. Start at `engine.LogisticEngine`.

The coefficients cannot be integrated out exactly. So each cell's likelihood is replaced by a normal curve, its *site*.
With these the model is a weighted linear one, the *stand-in*, whose posterior is normal. Coefficients are drawn from
it and weighed by the true likelihood, which is right whatever the sites are: they decide only the speed. That gives an
unbiased estimate of the likelihood of t = log g, which `jzs.sampled` integrates as it does for a normal response.

    engine       Bayes factors, contrasts, orders and draws for the models of one data set
    regression   one model as matrices: its cells, its coefficients and their priors
    stand_in     the normal posterior of the coefficients, given t and the sites
    sites        the sites that match the true likelihood at one t, by expectation propagation
    search       the peaks and shoulders of the posterior of t
    chart        the sites and the posterior along each axis through one peak
    likelihood   the unbiased estimate of the likelihood of t
    block_rule   the random quadrature rule with which it integrates each block
    integral     the steps for one model, and when to stop
    resampling   posterior draws, from the weighted points

Arrays keep a batch of points t on their last axis unless they say otherwise.
"""
