# Are people less accurate on incongruent trials, and do they differ in that? The four models, for right and wrong answers.
title: Stroop accuracy (simulated data)
data: ../sample_data/accuracy_simulated.csv   # one row for each trial

response: correct         # 1 or 0. For other values, say which counts, as in `success: yes`.
family: binomial          # logistic models. For counts of successes, add `out_of: COLUMN`.
factors: [congruency]
random: [participant]

models:
  M3: participant                                         # no effect in anyone
  M4: participant + congruency                            # the same odds ratio in everyone
  M5: participant + congruency:participant                # people differ, around an odds ratio of 1
  M6: participant + congruency + congruency:participant   # people differ, around an average effect

# Prior scales of the effects, in log odds. These are the defaults.
scales:
  fixed: 0.5    # half of the prior lies on odds ratios between 1/2 and 2
  random: 1
  slope: 0.1

decisions:
  effect: {inclusion: congruency, support: 10, against: 1/10}
