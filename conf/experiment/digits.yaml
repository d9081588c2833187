# @package _global_
# A small CNN on 8 × 8 images of ten digits, against changes of ±0.1 to each pixel.
defaults:
  - override /datamodule: digits
  - override /loss@learner.loss: cross_entropy

game: minimax
learner:
  _target_: advgame.ModuleLearner
  reg: 0
  net:
    _target_: torch.nn.Sequential
    _args_:
      - {_target_: torch.nn.Conv2d, in_channels: 1, out_channels: 16, kernel_size: 3}
      - {_target_: torch.nn.ReLU}
      - {_target_: torch.nn.Conv2d, in_channels: 16, out_channels: 32, kernel_size: 3}
      - {_target_: torch.nn.ReLU}
      - {_target_: torch.nn.Flatten}
      - {_target_: torch.nn.Linear, in_features: 512, out_features: 10}
adversary:
  _target_: advgame.RuleAdversary
  reg: 0
  down: 0.1
  up: 0.1
  low: 0
  high: 1
