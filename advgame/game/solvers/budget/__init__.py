"""The solver of the budget game. docs/reference/solvers.md explains its parts."""
