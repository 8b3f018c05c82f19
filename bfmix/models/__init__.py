"""Models as sets of terms, and the algebra on them. Nothing here sees data or a spec's text.

Start with `terms`.

    terms       variables, terms, order constraints and models
    effects     a term together with the coding of its columns, as the engine takes it
    formula     a formula such as `A*B + (A | S)` to its terms
    spaces      a full model and a rule to a list of models
    order       an order such as `high > low` to pairs of levels, and back
    priors      prior model probabilities
    averaging   the models' Bayes factors to posterior probabilities, inclusion Bayes factors and comparisons
    audit       which models Rouder et al. would call poorly specified
"""
