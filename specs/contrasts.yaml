# Planned contrasts and the follow-up of an interaction. `bfmix run` tests them, and `bfmix estimate` sizes them.
title: Study strategy and delay, in detail (simulated data)
data: ../sample_data/recall_simulated.csv

response: recall
factors: [strategy, delay]

space:
  full: strategy*delay
  rule: marginal

contrasts:
  # Weights on levels, averaged over the other factor.
  active: {factor: strategy, weights: {reread: -1, explain: 1/2, test: 1/2}}
  # All pairs of levels, with Westfall's prior odds.
  strategies: {pairs: strategy}
  # A simple effect at each level of another factor.
  testing: {factor: strategy, weights: {test: 1, reread: -1}, by: delay}
  # Weights on cells: is less forgotten after testing than after rereading?
  forgetting:
    factors: [strategy, delay]
    weights: {"test:week": 1, "test:day": -1, "reread:week": -1, "reread:day": 1}
    direction: positive  # the prediction is one-sided

decisions:
  less forgetting: {contrast: forgetting, support: 6}
