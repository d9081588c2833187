format: 2
checksum: 0dc5da257f33d0829640cf8407c5d82f00024dc76c460b48055073e9d3d5efe6
on_minibatches: false
learner:
  reg: auto
  lower: null
  loss:
    _target_: advgame.losses.Logistic
adversary:
  reg: auto
  words: auto
  add:
  - 0
  - 2
  remove:
  - 0
  - 1
costs:
  learner: uniform
  adversary: uniform
game: auto
solver: auto
tol: null
max_steps: null
handover: true
output_dir: own-threshold
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
tune: false
tuning:
  objective: robust
  budgets: null
  rows_per_class: 5000
target_fpr: 0.1
data:
  path: data/mail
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
threshold: 0.25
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
