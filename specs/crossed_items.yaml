# Participants crossed with items: everyone sees every word in both conditions, and a few trials are missing.
title: Semantic priming (simulated data)
data: ../sample_data/priming_simulated.csv

response: rt
transform: log
factors: [prime]
random: [participant, word]

# Eight models. All have both random intercepts; the average effect and its two slopes come and go.
space:
  full: prime + (1 + prime | participant) + (1 + prime | word)
  rule: separate
