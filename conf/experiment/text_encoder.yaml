# @package _global_
# Fine-tunes a pretrained encoder on the texts of `data.path`, against changes to their embeddings.
defaults:
  - override /datamodule: texts
  - override /loss@learner.loss: cross_entropy
  - override /optimizer: adamw

game: minimax
learner:
  _target_: advgame.TextEncoder
  model: sentence-transformers/all-MiniLM-L6-v2
  max_tokens: 128
adversary:
  _target_: advgame.BallAdversary
  reg: 0
  radius: 0.3
  layer: word_embeddings
attack_steps: 2
evaluation:
  steps: 5
  targets: 0
  restarts: 0
optimizer:
  lr: 0.0001
trainer:
  max_epochs: 3
