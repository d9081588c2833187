"""Attackers who see the filter and make a limited number of edits. Nothing here imports torch."""
