# @package _global_
# The Nash game in which a message's size is its cost to the learner.
defaults:
  - override /adversary: scale
  - override /costs: size

game: nash
solver: newton
learner:
  reg: 10.0
adversary:
  reg: 5.0
