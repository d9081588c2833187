"""A game that is played on one batch at a time."""
