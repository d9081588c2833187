# The settings of `advgame train`. docs/training.md explains each one.
defaults:
  - learner: linear
  - adversary: auto
  - loss@learner.loss: logistic
  - loss@adversary.loss: null  # the game's own: logistic in Nash, antagonistic in minimax
  - costs: uniform
  - runtime
  - _self_

game: auto
solver: auto
tol: null
max_steps: null
handover: true

tune: auto
tuning:
  objective: robust
  budgets: null
target_fpr: 0.01

data:  # docs/data.md
  path: null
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

output_dir: null
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
