# How many people does a study of accuracy need? This plans one before there are any data.
#   bfmix simulate accuracy_planning.yaml
title: Planning a study of accuracy

response: correct
family: binomial
factors: [condition]
random: [participant]
space:
  full: condition*participant

decisions:
  effect: {inclusion: condition, support: 10, against: 1/3}

simulate:
  participants: [20, 40]
  trials: 40                          # in each condition
  within: {condition: 2}
  baseline: 0.85                      # a typical person's accuracy, midway between the conditions
  effects:
    condition: [0, 0.5]               # in log odds: 0.5 takes that person from 82% to 88% correct
  variances:
    participant: 0.5                  # two thirds of people lie between 74% and 92%
    "condition:participant": 0.04     # people's own effects have an SD of 0.2
  target: {decision: effect, probability: 0.8}
  replications: 100
  seed: 1

tolerance: 0.05                       # small beside the spread between data sets, and quicker
