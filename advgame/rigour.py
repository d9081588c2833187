"""How sure a figure under attack is."""

EXACT = "exact"
BOUND = "a proven bound"  # the true recall is at least this
HEURISTIC = "a heuristic"  # a better attack may exist
