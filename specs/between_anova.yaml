# A 3 x 2 between-participants ANOVA. Each row is one person, so there is no random factor.
title: Study strategy and delay (simulated data)
data: ../sample_data/recall_simulated.csv

response: recall
factors: [strategy, delay]

# Five models: no effect, each main effect, both, and both with their interaction.
space:
  full: strategy*delay
  rule: marginal    # an interaction needs its main effects

decisions:
  interaction: {inclusion: "strategy:delay", support: 6, against: 1/6}
