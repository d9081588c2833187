format: 2
checksum: 9a0f51480ecb85a7f86f12886c4bbf274a58e97176bb0aa601b607099d59d7e8
on_minibatches: true
learner:
  _target_: advgame.MLPLearner
  reg: auto
  hidden: 3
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
tol: null
max_steps: null
handover: true
output_dir: mlp
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: 2
tune: auto
tuning:
  objective: robust
  budgets: null
  rows_per_class: 5000
target_fpr: 0.01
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
threshold: null
baselines: true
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
