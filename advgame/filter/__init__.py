"""The saved filter: load it and score with it, without torch."""
