format: 2
checksum: 294dd7b4c8a7cc627c9b6e619fb12e52698823b72e68748ce0de70464051552a
on_minibatches: false
learner:
  reg: auto
  lower: null
  loss:
    _target_: advgame.losses.Logistic
  monotone: true
adversary:
  reg: auto
  words: auto
  columns: '{amount: {direction: down, reach: 500}, city: both}'
costs:
  learner: uniform
  adversary: uniform
game: auto
solver: auto
tol: null
max_steps: 6
handover: true
output_dir: monotone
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
