"""Attacks on another library's model, of which only the scores are known. All are heuristics."""
