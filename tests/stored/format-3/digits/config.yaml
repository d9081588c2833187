format: 3
checksum: 05d2b131b0aaa1c11548752833e3a7b3abcdee0b72d7328ae09d330397f5d5f0
on_minibatches: true
learner:
  reg: 0
  lower: null
  loss:
    _target_: advgame.losses.CrossEntropy
  _target_: advgame.ModuleLearner
  net:
    _target_: torch.nn.Sequential
    _args_:
    - _target_: torch.nn.Conv2d
      in_channels: 1
      out_channels: 16
      kernel_size: 3
    - _target_: torch.nn.ReLU
    - _target_: torch.nn.Conv2d
      in_channels: 16
      out_channels: 32
      kernel_size: 3
    - _target_: torch.nn.ReLU
    - _target_: torch.nn.Flatten
    - _target_: torch.nn.Linear
      in_features: 512
      out_features: 10
adversary:
  reg: 0
  words: auto
  _target_: advgame.RuleAdversary
  down: 0.1
  up: 0.1
  low: 0
  high: 1
costs:
  learner: uniform
  adversary: uniform
game: minimax
solver: auto
tol: null
max_steps: null
handover: true
output_dir: digits
resume: false
seed: 0
trainer:
  accelerator: cpu
  devices: 1
  max_epochs: 1
  limit_train_batches: 2
tune: auto
tuning:
  objective: robust
  budgets: null
  rows_per_class: 5000
target_fpr: 0.01
data:
  path: null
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
plain_share: null
length_power: auto
attack_scale: auto
baselines: true
batch_size: auto
num_workers: 0
jobs: -1
attack_steps: 7
evaluation:
  steps: 10
  targets: 5
  restarts: 2
optimizer:
  _target_: torch.optim.Adam
  lr: 0.01
scheduler: null
datamodule:
  _target_: advgame.DigitsDataModule
preprocessing:
  tokeniser: 3
  bounds_numbers: true
  drops_secrets: true
  drops_figures: true
  discounts_few_words: true
  suits_rare_classes: true
  tells_codes: true
  reads_partitions: true
  checks_labels: true
...
