"""`bfmix simulate`: a Monte Carlo study of a spec's models.

Start at `command.simulate`. The other modules follow a data set from its design to the tables:

    crossing      the cells of the study, one for each combination of the listed values
    generator     seeded data sets for one cell
    work          the pieces that workers take, and sequential stopping
    evidence      the Bayes factors of a piece's data sets
    contrasts     the same for the contrasts on which decisions rest
    truth         which model, and which side of each Bayes factor, is true
    monte_carlo   means, rates and quantiles over data sets, with their errors
    tables        the tables of the result
    planning      the smallest sample size that reaches a target
"""
