# See docs/reference/trees.md.
kind: trees
depth: 5
rate: 0.15
reg: 1.0
bins: 64
column_share: 0.55
monotone: auto
additive: auto
