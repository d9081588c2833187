learner:
  _target_: advgame.LinearLearner
  reg: 0.5
  lower: auto
  loss:
    _target_: advgame.losses.Logistic
adversary:
  reg: auto
  words: auto
costs:
  learner: uniform
  adversary: uniform
game: minimax
solver: auto
tol: null
max_steps: 1
handover: true
output_dir: unfinished-tuned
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
