title: The direction of difficulty (simulated data)
data: trials_simulated.csv
response: rt
factors: [cond, load]
random: [id]
models:
  none: id
  cond: id + cond
  free: id + cond + load
  slower:
    formula: id + cond + load
    order: {load: high > low}
comparisons:
  direction: {h1: [slower], h0: [free]}
