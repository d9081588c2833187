learner:
  _target_: advgame.LinearLearner
  reg: 2
  lower: auto
  loss:
    _target_: advgame.losses.Logistic
adversary:
  _target_: advgame.ScaleAdversary
  reg: 0.5
  radius: 0.5
costs:
  learner: uniform
  adversary: uniform
game: minimax
solver: danskin
tol: null
max_steps: 2
handover: true
output_dir: unfinished-danskin
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
tune: auto
tuning:
  objective: robust
  budgets: null
target_fpr: 0.01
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
