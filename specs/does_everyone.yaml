# Does everyone show the effect, or only people on average?
title: Does everyone show a Simon effect? (simulated data)
data: ../sample_data/simon_simulated.csv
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

# In units of the trial-to-trial SD. The prior probability of "everyone" depends on the ratio of these two.
scales:
  terms: {congruency: 1/6, "congruency:participant": 1/10}

comparisons:
  everyone: {h1: [everyone positive], h0: [unconstrained]}
  people differ: {h1: [everyone positive], h0: [common effect]}
