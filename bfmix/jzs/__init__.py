"""The engine for a normal response: Bayes factors and posterior draws under the JZS prior.

It works on arrays alone, and never prints, reads a file or sees the spec. docs/method.md defines its symbols: each
effect k has columns X_k and a variance ratio g_k, and the likelihood depends on the g's through L and Q.

Start at `engine.Engine`, which lists what can be asked. Then read `fit.fit_models`, which takes a `Design` and some
models, and returns the `Evidence` for each.

What is asked and answered
    engine       the interface, with one implementation for each family of responses
    normal       that for a normal response
    effects      a model as the engine takes it, the evidence for it, and the reasons to refuse it
    model_set    many models, and their evidence, as arrays
    fit          chooses each model's path, and fits it
    cost         how long that will take, foreseen from sizes

The data, reduced once for all models
    cells        the count and the mean of each combination of predictors
    coding       the columns of each effect
    design       their cross-products, and the effects that cannot be told apart
    rank         the dimensions that an effect adds to others
    strata       the ANOVA strata of an orthogonal design

The integrand
    prior        the prior of log g
    evaluators   L and Q for a batch of g's
    blocks       the elimination of one grouping factor, a block for each level
    lost_cells   a quicker elimination of large blocks that have lost only a few cells
    nesting      the elimination of two grouping factors, one within the other
    cholesky     many small Cholesky factors at once
    target       the likelihood times the prior
    sobol        scrambled quasi-random points
    memory       keeps the working arrays' memory from going back to the system

The paths
    exact/       sums on grids
    split/       tables shared by many models, where unequal groups still leave a product over strata
    family/      a stand-in shared by the models with the same random terms, corrected from a few exact points
    sampled/     importance sampling, for any model
    draws/       posterior draws, contrasts and order constraints
    penalised    the most probable coefficients at fixed g's, for the signs of effects
    classical/   F tests and maximum likelihood
    logistic/    the engine for a binomial response, which shares the design, the prior and the sampler
"""
