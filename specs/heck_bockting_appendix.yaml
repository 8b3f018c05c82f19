# The appendix of Heck and Bockting, "Benefits of Bayesian Model Averaging for Mixed-Effects Modeling": their study
# for 20 participants, at other prior scales. Each of the nine settings analyses the same data sets.
#   bfmix simulate heck_bockting_appendix.yaml --html appendix.html
title: Heck and Bockting's study at other prior scales

response: y
factors: [cond]
random: [id]

models:
  M3: id
  M4: id + cond
  M5: id + cond:id
  M6: id + cond + cond:id

# The paper uses BayesFactor's scale of 1 for the slope too, where bfmix's default is 0.1.
scales: {random: 1}

comparisons:
  strict null: {h1: [M6], h0: [M3]}
  balanced null: {h1: [M6], h0: [M5]}

decisions:
  effect: {inclusion: cond, support: 10, against: 1/10}

# y = a + (d + t) x + e, with x = -1/2 or +1/2 and a residual SD of 1. The lists are crossed.
simulate:
  participants: 20
  trials: [1, 5, 10, 15, 20, 25]    # in each condition; the paper calls them items
  within: {cond: 2}
  effects:
    cond: [0, 0.2, 0.5, 0.8]        # d, the difference between the two means
  variances:
    id: 0.5                         # of a, people's own means
    "cond:id": [0, 0.25, 1, 4]      # of t, people's own differences
  replications: 200
  seed: 1

# The scales of the fixed effect and of the random slope: the paper's, halved and doubled.
sensitivity:
  terms:
    cond: [0.25, 0.5, 1]
    "cond:id": [0.5, 1, 2]
