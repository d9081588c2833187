# @package _global_
# A run keeps its own folder and log, so Hydra writes neither.
defaults:
  - override /hydra/job_logging: none
  - override /hydra/hydra_logging: none

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${advgame.or:${output_dir},runs/${now:%Y-%m-%d_%H-%M-%S}}
  job:
    chdir: false
