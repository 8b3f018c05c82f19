# Does everyone show the effect, or only people on average? In these simulated data, some people truly do not.
title: Does everyone Stroop? (simulated data)
data: ../sample_data/stroop_simulated.csv
response: rt
factors: [congruency]
random: [participant]

models:
  no effect: participant
  common effect: participant + congruency
  everyone positive:
    formula: congruency*participant
    order: {congruency: incongruent > congruent}
    each: participant
  unconstrained: congruency*participant

# In units of the trial-to-trial SD. The default scale of 1 for the slope would expect people to differ so much that
# "everyone" is implausible before any data are seen.
scales:
  terms: {congruency: 1/6, "congruency:participant": 1/10}

comparisons:
  everyone: {h1: [everyone positive], h0: [unconstrained]}
  people differ: {h1: [everyone positive], h0: [common effect]}
