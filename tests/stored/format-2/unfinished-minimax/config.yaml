format: 2
checksum: 61cee6ad4a4330d78ce09a5e8efa1e3ea692b4ea0fbb9ab0d331ab5b74ca6468
on_minibatches: false
learner:
  reg: auto
  lower: null
  loss:
    _target_: advgame.losses.Logistic
adversary:
  _target_: advgame.RuleAdversary
  reg: auto
  words: edit
  share: 1.0
  protected: []
  prices: {}
  columns: {}
costs:
  learner: uniform
  adversary: uniform
game: minimax
solver: auto
tol: null
max_steps: 1
handover: true
output_dir: unfinished-minimax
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
