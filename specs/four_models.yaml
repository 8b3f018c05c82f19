# Is there an effect on average, and do people differ in it? Heck and Bockting's four models answer both at once
# ("Benefits of Bayesian Model Averaging for Mixed-Effects Modeling").
title: Stroop effect (simulated data)
data: ../sample_data/stroop_simulated.csv   # one row for each trial

response: rt
factors: [congruency]     # fixed factors
random: [participant]     # random factors

models:
  M3: participant                                         # no effect in anyone
  M4: participant + congruency                            # the same effect in everyone
  M5: participant + congruency:participant                # people differ, around an average of 0
  M6: participant + congruency + congruency:participant   # people differ, around an average effect

# Prior scales of the effects, in units of the residual SD. These are the defaults.
scales:
  fixed: 0.5
  random: 1     # people's own means
  slope: 0.1    # people's own effects. The paper, like BayesFactor, has 1 here, which is far too wide for trials.

# The inclusion Bayes factors need no entry. These are the paper's pairwise comparisons.
comparisons:
  strict null: {h1: [M6], h0: [M3]}
  balanced null: {h1: [M6], h0: [M5]}

# A rule to fix before seeing the data. `bfmix sequential` marks where it is first met.
decisions:
  effect: {inclusion: congruency, support: 10, against: 1/10}
