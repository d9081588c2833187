format: 3
checksum: 2bbd96e871f85be68156e486c4cf7080319f1905e040fe403170ef4c1e5a2c8e
on_minibatches: false
learner:
  reg: auto
  lower: null
adversary:
  reg: auto
  words: auto
  actions: data/actions.yaml
costs:
  learner: uniform
  adversary: uniform
game: auto
solver: auto
tol: null
max_steps: 6
handover: true
output_dir: actions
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
plain_share: null
length_power: auto
attack_scale: auto
baselines: false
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
datamodule: null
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
