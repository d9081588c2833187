# The settings of `advgame train`. docs/reference/training.md explains each one.
defaults:
  - learner: auto
  - adversary: auto
  - loss@learner.loss: null  # logistic, unless a class of yours has its own
  - loss@adversary.loss: null  # the game's own: logistic in Nash, antagonistic in minimax
  - costs: uniform
  - optimizer: adam
  - scheduler: null  # half a cosine, from the optimizer's rate down to 0
  - datamodule: null
  - data
  - runtime
  - _self_

game: auto
solver: auto
tol: null
max_steps: null
handover: true

batch_size: auto
num_workers: 0
attack_steps: 7
evaluation:
  steps: 10
  targets: 5
  restarts: 2

tune: auto
tuning:
  objective: robust
  budgets: null
  rows_per_class: 5000
target_fpr: 0.01
threshold: null

plain_share: null  # auto for the default filter, and otherwise 0
length_power: auto
attack_scale: auto

baselines: true  # the best plain model and the best simple defence. Or all, or false

output_dir: null
resume: false
seed: 0
jobs: -1  # cores to use; -1 is all
trainer:
  accelerator: cpu
  devices: 1
