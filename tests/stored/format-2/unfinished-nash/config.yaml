format: 2
checksum: 79b154c387767e922447ba2ba85e0884e82a01d792962f75d55d9f69178be803
on_minibatches: false
learner:
  reg: auto
  lower: null
  loss:
    _target_: advgame.losses.Logistic
adversary:
  reg: auto
  words: auto
costs:
  learner: uniform
  adversary: uniform
game: nash
solver: auto
tol: 1.0e-09
max_steps: 1
handover: true
output_dir: unfinished-nash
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
  path: data/table.csv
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
