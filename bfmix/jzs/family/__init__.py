"""Many models of an unbalanced design at little more than the cost of one. Start at `fitting.fit_families`.

A family is the models that have the same random terms. The costly step of L and Q depends only on the random g's, and
smoothly, so it is interpolated once for the family. Each model is integrated on that stand-in, and corrected from a
few exact points. Whatever does not suit this goes to `jzs.sampled`, which assumes nothing about the posterior's shape.

    fitting       takes many models through the steps below
    grouping      which stand-in serves which model
    random_part   the exact values that a family shares; its anchor; and whether it suits this path
    stand_in      their interpolation
    surfaces      three ways to get L and Q: diagonal, interpolated and exact
    survey        each model's peak, and the other places that may hold mass
    proposal      a density for each model that is close to its posterior
    coupling      lets a few of its axes depend on each other
    blend         a mixture of such densities, for a model with several peaks
    weighing      draws and weighs the points, and gives each integral with its standard error
    points        weighted points from one model's posterior, for `jzs.draws`

The notation is that of `jzs.sampled`. Arrays of points have the axes first, and the fixed axes before the random ones.
"""
