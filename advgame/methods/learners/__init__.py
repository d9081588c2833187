"""The learners that a run can train: how each is built, tuned and saved."""
