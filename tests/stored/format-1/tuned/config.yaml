learner:
  _target_: advgame.LinearLearner
  reg: auto
  lower: auto
  loss:
    _target_: advgame.losses.Logistic
adversary:
  _target_: advgame.RuleAdversary
  reg: auto
  words: edit
  share: 1.0
  protected:
  - word1*
  prices: {}
  columns: {}
costs:
  learner: uniform
  adversary: uniform
game: auto
solver: auto
tol: null
max_steps: null
handover: true
output_dir: tuned
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
tune: auto
tuning:
  objective: robust
  budgets:
  - 2
  - 6
target_fpr: 0.1
data:
  path: data/mail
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
