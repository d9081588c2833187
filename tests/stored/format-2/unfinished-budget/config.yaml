format: 2
checksum: ed75982da49eeb5b0c88fedc62d4cc2c52b720605b58f20f522058d7d7e42d23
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
game: auto
solver: auto
tol: null
max_steps: 2
handover: true
output_dir: unfinished-budget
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
