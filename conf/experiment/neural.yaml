# @package _global_
# A small network in the Nash game. It ends on local estimates, and has no certificate.
defaults:
  - override /learner: mlp
  - override /adversary: scale

game: nash
solver: gradient
learner:
  reg: 3.0
adversary:
  reg: 5.0
