# @package _global_
# The user's data. docs/reference/data.md explains each key.
data:
  path: null
  test_path: null
  label: null
  labels: null
  positive: null
  negative: null
  text: null
  numeric: null
  categorical: null
  date: null
  id: null
  drop: null
  learner_cost: null
  adversary_cost: null
  gaps: null
  decimal: null
  day_first: null
  encoding: null
  sheet: null
  first_index: null
  split_date: null
  test_share: 0.25
