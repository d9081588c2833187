learner:
  _target_: advgame.LinearLearner
  reg: auto
  lower: auto
  loss:
    _target_: advgame.losses.Logistic
adversary:
  reg: auto
  words: auto
costs:
  learner: uniform
  adversary: uniform
game: auto
solver: auto
tol: 1.0e-09
max_steps: 1
handover: true
output_dir: unfinished-table
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
tune: false
tuning:
  objective: robust
  budgets: null
target_fpr: 0.01
data:
  path: data/table.csv
  label: null
  positive: null
  negative: null
  text: null
  categorical: null
  date: null
  id: null
  drop: null
  learner_cost: null
  adversary_cost: null
  decimal: null
  day_first: null
  encoding: null
  sheet: null
  split_date: null
  test_share: 0.25
