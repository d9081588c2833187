"""The fast solver of the minimax game. docs/reference/solvers.md maps these modules."""
