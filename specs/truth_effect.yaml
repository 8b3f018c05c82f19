# Does a warning weaken the truth effect? The models and prior scales of Rouder, Schnuerch, Haaf and Morey's example.
#
# The data here are a simulated stand-in with the same factors, so they do not give the paper's numbers. The real data
# are those of Nadarevic and Aßfalg (2017), Experiment 2, at https://osf.io/qz2rg. With columns named as below:
#   bfmix run truth_effect.yaml REAL.csv
#   bfmix sensitivity truth_effect.yaml REAL.csv
title: Truth effect and warnings (simulated stand-in data)
data: ../sample_data/truth_effect_simulated.csv

response: Y           # rated truth, from 1 to 6
factors: [T, R, W]    # the statement is true; it is repeated; the participant was warned
random: [S]           # the participant
between: [W]

models:
  baseline: S + T
  repetition: S + T + R + R:S
  warning: S + T + W
  additive: S + T + R + R:S + W
  full: S + T + R + R:S + W + R:W + R:W:S
reference: additive

# The scales that the paper's text states. Its Table 4 was computed with BayesFactor's defaults for the three interactions.
scales:
  terms: {S: 2, T: 2, R: 0.5, W: 0.5, "R:S": 0.3, "R:W": 0.3, "R:W:S": 0.15}

comparisons:
  warning weakens repetition: {h1: [full], h0: [additive]}
  warning lowers ratings: {h1: [additive], h0: [repetition]}

# The paper's 27 settings.
sensitivity:
  terms:
    R: [0.25, 0.5, 1]
    W: [0.25, 0.5, 1]
    "R:S": [0.15, 0.3, 0.6]
