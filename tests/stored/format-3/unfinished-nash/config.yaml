format: 3
checksum: 24f29af605766dfe95c253a5ee3164b67c03c1d4d4bd580314a0546a8eea623b
on_minibatches: false
learner:
  reg: auto
  lower: null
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
