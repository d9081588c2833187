# The settings of `advgame reproduce`. See docs/study.md.
defaults:
  - data
  - runtime
  - _self_

data:
  test_share: 0.8

quick: false  # use `short` in place of `full`
full:
  size: 200  # messages in a draw
  tuning_draws: 2  # for each fold of the cross-validation
  first_draws: 20  # in the first experiment
  draws: 50  # in the others
  regs: [0.1, 1, 10, 100, 1000]  # the values of λ+ to choose from
  stride: 1  # take every n-th of the paper's values of λ− and K
  timed_sizes: [100, 400, 1600, 6200]
short:
  size: 200
  tuning_draws: 1
  first_draws: 4
  draws: 6
  regs: [10, 100]
  stride: 3
  timed_sizes: [100, 400]

seed: 0
jobs: -1  # processes; -1 is one for each core
output_dir: null
resume: true
