# @package _global_
# A small network on minibatches, against whole edits that a search finds, with a report.
defaults:
  - override /learner: mlp
  - override /adversary: budget

learner:
  reg: 3.0
tune: true
baselines: false
