# An ANCOVA: do two groups differ after treatment, given their scores before it?
title: Anxiety after therapy (simulated data)
data: ../sample_data/therapy_simulated.csv

response: after
factors: [group]
covariates: [before]    # numeric; bfmix centres it

space:
  full: group*before    # group:before lets the slope differ between the groups
  always: before        # in every model, so it is adjusted for and not tested
  rule: marginal

scales:
  fixed: medium         # 1/2
  covariate: medium     # sqrt(2)/4
