"""Lightning drives a solver, the stages of trees, or minibatches."""
