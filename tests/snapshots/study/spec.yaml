# Balanced, so every model is integrated exactly. Its priors, posteriors and Bayes factors all differ.
title: Difficulty and load (simulated data)
data: trials_simulated.csv
response: rt
factors: [cond, load]
random: [id]
models:
  none: id
  cond: id + cond
  load: id + load
  both: id + cond + load
  full: id + cond*load
model_prior: {bernoulli: 0.4}
comparisons:
  additive: {h1: [both], h0: [none]}
  interplay: {h1: [full], h0: [cond, both]}
decisions:
  difficulty: {inclusion: cond, across: all, support: 3, against: 1/4}
  interaction: {comparison: interplay, support: 10, against: 1/6}
contrasts:
  cost: {factor: cond, weights: {hard: 1, easy: -1}}
sensitivity:
  fixed: [0.25, 0.5, 1]
