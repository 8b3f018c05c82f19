# A 2 x 2 within-participants design with all 64 models: any subset of three fixed terms and three random slopes.
# Heck and Bockting discuss this space. It leaves nothing out, but many of its models are hard to interpret.
title: Flankers and load, every model (simulated data)
data: ../sample_data/flanker_simulated.csv

response: rt
factors: [flankers, load]
random: [participant]

space:
  full: flankers*load*participant
  rule: all
