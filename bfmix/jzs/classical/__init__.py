"""The conventional statistics that `--classical` shows beside the Bayes factors.

ftests       the F test of each effect
likelihood   the maximum likelihood of a model, for AIC and BIC
"""
