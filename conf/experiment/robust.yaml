# @package _global_
# The default recipe for text: tune against an attacker who adds words, and write a report.
defaults:
  - override /adversary: insert

tune: true
