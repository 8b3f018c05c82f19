# From a lab's raw files, one for each person, to a locked result:
#   bfmix check raw_files.yaml                             what each step does, and who is excluded
#   bfmix lock raw_files.yaml                              in a real study, before there are any data
#   bfmix run raw_files.yaml --locked --json result.json
#   bfmix verify result.json
title: The Stroop effect in young and older adults (simulated data)
data: ../sample_data/raw_simulated/*.csv
read:
  file_name: "P{participant}_{age}.csv"     # P01_young.csv is participant 01, who is young

derive:
  congruency: {same: [word, ink]}
  correct_before: {previous: correct, within: [participant, block]}
levels:                                     # in the order of tables and figures
  congruency: {true: congruent, false: incongruent}
  age: [young, older]
where:
  block: {not: practice}
exclude:                                    # in this order, so accuracy is judged before the errors are gone
  - {each: participant, mean: {correct: {below: 0.75}}}
  - {rows: {correct: 0}}
  - {rows: {correct_before: 0}}             # people slow down after an error
  - {outliers: rt, sd: 2.5, within: [participant, congruency]}
  - {each: participant, rows_per_cell: {below: 20}}

response: rt
transform: log
factors: [congruency, age]
random: [participant]
between: [age]
space: congruency*age + congruency*participant

decisions:
  stroop effect: {inclusion: congruency, across: matched, support: 10, against: 1/10}
  changes with age: {inclusion: "congruency:age", across: matched, support: 10, against: 1/10}
