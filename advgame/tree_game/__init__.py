"""Boosting against the best response of an attacker with a budget of columns."""
