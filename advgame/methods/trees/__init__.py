"""Boosts trees against the budget attacker."""
