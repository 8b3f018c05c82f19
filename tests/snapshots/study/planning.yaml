title: Planning a study of difficulty
response: rt
factors: [cond]
random: [id]
models:
  none: id
  effect: id + cond
comparisons:
  any: {h1: [effect], h0: [none]}
decisions:
  difficulty: {inclusion: cond, support: 3, against: 1/3}
simulate:
  participants: [8, 16]
  trials: 4
  within: {cond: 2}
  effects:
    cond: [0, 0.5]
  variances:
    id: 0.5
  target: {decision: difficulty, probability: 0.5}
  sequential: {minimum: 8, step: 4, maximum: 16}
  replications: 40
  seed: 1
