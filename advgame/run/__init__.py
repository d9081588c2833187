"""One run, from its config to its folder, and the other jobs on a run: learn and evaluate."""
