format: 2
checksum: 5441e8ef79c28d745ab1a61e4fe94efad89925d4d020de8f162b0bc2845fb64c
on_minibatches: true
learner:
  reg: auto
  lower: null
  loss:
    _target_: advgame.losses.Logistic
  _target_: (given in Python)
adversary:
  reg: auto
  words: auto
costs:
  learner: uniform
  adversary: uniform
game: auto
solver: auto
tol: null
max_steps: null
handover: true
output_dir: layers
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: 2
tune: false
tuning:
  objective: robust
  budgets: null
  rows_per_class: 5000
target_fpr: 0.1
data:
  path: (given in Python)
  test_path: null
  label: null
  labels: null
  positive: null
  negative: null
  text: null
  numeric: null
  categorical: null
  date: null
  id: null
  drop: null
  learner_cost: null
  adversary_cost: null
  gaps: null
  decimal: null
  day_first: null
  encoding: null
  sheet: null
  first_index: null
  split_date: null
  test_share: 0.25
threshold: null
baselines: false
batch_size: auto
num_workers: 0
jobs: -1
attack_steps: 7
optimizer:
  _target_: torch.optim.Adam
  lr: 0.01
scheduler: null
datamodule: null
begun_in_format: null
...
