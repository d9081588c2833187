"""Plumbing: atomic files, safe output, progress, processes, and objects that a config names."""
