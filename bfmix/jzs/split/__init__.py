"""Designs whose likelihood is a product over strata, although their fixed effects are not orthogonal.

That holds without random factors, and in a mixed design where each person has the same counts in all within cells,
however unequal the groups are. Given the precision v, each stratum is then a small regression. Its integral over the
g's is a *table* over v, which serves all the models that have the same terms in that stratum. A table is the exact
sum for an orthogonal stand-in, times a sampled correction that is usually within a percent of 1.

Start at `fitting.sample_split`.

layout       finds the strata and the blocks of fixed effects within them
tables       the tables that a set of models needs, in batches of one shape, with their true L and Q
peaks        where the posterior of a table's g's peaks
stand_in     the orthogonal stand-in for each table, and its exact sums
proposal     draws points from the stand-in, and weighs them
pairs        the main part of what the stand-in misses, as a control variate
wide         a second proposal, for tables that may have several peaks
correction   samples until each table's correction is precise enough
tied         models whose covariate terms tie several strata together
integral     multiplies the tables and sums over v
fitting      decides which models split, and how precise each table must be
draws        posterior draws of the g's in the tables
"""
