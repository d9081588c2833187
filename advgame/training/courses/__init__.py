"""What `GameModule` drives: a solver, or the stages of trees."""
