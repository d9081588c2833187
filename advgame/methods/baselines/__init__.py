"""The simpler filters that ours has to beat."""
