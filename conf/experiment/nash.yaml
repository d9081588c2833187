# @package _global_
# The Nash game, solved by the paper's Algorithm 1.
defaults:
  - override /adversary: scale

game: nash
solver: relaxation
learner:
  reg: 10.0
adversary:
  reg: 5.0
