# @package _global_
# The minimax game, solved by the paper's Algorithm 2.
defaults:
  - override /adversary: scale

game: minimax
solver: danskin
learner:
  reg: 100.0
adversary:
  reg: 0.5
