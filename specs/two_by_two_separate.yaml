# A 2 x 2 within-participants design with Heck and Bockting's compromise of 25 models: five sets of fixed terms
# crossed with five sets of random slopes. An average effect and individual differences in it are tested apart.
title: Flankers and load, separate marginality (simulated data)
data: ../sample_data/flanker_simulated.csv

response: rt
factors: [flankers, load]
random: [participant]

space:
  full: flankers*load*participant
  rule: separate
