# How many people does a study need? This plans a two-condition experiment before there are any data.
#   bfmix simulate planning.yaml
title: Planning a two-condition study

response: rt
factors: [condition]
random: [participant]
space:
  full: condition*participant

decisions:
  effect: {inclusion: condition, support: 10, against: 1/6}

# Everything is in units of the residual SD: with trials that vary by 100 ms, an effect of 30 ms is 0.3.
simulate:
  participants: [20, 30, 40, 60, 80]
  trials: 20                          # in each condition
  within: {condition: 2}
  effects:
    condition: [0, 0.3]               # 0 shows how often the rule misleads when there is no effect
  variances:
    participant: 0.5
    "condition:participant": 0.09     # people's own effects have an SD of 0.3
  target: {decision: effect, probability: 0.8}
  # The alternative to a fixed size: look after every 10 people, and stop at either threshold.
  sequential: {minimum: 20, step: 10, maximum: 100}
  replications: 500
  seed: 1
