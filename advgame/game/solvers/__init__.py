"""Algorithms that find an equilibrium, one step at a time."""
