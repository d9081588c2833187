# @package _global_
# The default recipe for text: train against an attacker who edits words, and write a report.
defaults:
  - override /adversary: auto

tune: true
