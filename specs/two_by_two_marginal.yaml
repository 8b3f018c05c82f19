# A 2 x 2 within-participants design with the 14 models of Heck and Bockting's Table 1. A term needs every term
# below it, so a random slope needs its fixed effect.
title: Flankers and load, marginal models (simulated data)
data: ../sample_data/flanker_simulated.csv

response: rt
factors: [flankers, load]
random: [participant]

space:
  full: flankers*load*participant
  rule: marginal
