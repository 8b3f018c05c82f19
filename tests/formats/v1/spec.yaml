# Format version 1. The data are simulated.
schema_version: 1
title: Simulated response times
data: data.csv
response: rt
factors: [cond]
random: [id]
where: {trial: {above: 0}, cond: [easy, hard]}
transform: log
models:
  M3: {formula: id, prior: 2}
  M4: {formula: id + cond, prior: 1}
  M5: {formula: id + cond:id, prior: 1}
  M6: {formula: rt ~ cond + (cond | id), prior: 2}
scales: {fixed: wide, terms: {"id:cond": 0.25}}
sensitivity: {fixed: [0.5, 1]}
comparisons:
  strict: {h1: [M6], h0: [M3]}
decisions:
  H1: {inclusion: cond, support: 10, against: 1/10, require: support}
  H2: {comparison: strict, support: 6}
contrasts:
  cost: {factor: cond, weights: {hard: 1, easy: -1}}
