"""The fast solver of the minimax game. docs/solvers.md derives it, and maps these modules."""
