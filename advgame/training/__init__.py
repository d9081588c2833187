"""Lightning drives the solvers here, and Hydra configures them."""
