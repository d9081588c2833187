"""Stores and rebuilds a user's network. This is the only part of a filter that needs torch."""
