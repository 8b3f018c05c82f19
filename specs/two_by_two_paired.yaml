# A 2 x 2 within-participants design with the five models that Rouder, Schnuerch, Haaf and Morey would accept:
# wherever there is an effect, people differ in it, so each fixed term comes with its random slope.
title: Flankers and load, paired slopes (simulated data)
data: ../sample_data/flanker_simulated.csv

response: rt
factors: [flankers, load]
random: [participant]

space:
  full: flankers*load*participant
  rule: paired
