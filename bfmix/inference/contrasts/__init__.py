"""A spec's contrasts as hypotheses. Start at `evidence.contrast_table`.

lines        each contrast written out for the levels in the data
placement    each line as weights on the coefficients of its model, and what stands in the way of testing it
evidence     the Bayes factors, refined where a decision rests on one
directions   which way round a difference between two levels is taken, so that all tables follow the contrasts
"""
