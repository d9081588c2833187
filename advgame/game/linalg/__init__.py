"""Matrices, linear systems and searches. Nothing here knows of games."""
